"""The whole job in Chromium and in Firefox, and a random walk of slips."""

import io
import random
import time

import openpyxl
import pytest

import gallae

pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")]

MARKUP = '<img src="data:," onerror="alert(1)">'


@pytest.fixture(params=["chromium", "firefox"])
def tab(request, server, browser, tabs):
    def open_tab(place="new", lang="en"):
        if request.param == "chromium":
            return tabs(browser, place, lang)
        page = request.getfixturevalue("firefox")
        page.goto(f"{server.address}&lang={lang}#/{place}")
        return page

    return open_tab


def test_from_an_unlabelled_korean_workbook_to_a_filled_one(tab, korean, tmp_path):
    truth, names = dict(zip(korean.texts, korean.labels, strict=True)), sorted({*korean.labels})
    book = openpyxl.Workbook()
    for row in [("번호", "문의 내용"), *enumerate(korean.texts, 1)]:
        book.active.append(row)
    book.active.column_dimensions["B"].width = 77
    book.create_sheet("메모")["A1"] = f'="{tmp_path.name}"'
    book.save(content := io.BytesIO())

    page = tab(lang="ko")
    page.at("new")
    page.drop({"3월 문의.xlsx": content.getvalue()})
    page.says("th.is-text b", "문의 내용")
    page.click("#continue")
    page.click_text("텍스트에서 묶음 찾기")
    page.click_text("선택한 묶음을 분류로 추가")
    page.wait_for_selector(".classes li")
    page.click("#undo")
    page.says(".empty h2", "아직 분류가 없습니다")
    page.fill("#class-name", ", ".join(names))
    page.keyboard.press("Enter")
    page.wait_for_selector(f".classes li:nth-child({len(names)})")

    page.go("label")
    given = {}
    for _ in range(45):
        text = page.text_content("#passage .passage")
        given[text] = truth[text]
        page.press(str(names.index(truth[text]) + 1))
    skipped = page.text_content("#passage .passage")
    page.press("ArrowRight")
    page.press("ArrowLeft")
    assert page.text_content("#passage .passage") == skipped
    # An input method shows 뱃 on the way to 배송.
    page.fill(".finding input", "뱃")
    page.says(".choices [aria-selected=true]", "배송")
    page.press("Enter")
    given[skipped] = "배송"

    page.wait_for_selector("#accuracy, #withheld")
    while not page.has("#guess"):
        page.press("ArrowRight")
    page.wait_for_selector("#passage mark")
    given[page.text_content("#passage .passage")] = page.text_content("#guess")
    page.press("Enter")
    page.says("#labelled", "47")

    page.go("rows")
    page.fill("#query", "쿠폰")
    found = [text for text in korean.texts if "쿠폰" in text]
    page.says("#found", f"{len(found)}행")
    page.click(".rows header .primary")
    page.fill("dialog [type=text]", names[-1])
    page.keyboard.press("Enter")
    page.says(".toast", names[-1])
    given = dict.fromkeys(found, names[-1]) | given

    path = page.download("filled", tmp_path)
    filled = openpyxl.load_workbook(path)
    assert path.name == "3월 문의-filled.xlsx"
    assert filled.active.column_dimensions["B"].width == 77
    assert filled["메모"]["A1"].value == book["메모"]["A1"].value
    header, *rows = filled.active.values
    rows = [dict(zip(header, row, strict=True)) for row in rows]
    assert [row["문의 내용"] for row in rows] == korean.texts
    assert {row["문의 내용"]: row["분류"] for row in rows if not row["filled"]} == given
    guessed = [row["분류"] == truth[row["문의 내용"]] for row in rows if row["filled"]]
    assert sum(guessed) / len(guessed) > 0.4


def test_from_a_labelled_csv_to_a_saved_model(tab, server, examples, english, tmp_path):
    visitor = server.visitor()
    visitor.open("tickets.csv", (examples / "support_en.csv").read_bytes())
    page = tab(f"{visitor.project}/classes")
    page.click("//li[contains(., 'billing')]//button[. = 'Edit']")
    page.keyboard.type(MARKUP)
    page.keyboard.press("Enter")
    page.says(".toast", MARKUP)
    page.go("check")
    page.says(".entries:last-child", MARKUP)
    page.click(".rows .own")
    page.keyboard.type("urgent")
    page.keyboard.press("Enter")
    page.says(".toast", "Labelled 1 row: urgent")

    page.evaluate("() => document.getElementById('goal').focus()")
    page.keyboard.press("Home")
    page.says("#undo[title='Changed the goal']", "Undo")
    page.reload()
    page.says("#outcome", "Goal50%")
    page.click_text("Try a text")
    page.fill("#text", f"I was charged twice on my card {MARKUP}")
    page.keyboard.press("Control+Enter")
    page.says(".answer .passage", MARKUP)
    assert not page.has("img")

    model = gallae.load(page.download("model", tmp_path))
    assert set(model.labels) == {*english.labels, MARKUP, "urgent"} - {"billing"}
    assert model.predict(["I was charged twice on my card"]) == [MARKUP]
    assert model.info()["options"]["auto_accuracy"] == 0.5


@pytest.mark.parametrize(("seed", "delay"), [(1, 0), (2, 150)])
def test_a_random_walk_loses_no_label_and_is_undone_to_its_start(
    browser, tabs, server, seed, delay
):
    """Whatever a tab was told is saved must be in the project, until someone undoes it.

    With a ``delay``, each row and each look at the project comes late, as on a busy machine.
    """
    rng, visitor, names = random.Random(seed), server.visitor(), ["결제", "계정", "배송", "환불"]
    rows = [(f"문의 {seed}-{n}", names[n % 4] * (n < 12)) for n in range(160)]
    visitor.open("walk.csv", [("내용", "분류"), *rows], learning=False)
    start = (visitor.labels, visitor.state["classes"], visitor.state["files"])
    pages = [tabs(browser, f"{visitor.project}/label") for _ in range(2)]
    answers, saved = [], {}
    for page in pages:
        page.on("response", lambda x: x.url.endswith(("/labels", "/undo")) and answers.append(x))
        page.delay("/card", delay)
        page.at("label")

    def read_answers():
        while answers:
            answer = answers.pop(0)
            change = answer.ok and answer.json()["change"]
            told = change and {name: change[name] for name in ("id", "row", "name")}
            print("   ", answer.url.split("/")[-1], answer.status, told)
            if change and answer.url.endswith("/undo"):
                saved.pop(change["id"], None)
            elif change:
                saved[change["id"]] = change["row"], answer.request.post_data_json.get("label")

    def diagnosis(now):
        """An undo that is printed after the failure was sent while its tab said "All saved"."""
        held = {number: (row, label, now[row]) for number, (row, label) in saved.items()}
        lost = {number: x for number, x in held.items() if not x[2] or x[1] not in (None, x[2])}
        print("The walk failed here. Answers that came later:")
        pages[0].wait_for_timeout(2000)
        read_answers()
        return f"by change: the row, the class that was saved and the class that it has: {lost}"

    def keys(page, *names):
        print("   ", *names)
        for name in names:
            page.keyboard.press(name)

    def rename(page):
        page.go("classes")
        rng.choice(page.get_by_text("Edit", exact=True).all()).dblclick()
        page.fill("dialog input >> nth=0", f"이름{rng.random()}")
        page.keyboard.press("Enter")
        page.wait_for_selector("dialog", state="detached")
        page.go("label")

    def add_file(page):
        more = [(f"새 문의 {rng.random()}", rng.choice([*names, ""])) for _ in range(4)]
        page.drop({"more.csv": visitor.csv([("내용", "분류"), *more])})
        page.dblclick("#continue")
        page.at("export")
        page.go("label")

    def click_a_class(page):
        rng.choice(page.get_by_role("option").all()).dblclick()

    def reload(page):
        page.reload()
        page.at("label")

    def restart(page):
        page.keyboard.press("1")
        server.kill()
        server.start()
        visitor.ask("settings", {"paused": True})

    actions = [
        (8, lambda page: keys(page, *rng.choices("1234", k=rng.randint(1, 4)))),
        (3, lambda page: keys(page, "ArrowLeft", rng.choice("1234"))),
        (2, lambda page: keys(page, "ArrowRight", "Space", "Enter")),
        (2, lambda page: keys(page, "1", ":", "1", "Escape")),
        (3, click_a_class),
        (1, reload),
        (1, rename),
        (1, add_file),
    ]
    weights, moves = zip(*actions, strict=True)
    for step in range(50):
        page = rng.choice(pages)
        move = restart if step == 25 else rng.choices(moves, weights)[0]
        print(f"step {step}, tab {pages.index(page)}: {move.__name__}")
        move(page)
        for each in pages:
            each.settle()
        if page.locator("dialog").count():
            page.keyboard.press("Escape")
        read_answers()
        time.sleep(delay / 1000)
        now = {row["id"]: row["label"] for row in visitor.rows()}
        assert len({row for row, _ in saved.values()}) == len(saved), "a label was replaced"
        kept = all(now[row] and label in (None, now[row]) for row, label in saved.values())
        assert kept, diagnosis(now)
        assert list(now.values())[:12] == [start[1][n % 4]["id"] for n in range(12)]

    page = pages[0]
    page.go("files")
    for _ in range(300):
        if visitor.state["change"] is None:
            break
        page.keyboard.press("Control+z")
        page.settle()
        if page.locator("dialog").count():
            page.click("dialog .primary")
            page.settle()
    assert (visitor.labels, visitor.state["classes"], visitor.state["files"]) == start
    assert len(saved) > 10, "this walk left too few labels to show anything"
