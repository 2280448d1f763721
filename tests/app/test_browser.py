"""The whole job, in Chromium, against ``gallae app`` in a process of its own."""

import io
import os
import re
import subprocess
import sys
from contextlib import ExitStack

import openpyxl
import pytest

import gallae

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=90_000)
pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")]

MARKUP = '<img src="data:," onerror="alert(1)">'


@pytest.fixture
def start(tmp_path):
    """Returns the process and the address that it printed."""
    with ExitStack() as stack:

        def run(*words):
            command = [sys.executable, "-m", "gallae", "app", "--no-browser", *map(str, words)]
            command += ["--projects", str(tmp_path / "projects")]
            plain = {name: x for name, x in os.environ.items() if name != "GALLAE_LANG"}
            process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=plain)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process, process.stdout.readline().strip()

        yield run


@pytest.fixture
def tab(browser):
    """Open an address. The test fails if a page asks another host for anything, or has a fault."""
    faults = []
    with ExitStack() as stack:

        def open_tab(address, locale="en-US"):
            page = stack.enter_context(browser.new_page(locale=locale))
            page.set_default_timeout(90_000)
            origin = address.split("?")[0]
            page.on("request", lambda x: x.url.startswith(origin) or faults.append(x.url))
            page.on("console", lambda x: "Security Policy" in x.text and faults.append(x.text))
            page.on("pageerror", lambda error: faults.append(error))
            page.goto(address)
            return page

        yield open_tab
    assert not faults


def drop(page, name, content):
    page.wait_for_selector(".drop")
    files = page.evaluate_handle(
        """([name, bytes]) => {
            const files = new DataTransfer();
            files.items.add(new File([new Uint8Array(bytes)], name));
            return files;
        }""",
        [name, list(content)],
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": files})


def go(page, screen):
    page.click(f"#steps a[href$='/{screen}']")
    page.wait_for_selector(f"body[data-screen='{screen}']")


def press(page, key):
    """Press a key, and wait for the next text."""
    row = page.get_attribute(".shown", "data-row")
    page.keyboard.press(key)
    page.wait_for_selector(f".shown:not([data-row='{row}'])")


def download(page, kind, folder):
    go(page, "export")
    with page.expect_download() as started:
        page.click(f"[data-export='{kind}']")
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def test_from_an_unlabelled_korean_workbook_to_a_filled_one(start, tab, korean, tmp_path):
    truth, names = dict(zip(korean.texts, korean.labels, strict=True)), sorted({*korean.labels})
    book = openpyxl.Workbook()
    for row in [("번호", "문의 내용"), *enumerate(korean.texts, 1)]:
        book.active.append(row)
    book.active.column_dimensions["B"].width = 77
    book.create_sheet("메모")["A1"] = "=1+1"
    book.save(content := io.BytesIO())

    page = tab(start()[1], "ko-KR")
    drop(page, "3월 문의.xlsx", content.getvalue())
    expect(page.locator("th.is-text b")).to_have_text("문의 내용")
    page.click("#continue")
    page.click("text=텍스트에서 묶음 찾기")
    page.click("text=선택한 묶음을 분류로 추가")
    expect(page.locator(".classes li").first).to_be_visible()
    page.click("#undo")
    expect(page.locator(".empty h2")).to_have_text("아직 분류가 없습니다")
    page.fill("#class-name", ", ".join(names))
    page.keyboard.press("Enter")
    expect(page.locator(".classes li")).to_have_count(len(names))

    go(page, "label")
    given = {}
    for _ in range(45):
        text = page.text_content("#passage .passage")
        given[text] = truth[text]
        press(page, str(names.index(truth[text]) + 1))
    skipped = page.text_content("#passage .passage")
    press(page, "ArrowRight")
    press(page, "ArrowLeft")
    assert page.text_content("#passage .passage") == skipped

    # An input method shows 뱃 on the way to 배송, and its Enter picks nothing.
    session = page.context.new_cdp_session(page)
    session.send("Input.imeSetComposition", {"text": "뱃", "selectionStart": 1, "selectionEnd": 1})
    expect(page.locator(".choices [aria-selected=true]")).to_have_text("배송")
    page.dispatch_event(".finding input", "keydown", {"key": "Enter", "isComposing": True})
    assert page.input_value(".finding input") == "뱃"
    session.send("Input.insertText", {"text": "배"})
    press(page, "Enter")
    given[skipped] = "배송"

    expect(page.locator("#accuracy")).to_have_text(re.compile(r"\d+%"))
    expect(page.locator("#passage mark").first).to_be_attached()
    given[page.text_content("#passage .passage")] = page.text_content("#guess")
    press(page, "Enter")
    expect(page.locator("#labelled")).to_have_text("47")

    go(page, "rows")
    page.select_option("#show", label="라벨 없는 행")
    page.fill("#query", "쿠폰")
    found = [text for text in korean.texts if "쿠폰" in text and text not in given]
    page.click(f"text={len(found)}행 모두에 라벨 붙이기")
    page.keyboard.type(names[-1])
    page.keyboard.press("Enter")
    expect(page.locator(".rows .empty")).to_be_visible()
    given |= dict.fromkeys(found, names[-1])

    path = download(page, "filled", tmp_path)
    filled = openpyxl.load_workbook(path)
    assert path.name == "3월 문의-filled.xlsx"
    assert (filled.active.column_dimensions["B"].width, filled["메모"]["A1"].value) == (77, "=1+1")
    header, *rows = filled.active.values
    rows = [dict(zip(header, row, strict=True)) for row in rows]
    assert [row["문의 내용"] for row in rows] == korean.texts
    assert {row["문의 내용"]: row["분류"] for row in rows if not row["filled"]} == given
    guessed = [row["분류"] == truth[row["문의 내용"]] for row in rows if row["filled"]]
    assert sum(guessed) / len(guessed) > 0.4


def test_from_a_labelled_csv_to_a_saved_model_across_a_kill(
    start, tab, examples, english, tmp_path
):
    data = tmp_path / "tickets.csv"
    data.write_bytes((examples / "support_en.csv").read_bytes())
    process, address = start(data)
    page = tab(address)
    page.click("#continue")
    expect(page.locator(".rows li").first).to_be_visible()
    other = tab(page.url.replace("/check", "/classes"))
    other.locator(".classes li", has_text="billing").get_by_text("Edit").click()
    other.keyboard.type(MARKUP)
    other.keyboard.press("Enter")
    expect(page.locator(".entries").last).to_contain_text(MARKUP)

    row = page.locator(".rows li").first
    text = row.locator(".words bdi").text_content()
    row.locator(".own").click()
    page.keyboard.type("urgent")
    page.keyboard.press("Enter")
    expect(page.locator(".toast")).to_contain_text("Labelled 1 row: urgent")
    process.kill()
    expect(page.locator("#lost")).to_be_visible()

    page = tab(start(data)[1])
    go(page, "rows")
    page.fill("#query", text)
    expect(page.locator(".rows .own")).to_have_text(["urgent"])
    go(page, "check")
    page.locator("#goal").press("Home")
    expect(page.locator("#outcome")).to_contain_text("Goal50%")
    page.reload()
    expect(page.locator("#outcome")).to_contain_text("Goal50%")
    page.click("text=Try a text")
    page.fill("#text", f"I was charged twice on my card {MARKUP}")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".answer .passage")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0

    model = gallae.load(download(page, "model", tmp_path))
    assert set(model.labels) == {*english.labels, MARKUP, "urgent"} - {"billing"}
    assert model.predict(["I was charged twice on my card"]) == [MARKUP]
    assert model.info()["options"]["auto_accuracy"] == 0.5


def test_a_class_is_found_however_it_is_typed(start, tab):
    page = tab(start()[1])
    names = ["배송 지연", "반품", "환불 요청", "card_arrival", "refund", "닭고기"]
    found = page.evaluate(
        """async ([names, typed]) => {
            const { matching } = await import("./finder.js");
            const classes = names.map((name) => ({ name, label: name }));
            return typed.map((text) => matching(classes, text).map(({ name }) => name));
        }""",
        [names, ["배소", "ㅎㅂ", "ㅄ", "qothd", "ㄱㄷ려", "Card arr", "요청 환불", "달", "없음"]],
    )
    assert found == [[names[at]] for at in (0, 2, 0, 0, 4, 3, 2, 5)] + [[]]
