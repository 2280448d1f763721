"""The trend's screen and the downloads, held against the filled sheet."""

import csv
import html
import re
import time
from collections import Counter
from pathlib import Path

import openpyxl
import pytest

import gallae
from gallae.app import exports, models

pytestmark = pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")

EXAMPLE = Path(__file__).parents[2] / "examples" / "half_year_ko.csv"
PHONE = "010-4444-9999"


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def months():
    """The example's April and May, and its June, in whose texts is a telephone number."""
    rows = read_csv(EXAMPLE)
    early = [
        x for x in rows if x["접수일"] < "2026-06" and (x["소분류"] or x["접수일"] > "2026-04")
    ]
    late = [x | {"내용": f"{PHONE} {x['내용']}"} for x in rows if x["접수일"] >= "2026-06"]
    return [[list(rows[0]), *(list(x.values()) for x in part)] for part in (early, late)]


def report(visitor, **choices):
    return visitor.result("trend", choices)


def behind(visitor, view, key):
    return visitor.ask("rows", {"behind": f"{view['id']}/{key}", "limit": 500})


def assert_agrees_with_the_sheets(visitor, folder):
    """Each cell of the tables, the rows behind it and the workbook, against a pivot table."""
    files = [each["id"] for each in visitor.state["files"]]
    sheet = [row for n in files for row in read_csv(visitor.export("filled", folder, file=n))]
    pivot = Counter()
    for row in sheet:
        month = f"{int(row['접수일'][5:7])}"
        for label in {row["대분류"], " > ".join(filter(None, (row["대분류"], row["소분류"])))}:
            pivot.update([(month, label), (f"채널 is {row['채널']}", label)])
    view = report(visitor, by=["채널"])
    cells = re.findall(r'"([ps][\d-]+)\.(c\d+)" class="share.*?<small>(\d+)<', view["html"])
    assert len(cells) > 100
    for cell, column, count in cells:
        where = str(int(cell[1:]) + 1) if cell[0] == "p" else view["titles"][cell]
        assert pivot[where, view["titles"][column]] == int(count)
    for cell, column, count in cells[::12]:
        assert behind(visitor, view, f"{cell}.{column}")["count"] == int(count)
    names, *figures = openpyxl.load_workbook(visitor.export("trend", folder)).worksheets[0].values
    figures = [dict(zip(names, row, strict=True)) for row in figures]
    assert sum(x["in_sheet"] for x in figures) == len(sheet)
    leaves = [x for x in figures if " > " in x["label"]]
    assert all(pivot[x["period"][-1], x["label"]] == x["in_sheet"] for x in leaves)
    marked = sum(row["needs_review"].lower() == "true" for row in sheet)
    visitor.trained()
    assert marked == visitor.ask("check")["review"]
    return sheet


def news(visitor):
    visitor.trained()
    while visitor.projects.workspace(visitor.project).trend.work.busy:
        time.sleep(0.05)
    return visitor.state["new_topics"]


def test_a_new_month_brings_a_topic_that_becomes_a_class(visitor, months, tmp_path):
    visitor.open("봄.csv", months[0])
    assert news(visitor) == []
    visitor.open("6월.csv", months[1])
    names = news(visitor)
    assert_agrees_with_the_sheets(visitor, tmp_path)
    view = report(visitor)
    assert names and names == [x["name"] for x in view["topics"]][: len(names)]
    assert (view["unit"], view["columns"]) == ("month", ["채널", "연령대"])
    page = visitor.export("trend_page", tmp_path).read_text("utf-8")
    assert PHONE in view["html"] and "4444" not in page
    figures = [
        re.findall(r'data-rows="[^"]+"[^<>]*>(?:<b>)?\d[^<]*', x) for x in (page, view["html"])
    ]
    assert len(figures[0]) > 100 and set(figures[0]) <= set(figures[1])
    for key, count in re.findall(
        r'data-rows="([^"]+)">([\d,]+)</', view["html"].split("<section")[0]
    ):
        assert behind(visitor, view, key)["count"] == int(count.replace(",", ""))

    before, rows = (visitor.classes, visitor.state["labelled"]), behind(visitor, view, "t0")["rows"]
    made = visitor.ask("trend/class", {"behind": f"{view['id']}/t0", "name": "새 분류"})
    blank = [row["id"] for row in rows if row["label"] is None]
    assert made["change"]["count"] == len(blank) == view["topics"][0]["blank"] > 10
    assert made["state"]["new_topics"] == names[1:]
    standing = visitor.projects.workspace(visitor.project).project.contents.standing
    number = visitor.classes["새 분류"]
    assert {x.row: x.choice for x in standing.values() if number in x.classes} == dict.fromkeys(
        blank, "group"
    )
    view = report(visitor)
    assert view["topics"][0]["made"] == number
    assert f"{len(blank)} of people&#39;s labels were given to a whole group" in view["html"]
    visitor.undo()
    assert (visitor.classes, visitor.state["labelled"]) == before
    visitor.ask("rows", {"behind": "gone/t0"}, 409)


def test_without_dates_files_are_periods_or_a_column_is_compared(visitor, months):
    early, late = ([row[1:] for row in part] for part in months)
    visitor.open("문의.csv", early)
    view = report(visitor)
    assert (view["unit"], view["by"]) == (None, ["채널"])
    visitor.open("문의.csv", late)
    assert news(visitor)
    view = report(visitor, by=["연령대", "a column that is gone"])
    assert (view["unit"], view["by"]) == ("file", ["연령대"])
    assert behind(visitor, view, "p1")["count"] == len(late) - 1
    assert report(visitor, every="none")["unit"] is None


def test_an_earlier_model_is_followed_by_every_download(
    visitor, visit, months, tmp_path, monkeypatch
):
    visitor.open("봄.csv", months[0])
    earlier = visitor.trained()["model"]
    check = visitor.ask("check")
    assert check["top_level"]["name"] == "대분류"
    assert check["top_level"]["accuracy"] >= earlier["estimate"]["accuracy"]
    visitor.ask("settings", {"pinned": earlier["id"], "goal": 0.97})
    visitor.open("6월.csv", months[1])
    before = read_csv(visitor.export("filled", tmp_path, file=2))
    first = visitor.export("report", tmp_path).read_text("utf-8")
    visitor.projects.close()
    for module in (exports, models):
        monkeypatch.setattr(module, "train_project", None)
    again = visit(visitor.project)
    assert again.export("report", tmp_path).read_text("utf-8") == first

    again.edit_class("배송", "rename", name="택배")
    after = assert_agrees_with_the_sheets(again, tmp_path)[-len(before) :]
    assert [x["대분류"] for x in after] == [x["대분류"].replace("배송", "택배") for x in before]
    page = html.unescape(again.export("report", tmp_path).read_text("utf-8"))
    text = re.sub(r"<(script|style).*?</\1>|<[^<>]+?\">", "", page, flags=re.S)
    assert "택배 > " in text and "배송 > " not in text
    assert re.search(r'id="goals".*?<tbody>.*?<th>97%', page, re.S)
    assert not re.search(r"<code>|\s--[a-z]", text)
    model = gallae.load(again.export("model", tmp_path))
    assert model.labels == model.validation["labels"] and "택배" in "".join(model.labels)

    one, other = [x for x in again.classes if x.startswith("결제 > ")]
    gone = "계정 > 로그인"
    again.edit_class(one, "merge", into=other)
    again.edit_class(gone, "delete")
    last = assert_agrees_with_the_sheets(again, tmp_path)[-len(before) :]
    for old, new in zip(after, last, strict=True):
        old, label = (f"{x['대분류']} > {x['소분류']}" for x in (old, new))
        assert label not in (one, gone)
        assert old != gone or new["needs_review"].lower() == "true"
    page = html.unescape(again.export("report", tmp_path).read_text("utf-8"))
    assert other in page and one not in page and gone not in page
    workspace = again.projects.workspace(again.project)
    pinned, contents = workspace.training.model, workspace.project.contents
    then, now = (
        pinned.validated(x, contents.rows) for x in (pinned.model, pinned.following(contents))
    )
    support = [Counter(x.labels.decode(x.truth)) for x in (then, now)]
    assert support[1][other] == support[0][one] + support[0][other]
    assert support[1].total() == support[0].total() - support[0][gone]
    assert "as they were" in again.finish(again.ask("exports/model", {}))["warnings"][0]
    assert again.state["model"]["id"] == earlier["id"]


def test_labels_of_unknown_author_count_as_the_sheet_has_them(visitor, months, tmp_path):
    visitor.open("봄.csv", months[0])
    rows = read_csv(visitor.export("filled", tmp_path, file=1))
    guessed = [row for row in rows if row["filled"].lower() == "true"]
    for row in guessed[:40]:
        row |= {"대분류": "결제", "소분류": "영수증"}
    rows = [{x: row[x] for x in row if not x.startswith(("record", "filled_"))} for row in rows]
    visitor.project = None
    visitor.open("손상.csv", [list(rows[0]), *(row.values() for row in rows)])
    assert visitor.state["labelled"] == len(rows) - len(guessed)
    sheet = assert_agrees_with_the_sheets(visitor, tmp_path)
    kept = {row["내용"] for row in sheet if row["소분류"] == "영수증"}
    assert kept >= {row["내용"] for row in guessed[:40]}


@pytest.mark.browser
def test_the_screens_in_a_browser(browser, tabs, server, months, tmp_path):
    from playwright.sync_api import expect

    visitor = server.visitor()
    visitor.open("봄.csv", months[0])
    page = tabs(browser, f"{visitor.project}/check")
    expect(page.locator("#top-level")).to_contain_text("대분류")
    page.locator("#goal").press("Home")
    expect(page.locator("#usable h2")).to_contain_text("Yes")
    visitor.open("6월.csv", months[1])
    expect(page.locator("#news")).to_contain_text("new topic")
    page.click("#news a")
    topic = page.locator("[data-topic='0']")
    expect(topic).to_be_in_viewport()
    expect(page.locator("#news")).to_be_hidden()

    page.get_by_label("채널", exact=True).check()
    cell = page.locator("#by0 .share").first
    count = cell.locator("small").inner_text()
    cell.press("Enter")
    expect(page.locator("#behind #found")).to_have_text(f"{count} rows")
    expect(page.locator("#behind h2")).to_contain_text("채널 is")
    page.keyboard.press("Escape")
    expect(cell).to_be_focused()
    page.select_option("#every", label="By quarter")
    expect(page.locator("#shares thead")).to_contain_text("2026-Q2")
    with page.expect_download() as started:
        page.click("[data-export='trend_page']")
    saved = Path(started.value.path()).read_text("utf-8")
    assert "2026-Q2" in saved and 'id="by0"' in saved

    page.select_option("#every", label="By month")
    expect(page.locator("#shares thead")).to_contain_text("2026-06")
    topic.locator("input").fill("<b>새 분류</b>")
    topic.get_by_text("Make it a class").click()
    expect(topic.locator(".adopt")).to_have_text("Now a class: <b>새 분류</b>")
    expect(page.locator("#shares table")).to_contain_text("<b>새 분류</b>")
    page.click("#undo")
    expect(topic.get_by_text("Make it a class")).to_be_visible()
    assert "<b>새 분류</b>" not in visitor.classes
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
