"""Slips that lost or spoilt work, each made in Chromium against ``gallae app``."""

import io
import re
import sqlite3
import time
import zipfile
from contextlib import closing
from itertools import count
from pathlib import Path

import openpyxl
import pytest

import gallae
from gallae.app.classes import add_class
from gallae.app.labels import give
from gallae.files.project.store import Project
from gallae.sheets.record import Choice

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")]

CLASSES = ["결제", "계정", "배송", "환불"]
SERIAL = count()


def sheet(blank=20, classes=CLASSES):
    """Three labelled rows a class, and then the blank ones. No two sheets are the same file."""
    serial = next(SERIAL)
    rows = [(f"{name} 관련 문의 {serial}-{n}", name) for name in classes for n in range(3)]
    return [("내용", "분류"), *rows, *((f"빈 문의 {serial}-{n}", "") for n in range(blank))]


@pytest.fixture
def visitor(server):
    return server.visitor()


@pytest.fixture
def show(browser, tabs, visitor):
    """Open a screen of the test's project, which is made from ``table`` if there is none yet."""

    def open_screen(screen, table=None, learning=False, **options):
        if visitor.project is None and screen != "new":
            visitor.open("문의.csv", table or sheet(), learning=learning)
        page = tabs(
            browser, screen if screen == "new" else f"{visitor.project}/{screen}", **options
        )
        page.at(screen.partition("?")[0])
        return page

    return open_screen


def class_line(page, name):
    return page.locator(".classes li", has=page.locator(f"b:text-is('{name}')"))


def test_a_delete_says_its_cost_and_is_undone_past_a_file_and_new_columns(show, visitor):
    page = show("classes")
    before = visitor.labels
    class_line(page, "결제").get_by_text("Delete").dblclick()
    expect(page.locator("dialog")).to_contain_text("3 rows lose their label")
    page.locator("dialog .danger").dblclick()
    expect(page.locator(".toast")).to_contain_text("Deleted a class and its 3 labels: 결제")
    assert (list(visitor.classes), page.locator("dialog").count()) == (CLASSES[1:], 0)
    page.drop({"4월.csv": visitor.csv(sheet(classes=["결제", "배송", "불만"]))})
    expect(page.locator(".heading")).to_contain_text("3 labels name a class that you deleted")
    page.click("#continue")
    expect(page.locator(".toast")).to_contain_text("1 new class: 불만")
    page.go("files")
    page.get_by_text("Change columns").first.click()
    page.select_option("[aria-label='분류']", label="Not used")
    page.click("#continue")
    page.at("files")
    for said in ("Changed the columns", "Took in a file", "Deleted a class"):
        page.click("#undo")
        expect(page.locator(".toast")).to_contain_text(f"Undone. {said}")
    assert visitor.labels == before
    expect(page.locator("#undo")).to_be_disabled()


def test_names_given_to_groups_outlive_leaving_reloading_and_regrouping(show, visitor, korean):
    visitor.open("a.csv", [("내용", "번호"), *zip(korean.texts[:160], count())], learning=False)
    visitor.ask("classes/add", {"names": ["내 분류"], "description": "내가 쓴 설명"})
    page = show("classes")
    page.click("text=Find groups in the texts")
    names = page.locator(".group [type=text]")
    for at, name in enumerate(["같은 이름", "같은 이름", "내 분류"]):
        names.nth(at).fill("")
        names.nth(at).press_sequentially(name)
    page.go("label")
    page.go("classes")
    page.click("text=Go on with the groups")
    page.at("groups")
    page.reload()
    expect(names.nth(2)).to_have_value("내 분류")
    first = visitor.ask("groups")["groups"][0]["id"]
    page.fill(".found [type=number]", "2")
    page.click("text=Group again")
    expect(names).to_have_count(3)
    groups = visitor.ask("groups")["groups"]
    assert sorted(x["name"] for x in groups) == ["같은 이름", "같은 이름", "내 분류"]
    assert groups[-1]["id"] != first
    page.click("text=Add the ticked groups as classes")
    page.at("classes")
    words = {x["name"]: x["description"] for x in visitor.state["classes"]}
    phrases = {phrase for x in groups if x["name"] == "같은 이름" for phrase in x["phrases"]}
    assert (words["내 분류"], set(words["같은 이름"].split(", "))) == ("내가 쓴 설명", phrases)


def test_a_class_that_was_typed_is_added_on_the_way_to_labelling(show, visitor):
    page = show("classes")
    page.fill("#class-name", "불만, 칭찬")
    page.reload()
    page.click("text=Start labelling")
    page.at("label")
    assert list(visitor.classes) == [*CLASSES, "불만", "칭찬"]


def test_two_tabs_get_different_rows_and_undo_only_their_own(show, visitor):
    one, other = show("label"), show("label")
    assert one.row != other.row
    mine, theirs = one.press("1"), other.press("2")
    one.press("ArrowLeft")
    assert (one.row, visitor.labels[mine - 1], visitor.labels[theirs - 1]) == (mine, None, "계정")
    one.keyboard.press("ArrowLeft")
    one.keyboard.press("Control+z")
    expect(one.locator("dialog")).to_contain_text("another tab")
    one.keyboard.press("Enter")
    third = show(f"label?row={mine}")
    third.press("3")
    one.press("4")
    expect(one.locator(".toast.problem")).to_contain_text("keeps that label")
    assert (visitor.labels[mine - 1], visitor.labels[theirs - 1]) == ("배송", "계정")


def test_a_blocked_undo_is_under_way_until_its_question_is_asked(show, visitor):
    page = show("label")
    row = page.press("1")
    visitor.label(row, "배송")
    page.route("**/state", lambda route: None)
    with page.expect_response("**/undo") as refused:
        page.keyboard.press("ArrowLeft")
    refused.value.finished()
    page.wait_for_timeout(300)
    assert (refused.value.status, page.text_content("#status")) == (409, "Saving…")
    page.unroute("**/state")
    expect(page.locator("dialog")).to_contain_text("A later change has to be undone first")


def test_label_all_spares_labels_and_enter_picks_nothing(show, visitor):
    page = show("rows?query=문의")
    before = visitor.labels
    page.click("text=Label the 20 without a label")
    page.keyboard.press("Enter")
    expect(page.locator("dialog h2")).to_have_text("Label 20 rows")
    assert visitor.labels == before
    page.keyboard.type("환불")
    page.keyboard.press("Enter")
    expect(page.locator(".toast")).to_contain_text("Labelled 20 rows: 환불")
    assert visitor.labels == before[:12] + ["환불"] * 20
    page.click("#undo")
    expect(page.locator(".rows .own")).to_have_count(12)
    page.click("text=Clear labels")
    page.click("dialog .danger")
    expect(page.locator(".toast")).to_contain_text("Cleared 12 labels")


def test_a_download_that_is_dropped_back_updates_the_rows(show, visitor, tmp_path):
    page = show("files")
    text = page.download("filled", tmp_path).read_text("utf-8-sig")
    page.drop({"문의-filled.csv": re.sub(r"(빈 문의 \d+-0),", r"\1,배송", text).encode()})
    expect(page.locator(".heading")).to_contain_text("32 rows are in the project already")
    page.click("#continue")
    page.at("export")
    assert (len(visitor.labels), visitor.labels[12]) == (32, "배송")


def test_a_file_of_only_the_narrow_level_follows_a_rename(show, visitor):
    page = show("classes", sheet(classes=["배송 > 지연", "결제 > 오류"]))
    class_line(page, "지연").get_by_text("Edit").click()
    page.keyboard.type("늦음")
    page.keyboard.press("Enter")
    expect(class_line(page, "늦음")).to_be_visible()
    page.drop({"4월.csv": visitor.csv(sheet(blank=1, classes=["지연", "오류"]))})
    page.click("#continue")
    page.at("export")
    assert (len(visitor.classes), visitor.labels[-7]) == (4, "배송 > 늦음")


def test_a_merge_and_a_rename_outlive_a_second_level_and_the_next_file(show, visitor):
    kinds = [("배송", "지연"), ("택배", "파손"), ("결제", "오류")]
    header, serial = ("내용", "대분류", "소분류"), next(SERIAL)
    months = [
        [header, *((f"{m}월 문의 {serial}-{n}", *kinds[n % 3]) for n in range(9))] for m in (3, 4)
    ]
    visitor.open("3월.csv", months[0], learning=False, roles={"내용": "text", "대분류": "label"})
    visitor.edit_class("결제", "rename", name="요금")
    page = show("classes")
    class_line(page, "택배").get_by_text("Merge").click()
    page.keyboard.type("배송")
    page.keyboard.press("Enter")
    expect(page.locator(".classes li")).to_have_count(2)
    page.go("files")
    page.get_by_text("Change columns").click()
    page.select_option("[aria-label='소분류']", label="Label")
    expect(page.locator(".heading")).to_contain_text("3 new classes")
    page.click("#continue")
    page.at("files")
    page.drop({"4월.csv": visitor.csv(months[1])})
    page.click("#continue")
    page.at("export")
    assert visitor.labels == ["배송 > 지연", "배송 > 파손", "요금 > 오류"] * 6


def test_a_download_has_what_another_process_labelled(show, visitor, tickets, tmp_path):
    visitor.open("b.csv", tickets[:62])
    path = Path(visitor.trained()["path"])
    page = show("export")
    with closing(Project(path)) as project, project.editing() as edit:
        give(edit, dict.fromkeys([1, 4, 7], 0), [add_class(edit, "urgent")], Choice.SEARCH)
    assert "urgent" in gallae.load(page.download("model", tmp_path)).labels


def test_a_damaged_model_gives_way_to_a_new_one(show, visitor, server, tickets, tmp_path):
    visitor.open("a.csv", tickets[:61])
    state = visitor.trained()
    visitor.ask("settings", {"pinned": state["model"]["id"]})
    server.kill()
    with closing(sqlite3.connect(state["path"])) as database, database:
        assert database.execute("UPDATE model_files SET content = x'00'").rowcount
    server.start()
    filled = gallae.read_documents(show("files").download("filled", tmp_path))
    assert None not in filled.column("category")


def test_a_file_after_an_unreadable_one_joins_the_same_project(show, visitor):
    page = show("label")
    page.drop({"잠김.xlsx": b"SCDSA004" + bytes(500)})
    expect(page.locator(".caution")).to_contain_text("DRM")
    page.drop({"4월.csv": visitor.csv(sheet())})
    expect(page.locator(".eyebrow")).to_contain_text("4월.csv → Into the project")
    page.click("#continue")
    page.at("export")
    assert visitor.state["rows"] == 64


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(("name", "pause"), [("1:1 문의", 0), ("1:1 문의", 800), ("24시간", 90)])
def test_a_name_that_begins_with_a_digit_labels_one_row(show, visitor, known, name, pause):
    page = show("label", sheet(classes=CLASSES + [name] * known))
    before, row = visitor.labels, page.row
    page.keyboard.type(name[0])
    page.wait_for_timeout(pause)
    page.keyboard.type(name[1:], delay=20)
    page.settle()
    expect(page.locator(".shown")).to_have_attribute("data-row", str(row))
    page.press("Enter")
    before[row - 1] = name
    assert visitor.labels == before


def test_the_page_is_saving_until_every_digit_of_a_name_is_taken_back(show, visitor):
    page = show("label")
    page.clock.install()
    page.clock.pause_at(time.time() + 60)
    before, row = visitor.labels, page.press("2")
    page.press("4")
    held = []
    page.route("**/card", lambda route: held.append(route))
    with page.expect_request("**/card"):
        page.keyboard.type("시간")
    assert visitor.labels == before
    expect(page.locator("#status")).to_have_text("Saving…")
    expect(page.locator("#saved")).to_contain_text("Took back 2 labels")
    with page.next_row():
        held[0].continue_()
    assert (page.row, page.input_value(".finding input")) == (row, "24시간")


def test_a_stray_key_takes_back_no_streak_of_labels_and_none_from_before_a_click(show, visitor):
    page = show("label")
    # With the clock stopped, the digits come as fast as those of a name.
    page.clock.install()
    page.clock.pause_at(time.time() + 60)
    rows = [page.press(digit) for digit in "112131"]
    page.press(".")
    assert (page.row, page.input_value(".finding input")) == (rows[-1], "1.")
    assert visitor.state["labelled"] == 12 + 5
    page.keyboard.press("Escape")
    page.press("2")
    with page.next_row():
        page.get_by_role("option", name="환불").click()
    page.keyboard.type(".")
    page.clock.resume()
    page.settle()
    assert visitor.state["labelled"] == 12 + 7


def test_a_space_changes_no_key_and_undo_takes_a_new_class_away(show, visitor):
    page = show("label")
    page.keyboard.press("Space")
    row = page.press("2")
    page.keyboard.press("Enter")
    page.keyboard.press("Space")
    page.press("ArrowRight")
    assert (list(visitor.classes), visitor.labels[row - 1]) == (CLASSES, "계정")
    page.keyboard.type("불만")
    page.press("Enter")
    assert "불만" in visitor.classes
    page.press("ArrowLeft")
    assert list(visitor.classes) == CLASSES


def test_a_digit_just_after_going_back_labels_no_other_row(show, visitor):
    page = show("label")
    row = page.press("1")
    following = page.row
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("2")
    page.settle()
    assert (visitor.labels[following - 1], visitor.labels[row - 1] != "결제") == (None, True)


def test_an_early_guess_claims_no_figure_and_a_click_beside_it_leaves_the_keys(show, visitor):
    visitor.open("a.csv", [("내용", "번호"), *((f"택배가 {n}일째 안 와요", n) for n in range(30))])
    visitor.ask("classes/add", {"names": ["배송", "환불"]})
    visitor.trained()
    visitor.ask("settings", {"paused": True})
    page = show("label")
    expect(page.locator(".guess .note").last).to_have_text("an early guess")
    page.click("text=Resume")
    expect(page.locator(".finding input")).to_be_focused()


def test_the_top_bar_fits_a_small_laptop(show, visitor):
    visitor.open("2026년 상반기 고객 문의 전체 모음.csv", sheet(), learning=False)
    page = show("files")
    for width in (720, 910, 960, 1024, 1250):
        page.set_viewport_size({"width": width, "height": 640})
        expect(page.locator("#quit")).to_be_in_viewport(ratio=1, timeout=5000)
    expect(page.locator("#steps a").last).to_be_in_viewport(ratio=0.99, timeout=5000)


def test_the_number_pads_arrow_goes_back(show, visitor):
    page = show("label")
    row = page.press("1")
    with page.next_row():
        page.dispatch_event(".finding input", "keydown", {"key": "ArrowLeft", "code": "Numpad4"})
    assert (page.row, visitor.state["labelled"]) == (row, 12)


def test_a_typo_or_two_names_make_no_class(show, visitor):
    page = show("label")
    options = page.locator(".choices [role=option]")
    page.keyboard.type("배송, 결제")
    expect(options).to_have_text(["배송", "결제"])
    page.keyboard.press("Escape")
    page.keyboard.type("결재")
    expect(options).to_have_text(["결제", "Add the class “결재”"])
    page.keyboard.press("Enter")
    row = page.press("Enter")
    assert (visitor.labels[row - 1], list(visitor.classes)) == ("결제", CLASSES)


def test_a_class_is_found_however_it_is_typed(show):
    names = ["배송 지연", "반품", "환불 요청", "card_arrival", "refund", "닭고기"]
    typed = [
        "배소",
        "ㅎㅂ",
        "ㅄ",
        "qothd",
        "ㄱㄷ려",
        "Card arr",
        "요청 환불",
        "달",
        "reufnd",
        "없음",
    ]
    found = show("new").evaluate(
        """async ([names, typed]) => {
            const { matching } = await import("./matching.js");
            const classes = names.map((name) => ({ name, label: name }));
            return typed.map((text) => matching(classes, text).found.map(({ name }) => name));
        }""",
        [names, typed],
    )
    assert found == [[names[at]] for at in (0, 2, 0, 0, 4, 3, 2, 5, 4)] + [[]]


COMPOSING = {"keyCode": 229, "isComposing": True}
ENTER = {"key": "Enter", "keyCode": 13}


@pytest.mark.parametrize(
    "events",
    [
        [COMPOSING | {"key": "Process"}, "end", ENTER],
        [COMPOSING | {"key": "Enter"}, "end", ENTER],
        ["end", {"key": "Enter", "keyCode": 229}],
        ["end", {"key": "Enter", "keyCode": 229}, ENTER],
    ],
    ids=["Windows", "macOS", "Safari", "Safari twice"],
)
def test_enter_during_composition_labels_one_row(show, visitor, events):
    page = show("label")
    before = visitor.labels
    with page.next_row() as row:
        page.evaluate(
            """(events) => {
                const box = document.activeElement;
                box.value = "배송";
                box.dispatchEvent(new InputEvent("input", { isComposing: true }));
                for (const each of events) {
                    const key = { ...each, code: "Enter", bubbles: true, cancelable: true };
                    if (each === "end") box.dispatchEvent(new CompositionEvent("compositionend"));
                    else box.dispatchEvent(new KeyboardEvent("keydown", key));
                }
            }""",
            events,
        )
    page.settle()
    before[row - 1] = "배송"
    assert (visitor.labels, page.input_value(".finding input")) == (before, "")


def test_documents_a_zip_and_a_dragged_folder_give_a_row_each(show):
    page = show("new")
    files = {f"{n}.txt": f"문서 {n}의 첫 줄\n둘째 줄".encode() for n in range(3)}
    page.drop(files)
    expect(page.locator(".heading")).to_contain_text("3 rows")
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in list(files.items())[:2]:
            archive.writestr(name, content)
    page.drop({"문서.zip": stream.getvalue()})
    expect(page.locator(".heading")).to_contain_text("2 rows")
    # A browser gives a dragged folder as entries, at most a hundred at a time.
    page.evaluate(
        """() => {
            const file = (path) => ({
                isFile: true, fullPath: path, file: (give) => give(new File([path], "x")),
            });
            const folder = (entries) => ({
                isDirectory: true,
                createReader: () => ({ readEntries: (give) => give(entries.splice(0, 100)) }),
            });
            const inner = Array.from({ length: 130 }, (_, n) => file(`/민원/배송/${n}.txt`));
            const top = folder([folder(inner), file("/민원/기타.txt"), file("/민원/.DS_Store")]);
            const items = [{ webkitGetAsEntry: () => top, getAsFile: () => null }];
            const dataTransfer = { types: ["Files"], items };
            dispatchEvent(Object.assign(new Event("drop"), { dataTransfer }));
        }"""
    )
    expect(page.locator(".heading")).to_contain_text("131 rows, of which 130 have a label")


def test_monthly_sheets_are_all_offered_by_name(show):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name in ("1월", "2월", "3월"):
        month = book.create_sheet(name)
        for row in sheet():
            month.append(row)
    book.save(content := io.BytesIO())
    page = show("new")
    page.drop({"분기.xlsx": content.getvalue()})
    expect(page.locator(".part b")).to_have_text(["1월", "2월", "3월"])
    expect(page.locator(".heading")).to_contain_text("96 rows")
    page.get_by_label("2월").uncheck()
    page.click("#continue")
    page.at("classes")
    page.go("files")
    expect(page.locator(".file dl > :first-child dd")).to_have_text(["1월", "3월"])


def test_the_roles_of_a_wide_sheet_stay_as_they_were_chosen(show, visitor):
    header = [*(f"칸{n}" for n in range(25)), "접수일", "채널", "소분류", "대분류", "내용"]
    kinds = [("지연", "배송"), ("파손", "배송"), ("오류", "결제")]
    rows = [
        [
            *range(n, n + 25),
            f"2026-03-{n + 1:02}",
            ("앱", "웹", "전화")[n % 3],
            *kinds[n % 3],
            f"문의 글 {n}번입니다",
        ]
        for n in range(24)
    ]
    page = show("new")
    page.drop({"넓은.csv": visitor.csv([header, *rows])})
    for name in ("내용", "소분류", "대분류", "접수일"):
        expect(page.get_by_label(name, exact=True)).to_be_in_viewport()
    menu = page.get_by_label("채널", exact=True)
    menu.focus()
    scrolled = page.evaluate("document.querySelector('.sheet').scrollLeft")
    for _ in range(3):
        page.keyboard.press("ArrowDown")
    expect(page.locator("[role=alert].caution")).to_contain_text("Only one column can be the date")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#continue")).to_be_enabled()
    assert page.evaluate("document.querySelector('.sheet').scrollLeft") == scrolled > 0
    page.click("#continue")
    page.wait_for_selector("#project:visible")
    visitor.project = page.url.split("/")[-2]
    (file,) = visitor.state["files"]
    assert (file["label"], file["time"], file["use"]) == (["대분류", "소분류"], "접수일", ["채널"])


def test_one_class_leads_to_the_classes_and_label_studio_has_labels(show):
    page = show("check", sheet(blank=0, classes=["배송"]))
    expect(page.locator(".empty .primary")).to_have_text("Decide the classes")
    page.go("label")
    expect(page.locator(".empty .primary")).to_have_text("Decide the classes")
    export = Path(__file__).parent.parent / "files" / "inputs" / "label_studio.json"
    page.drop({export.name: export.read_bytes()})
    labelled = sum(map(bool, gallae.read_documents(export).labels))
    expect(page.locator(".heading")).to_contain_text(f"of which {labelled} have a label")


def test_a_project_is_reopened_renamed_copied_and_deleted(show, visitor):
    visitor.open("처음.csv", content := visitor.csv(sheet()), learning=False)
    page = show("new")
    page.drop({"다른 이름.csv": content})
    page.click("text=Open that project")
    expect(page.locator("#project")).to_have_text("처음")
    page.click(".brand")
    page.locator(".projects > div", has_text="처음").get_by_text("Rename").click()
    page.keyboard.type("바꾼 것")
    page.keyboard.press("Enter")
    lines = page.locator(".projects > div", has_text="바꾼 것")
    lines.get_by_text("Make a copy").dblclick()
    expect(lines).to_have_count(2)
    lines.first.get_by_text("Delete").click()
    page.click("dialog .danger")
    expect(lines).to_have_count(1)


def test_rows_are_found_again(show, visitor):
    page = show("label", sheet(classes=["배송 > 지연", "배송 > 파손", "결제"]))
    with page.next_row() as unfitting:
        page.get_by_role("option", name="None of these").dblclick()
    page.keyboard.type("배송")
    partial = page.press("Enter")
    expect(page.locator(".recent b")).to_have_text(["배송", "None of these"])
    # The skip comes last, because a random draw may deal a skipped row again.
    skipped = page.press("ArrowRight")
    page.go("rows")
    listed = page.locator(".rows li")
    for kind, row in (
        ("Skipped", skipped),
        ("Without a narrower class", partial),
        ("May fit no class", unfitting),
    ):
        page.select_option("#show", label=kind)
        expect(listed.first).to_have_attribute("data-row", str(row))
        expect(listed).to_have_count(1)
    page.select_option("#show", label="All rows")
    page.fill("#query", "29")
    listed.first.get_by_text("Row 29").click()
    page.at("label")
    assert page.row == 28
    page.go_back()
    expect(page.locator("#query")).to_have_value("29")


def test_a_long_text_has_room_and_scrolls_by_keyboard(show):
    texts = [
        ("\n".join(f"{n}번 글의 {line}째 줄" for line in range(200)), f"분류{n}" * (n < 40))
        for n in range(44)
    ]
    page = show("label", [("내용", "분류"), *texts], viewport={"width": 1280, "height": 900})
    assert page.locator("#passage").bounding_box()["height"] > 400
    expect(page.locator(".labelling footer")).to_be_in_viewport(ratio=1)
    page.keyboard.press("PageDown")
    assert page.evaluate("passage.scrollTop") > 300
    page.keyboard.press("ArrowUp")
    page.keyboard.press("ArrowUp")
    assert page.evaluate("document.querySelector('.choices').scrollTop") > 0
    page.press("Enter")
    assert page.evaluate("document.querySelector('.choices').scrollTop + passage.scrollTop") == 0


def test_the_page_carries_on_after_a_kill_and_keeps_its_place(show, visitor, server):
    page = show("label")
    labelled, shown = page.press("1"), page.row
    leftover = next(server.temporary.iterdir()) / "export.xlsx"
    leftover.write_text("texts")
    server.kill()
    expect(page.locator("#lost")).to_be_visible()
    page.keyboard.press("2")
    expect(page.locator(".toast.problem")).to_contain_text("not done")
    server.start()
    expect(page.locator("#lost")).to_be_hidden()
    assert not leftover.exists()
    page.reload()
    page.at("label")
    assert page.press("3") == shown
    page.press("ArrowLeft")
    assert page.press("ArrowLeft") == shown and page.row == labelled
    assert visitor.state["labelled"] == 12


def test_the_example_on_every_screen(show, visitor):
    """Its counts agree, it speaks to no programmer, and each screen has one main button."""
    visitor.accept(visitor.ask("/api/example", {})["draft"])
    state = visitor.trained()
    visitor.ask("settings", {"paused": True})
    page = show("files")
    assert page.locator("#steps .done").all_text_contents()[:2] == ["Files", "Classes"]
    for screen in ("files", "classes", "label", "rows", "team", "export", "check"):
        page.go(screen)
        assert not re.search(r"--[a-z]|token|gallae-app|Blending", page.inner_text("body"))
        assert page.locator("main .primary:visible").count() == (screen not in ("rows", "team"))
    blank = 420 - state["labelled"]
    done, left = (int(page.locator(".trio strong").nth(n).text_content()) for n in (1, 2))
    assert done + left == blank
    page.click("text=Rows to review")
    expect(page.locator(".tabs [aria-pressed=true] .badge")).to_have_text(str(left))
    page.reload()
    expect(page.locator(".tabs [aria-pressed=true]")).to_contain_text("Rows to review")
    expect(page.locator(".rows .own")).to_have_count(0)
    page.locator(".guessed").first.dblclick(delay=120)
    page.settle()
    assert visitor.state["labelled"] == state["labelled"] + 1
    page.go("rows")
    expect(page.locator("#found")).to_have_text("420 rows")

    own = max((x for x in visitor.state["classes"] if x["leaf"]), key=lambda x: x["total"])
    page.go("classes")
    page.locator(f".classes a[href$='label={own['id']}']").first.click()
    expect(page.locator("#found")).to_have_text(f"{own['total']} rows")
    page.click("text=Split this class")
    page.at("groups")
    footer = page.locator(".found footer")
    for _ in range(page.locator(".group input").count()):
        page.keyboard.press("Tab")
        bottom = page.evaluate("document.activeElement.getBoundingClientRect().bottom")
        assert bottom <= footer.bounding_box()["y"]
    page.click("text=Add the ticked groups as classes")
    page.at("classes")
    assert sum(each["parent"] == own["id"] for each in visitor.state["classes"]) > 1


def test_the_rows_that_fit_no_class_are_grouped(show, visitor, korean):
    rows = zip(korean.texts[:120], korean.labels, strict=False)
    visitor.open("a.csv", [("내용", "분류"), *rows], learning=False)
    visitor.ask("labels", {"rows": visitor.rows()[:40], "none": True, "choice": "bulk"})
    page = show("rows?show=unfitting")
    page.click("text=Group the rows that fit no class")
    page.at("groups")
    found = visitor.ask("groups")
    assert (sum(group["size"] for group in found["groups"]), found["parent"]) == (40, None)
