"""What an upload does to a project, through the page's routes."""

import csv
import io
import json
import zipfile
from pathlib import Path

import openpyxl
import pytest

import gallae

pytestmark = pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")

INPUTS = Path(__file__).parent.parent / "files" / "inputs"
LEVELS = [("배송", "지연"), ("배송", "파손"), ("결제", "오류"), ("결제", "취소")]


def roles(seen):
    return {column["name"]: column["role"] for column in seen["columns"] if column["role"]}


def read_csv(path):
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def month(name, *columns):
    rows = [
        {"내용": f"{name} 문의 {n}번 글", "대분류": a, "소분류": b}
        for n, (a, b) in enumerate(LEVELS * 3)
    ]
    return [("내용", *columns), *([row[x] for x in ("내용", *columns)] for row in rows)]


def test_a_bad_file_gets_the_readers_message_and_a_way_forward(visitor):
    seen = visitor.preview(visitor.upload("broken.xlsx", b"PK\x03\x04 and no more"))
    assert seen["problem"].startswith("broken.xlsx can't be read as a workbook")
    assert (seen["columns"], seen["effects"]) == ([], None)
    rows = [(f"first long text {n}", f"other long text {n}") for n in range(30)]
    draft = visitor.upload("two.csv", visitor.csv([("alpha", "beta"), *rows]))
    visitor.client.headers["Accept-Language"] = "ko"
    seen = visitor.preview(draft)
    assert "alpha, beta" in seen["problem"] and "니다" in seen["problem"]
    assert "--" not in seen["problem"] and seen["columns"][1]["cells"][0] == rows[0][1]
    assert visitor.ask("/api/home")["projects"] == []
    assert visitor.accept(draft, roles={"beta": "text"})["added"] == 30


@pytest.mark.parametrize("start", [b"SCDSA004", b"\x9b DRMONE", b"<DOCUMENT SAFER"])
def test_a_workbook_under_drm_is_named_as_such(visitor, start):
    seen = visitor.preview(visitor.upload("문의.xlsx", start + bytes(range(256)) * 20))
    assert seen["problem"].startswith("문의.xlsx") and "DRM" in seen["problem"]


def test_the_bundled_example_opens_with_its_levels_and_dates(visitor, examples):
    seen = visitor.preview(visitor.ask("/api/example", {})["draft"])
    assert seen["effects"]["added"] == 420, "its total is no text"
    assert [name for name, role in roles(seen).items() if role != "text"] == [
        "접수일",
        "대분류",
        "소분류",
    ]
    bundled = Path(gallae.__file__).parent / "app" / "example" / "tickets_ko.xlsx"
    assert bundled.read_bytes() == (examples / "tickets_ko.xlsx").read_bytes()


def test_a_channel_is_not_taken_for_labels_and_columns_can_change_later(visitor):
    rows = [(f"2026.03.{n + 1:02}", ("앱", "전화")[n % 2], f"문의 내용 {n}번") for n in range(24)]
    draft = visitor.upload("문의.csv", visitor.csv([("접수일", "채널", "내용"), *rows]))
    seen = visitor.preview(draft)
    assert roles(seen) == {"내용": "text", "접수일": "time"}
    assert (seen["candidates"], seen["effects"]) == (["채널"], None)
    assert (
        "doesn't hold dates"
        in visitor.preview(draft, roles={"내용": "text", "채널": "time"})["problem"]
    )
    visitor.accept(draft, roles=roles(seen))
    visitor.label(1, "내 것")

    def relabel(role):
        visitor.reread(1, 내용="text", 채널=role)
        return {each["label"]: each["total"] for each in visitor.state["classes"]}

    assert relabel("label") == {"내 것": 1, "앱": 11, "전화": 12}
    assert relabel("") == {"내 것": 1}


def test_rows_that_gain_a_text_join_the_project(visitor, tmp_path):
    rows = [(f"title {n}", f"the body of text {n}" * bool(n % 3), "ab"[n % 2]) for n in range(12)]
    roles = {"body": "text", "label": "label"}
    visitor.open("a.csv", [("title", "body", "label"), *rows], learning=False, roles=roles)
    assert visitor.state["rows"] == 8
    for _ in range(2):
        visitor.reread(1, title="text", **roles)
    assert (visitor.state["rows"], visitor.state["labelled"]) == (12, 12)
    visitor.label(visitor.rows(query="title 3")[0], "c")
    assert read_csv(visitor.export("filled", tmp_path, file=1))[3]["label"] == "c"


def test_an_ambiguous_date_is_asked_about_once(visitor):
    rows = [
        (f"{n % 3 + 1:02}/{n % 4 + 1:02}/2025", f"text number {n}", "ab"[n % 2]) for n in range(24)
    ]
    draft = visitor.upload("a.csv", visitor.csv([("date", "text", "channel"), *rows]))
    seen = visitor.preview(draft)
    assert (set(seen["date_orders"]), seen["effects"]) == ({"dmy", "mdy"}, None)
    assert visitor.preview(draft, date_order="dmy")["candidates"] == ["channel"]
    visitor.accept(draft, roles=roles(seen))
    assert visitor.ask("card", {"row": 4})["card"]["clues"] == ["2025-04-01"]


def test_unix_times_get_their_days_in_the_browsers_zone(visitor):
    new_year_in_seoul = 1735659000
    rows = [(new_year_in_seoul + n, f"text number {n}") for n in range(9)]
    sent = visitor.send({"a.csv": visitor.csv([("stamp", "text"), *rows])}, zone="Asia/Seoul")
    seen = visitor.preview(sent["result"]["draft"], roles={"stamp": "time", "text": "text"})
    assert "Asia/Seoul" in seen["cautions"][0]
    visitor.accept(sent["result"]["draft"])
    assert visitor.ask("card", {"row": 1})["card"]["clues"] == ["2025-01-01"]


def test_a_later_file_follows_the_changes_to_the_classes(visitor):
    visitor.open("3월.csv", month("3월", "대분류", "소분류"), learning=False)
    visitor.edit_class("배송", "rename", name="물류")
    visitor.edit_class("물류 > 파손", "merge", into="물류 > 지연")
    visitor.edit_class("결제 > 취소", "delete")
    expected = ["물류 > 지연", "물류 > 지연", "결제 > 오류", None]
    effects = visitor.open(
        "4월.csv", [*month("4월", "대분류", "소분류"), ("새 글", "배송", "분실")]
    )
    assert (effects["new_classes"], effects["dropped"]) == (["물류 > 분실"], 3)
    assert visitor.labels[12:16] == expected
    assert visitor.open("5월.csv", month("5월", "소분류"))["new_classes"] == []
    assert visitor.labels[-4:] == expected


@pytest.mark.parametrize(
    ("first", "renamed", "expected"),
    [("대분류", "배송", "새 이름 > 지연"), ("소분류", "지연", "배송 > 새 이름")],
)
def test_a_second_level_keeps_a_renamed_class(visitor, first, renamed, expected):
    table = month("3월", "소분류", "대분류")
    visitor.open("a.csv", table, learning=False, roles={"내용": "text", first: "label"})
    visitor.edit_class(renamed, "rename", name="새 이름")
    visitor.reread(1, 내용="text", 소분류="label", 대분류="label")
    assert (visitor.labels[0], len(visitor.classes)) == (expected, 6)


def test_a_corrected_download_updates_its_rows(visitor, tickets, tmp_path):
    visitor.open("a.csv", tickets[:91])
    before = visitor.labels
    rows = read_csv(visitor.export("filled", tmp_path, file=1))
    visitor.ask("settings", {"paused": True})
    visitor.label(2, "changed here")
    rows[0]["category"], rows[2]["category"], rows[3]["checked"] = "urgent", "urgent", "O"
    extra = dict.fromkeys(rows[0], "") | {"message": "a wholly new text", "category": "urgent"}
    table = [
        list(rows[0]),
        *(row.values() for row in sorted([*rows, extra], key=lambda x: x["message"])),
    ]
    effects = visitor.open("a-filled.csv", table)
    assert [effects[name] for name in ("matched", "updated", "outdated", "added")] == [90, 3, 1, 1]
    confirmed = rows[3]["category"]
    assert visitor.labels == ["urgent", "changed here", "urgent", confirmed, *before[4:], "urgent"]
    record = gallae.read_documents(visitor.state["path"]).record.by("person")
    assert [(record[n].choice, record[n].accepted) for n in (0, 3)] == [
        ("review", False),
        ("review", True),
    ]
    again = gallae.read_documents(visitor.export("filled", tmp_path, file=2))
    given = zip((row["text"] for row in visitor.rows()), visitor.labels, strict=True)
    assert dict(zip(again.texts, again.labels, strict=True)) == dict(given)
    visitor.undo()
    assert visitor.labels == [before[0], "changed here", *before[2:]]


def test_a_month_that_repeats_short_answers_is_all_new(visitor):
    def answers(name):
        return [
            ("text", "n"),
            *[("none", n) for n in range(30)],
            *((f"{name} {n}", n) for n in range(9)),
        ]

    visitor.open("a.csv", answers("march"), learning=False)
    assert visitor.open("b.csv", answers("april"))["added"] == 39
    assert visitor.open("b.csv", answers("april"))["added"] == 0
    assert visitor.open("c.csv", answers("april"), as_new=True)["added"] == 39


def test_every_monthly_sheet_is_offered_named_and_filled(visitor, tickets, tmp_path):
    months = {f"m{n}": [tickets[0], *tickets[1 + 30 * n : 31 + 30 * n]] for n in range(3)}
    codes = [("code", "meaning"), *((n, f"the meaning of code {n}") for n in range(9))]
    draft = visitor.upload("year.xlsx", workbook(**months, codes=codes))
    parts = [(x["sheet"], x["included"]) for x in visitor.preview(draft)["parts"]]
    assert parts == [("m0", True), ("m1", True), ("m2", True), ("codes", False)]
    visitor.accept(draft)
    assert [(x["place"], x["number"]) for x in visitor.rows(query="2")][:3] == [
        (f"year.xlsx › m{n}", 2) for n in range(3)
    ]
    filled = openpyxl.load_workbook(visitor.export("filled", tmp_path, file=1))
    assert all(row[2] for name in months for row in filled[name].values)
    assert list(filled["codes"].values) == codes


@pytest.mark.parametrize("form", ["files", "folder", "zip"])
def test_documents_give_a_row_each(visitor, form):
    names = (
        ["a.txt", "b.txt", "c.txt"]
        if form == "files"
        else ["in/ship/a.txt", "in/pay/b.txt", "in/c.txt"]
    )
    files = {name: f"first line of {name}\nsecond line".encode() for name in names}
    if form == "zip":
        with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        files = {"in.zip": stream.getvalue()}
    visitor.accept(visitor.send(files)["result"]["draft"])
    found = {row["place"]: x for row, x in zip(visitor.rows(), visitor.labels, strict=True)}
    labelled = {"ship/a.txt": "ship", "pay/b.txt": "pay", "c.txt": None}
    assert found == (dict.fromkeys(names) if form == "files" else labelled)


def test_several_spreadsheets_come_in_as_one_step(visitor):
    visitor.open("2월.csv", month("2월", "소분류"), learning=False)
    files = {f"{name}.csv": visitor.csv(month(name, "소분류")) for name in ("3월", "4월")}
    assert visitor.accept(visitor.send(files)["result"]["draft"])["added"] == 24
    visitor.undo()
    assert visitor.state["rows"] == 12


def test_a_label_studio_export_opens_with_its_labels(visitor):
    sheet = gallae.read_documents(INPUTS / "label_studio.json")
    visitor.open("label_studio.json", (INPUTS / "label_studio.json").read_bytes())
    assert any(sheet.labels) and visitor.labels == sheet.labels


def test_an_exports_conflicting_labels_wait_to_be_settled(visitor, tmp_path):
    def task(text, *labels, truth=None):
        results = [[{"value": {"choices": [x]}, "from_name": "topic"}] for x in labels]
        annotations = [
            {"completed_by": n, "result": result, "ground_truth": n == truth}
            for n, result in enumerate(results, 1)
        ]
        return {"data": {"text": text}, "annotations": annotations}

    tasks = [
        task("택배가 안 와요", "배송", "배송"),
        task("반품 택배비 돌려주세요", "배송", "배송", "환불"),
        task("돈을 돌려주세요", "환불"),
        task("취소한 물건이 왔어요", "환불", "배송", truth=2),
    ]
    visitor.open("처음.csv", [("text", "topic"), ("언제 오나요", "배송")], learning=False)
    effects = visitor.open("export.json", json.dumps(tasks).encode())
    assert (effects["labelled"], effects["disputed"]) == (3, 1)
    assert visitor.labels == ["배송", "배송", None, "환불", "배송"]
    (case,) = (team := visitor.ask("team"))["cases"]
    assert (case["text"], sorted(case["votes"])) == ("반품 택배비 돌려주세요", ["1", "2", "3"])
    assert [each["name"] for each in team["people"]] == ["1", "2", "3"]
    (path := tmp_path / "export.json").write_text(json.dumps(tasks))
    assert team["agreement"]["share"] == pytest.approx(gallae.agree(path)["agreement"])

    tasks[0] = task("택배가 안 와요", "배송", "환불")
    effects = visitor.open("later.json", json.dumps(tasks).encode())
    assert (effects["added"], effects["updated"], effects["disputed"]) == (0, 1, 2)
    visitor.ask("team/settle", {"row": case["id"], "label": visitor.classes["환불"]})
    assert visitor.labels == ["배송", None, "환불", "환불", "배송"]
    for _ in range(3):
        visitor.undo()
    assert (visitor.labels, visitor.ask("team")["people"]) == (["배송"], [])


def test_lists_of_labels_make_a_project_of_themes(visitor, english):
    pairs = list(zip(english.texts[:60], english.labels, strict=False))
    lists = "\n".join(json.dumps({"text": text, "labels": [x, "shop"]}) for text, x in pairs)
    draft = visitor.upload("a.jsonl", lists.encode())
    seen = visitor.preview(draft)
    assert seen["effects"]["labelled"] == 60 and "shop" in seen["effects"]["new_classes"]
    assert visitor.preview(draft, roles={"text": "text"})["effects"]["added"] == 60


def same_sheets(english, examples):
    pairs = list(enumerate(zip(english.texts[:150], english.labels, strict=False)))
    teams = [(text, x, "" if n % 4 == 0 else f"team {len(x) % 3}") for n, (text, x) in pairs]
    dated = [(f"Mar {n % 28 + 1}, 2024", text, x if n % 3 else "") for n, (text, x) in pairs]
    titled = [("March tickets",), (), ("received", "message", "category"), *dated, ("total",)]
    return {
        "teams.xlsx": workbook(all=[("text", "category", "team"), *teams]),
        "titled.xlsx": workbook(march=titled),
        "tickets_ko.xlsx": (examples / "tickets_ko.xlsx").read_bytes(),
    }


@pytest.mark.parametrize("name", ["teams.xlsx", "titled.xlsx", "tickets_ko.xlsx"])
def test_the_command_the_library_and_the_workbench_agree(
    visitor, cli, english, examples, tmp_path, name
):
    (source := tmp_path / name).write_bytes(same_sheets(english, examples)[name])
    draft = visitor.upload(name, source.read_bytes())
    seen, done = visitor.preview(draft), cli("fill", source, "-o", tmp_path / "command.xlsx")
    answer = {}
    if candidates := seen["candidates"]:
        assert done.status == 2 and all(each in done.err for each in candidates)
        answer = {"label": candidates[-1]}
        visitor.preview(draft, roles=roles(seen) | {candidates[-1]: "label"})
        done = cli("fill", source, "-o", tmp_path / "command.xlsx", "--label", candidates[-1])
    assert done.status == 0, done.err
    gallae.fill(source, tmp_path / "library.xlsx", **answer)
    visitor.accept(draft)
    paths = [
        tmp_path / "command.xlsx",
        tmp_path / "library.xlsx",
        visitor.export("filled", tmp_path, file=1),
    ]
    command, library, workbench = (
        list(openpyxl.load_workbook(x).worksheets[0].values) for x in paths
    )
    assert command == library == workbench
    sheet = gallae.read_documents(paths[0])
    numbered = [(row, text) for row, text in zip(sheet.rows, sheet.texts, strict=True) if text]
    assert [(row["number"], row["text"]) for row in visitor.rows()] == numbered
    file = visitor.state["files"][0]
    assert (file["text"], file["label"][-1:]) == (sheet.text_columns, sheet.label_columns)
    assert bool(file["time"]) == (name != "teams.xlsx")
