"""The project's file: its history, its earlier format, and its use as data."""

import io
import random
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

import gallae
from gallae import GallaeError
from gallae.app.models import worth_storing
from gallae.app.scratch import file_name
from gallae.files.project import format1, store
from gallae.files.project.records import TABLES, ModelRecord
from gallae.files.project.store import Project

pytestmark = pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")

HERE = Path(__file__).parent
SHEET = b"text,label\nlate,ship > late\nlost,ship > other\nfee,pay > other\ncard,pay\nhello,\n"


def stored(visitor):
    """All that can be undone, as a process that has just opened the file reads it."""
    with closing(Project(Path(visitor.state["path"]), read_only=True)) as project:
        return {x: getattr(project.contents, x) for x in TABLES if x != "draws"}


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (("pay", "merge", "ship"), ["ship > late", "ship > other", "ship > other", "ship", None]),
        (("ship > late", "merge", "ship"), ["ship", "ship > other", "pay > other", "pay", None]),
        (
            ("pay", "nest", "ship"),
            ["ship > late", "ship > other", "ship > pay > other", "ship > pay", None],
        ),
        (("ship", "delete", None), [None, None, "pay > other", "pay", None]),
        (("pay", "rename", None), ["ship > late", "ship > other", "결제 > other", "결제", None]),
    ],
)
def test_an_edit_is_undone_exactly_also_after_a_restart(visitor, visit, edit, expected):
    visitor.open("a.csv", SHEET, learning=False)
    before = stored(visitor)
    visitor.edit_class(*edit[:2], into=edit[2], name=" 결제 ")
    again = visit(visitor.project)
    assert again.labels == expected
    again.undo()
    assert (stored(visitor), visitor.state["change"]) == (before, None)


@pytest.mark.parametrize(
    ("label", "action", "body", "status", "words"),
    [
        ("ship", "nest", {"into": "ship > new"}, 400, "into itself"),
        ("ship", "merge", {"into": "ship"}, 400, "into itself"),
        ("pay > other", "nest", {"into": "ship"}, 400, "already"),
        ("pay", "rename", {"name": "SHIP"}, 400, "already"),
        ("pay", "rename", {"name": "a > b"}, 400, "needs a name"),
        ("pay", "nest", {"into": " > ".join("abcde")}, 400, "6 levels"),
        ("pay", "rename", {"name": "a", "version": 99}, 409, "changed since"),
        ("pay", "delete", {"labels": 1}, 409, "changed since"),
    ],
)
def test_a_refused_edit_leaves_nothing_behind(visitor, label, action, body, status, words):
    visitor.open("a.csv", SHEET, learning=False)
    before, classes = stored(visitor), visitor.classes
    assert words in visitor.edit_class(label, action, status, **body)["detail"]
    assert (stored(visitor), visitor.classes) == (before, classes)


def test_a_tab_undoes_its_own_label_unless_a_later_change_rests_on_it(visitor):
    visitor.open("a.csv", SHEET, learning=False)
    other, blank = visitor.other_tab(), visitor.rows()[4]
    visitor.label(blank, "pay")
    assert "keeps that label" in other.label(blank, "ship", 409)["detail"]
    assert other.label(blank, "pay")["change"] is None
    other.label(1, "pay")
    visitor.undo()
    assert (visitor.labels[0], visitor.labels[4]) == ("pay", None)
    visitor.label(2, "pay")
    other.edit_class("ship", "delete")
    visitor.undo(409)
    other.undo()
    visitor.undo()
    assert visitor.labels[:2] == ["pay", "ship > other"]


def test_a_label_for_a_class_that_was_merged_meanwhile_follows_it(visitor):
    visitor.open("a.csv", SHEET, learning=False)
    seen = visitor.classes["pay > other"]
    visitor.other_tab().edit_class("pay", "merge", into="ship")
    visitor.label(5, None, label=seen)
    assert visitor.labels[4] == "ship > other"


@pytest.mark.parametrize("seed", range(4))
def test_any_series_of_changes_is_undone_through_the_same_states(visitor, seed):
    visitor.open("a.csv", SHEET, learning=False)
    rng, states = random.Random(seed), [stored(visitor)]
    names = ["ship", "pay", "ship > late", "new", "new > other", "late"]
    for step in range(25):
        roll, last = rng.random(), visitor.state["change"]
        if roll < 0.15:
            rows = [(f"text {step} {n}", rng.choice(names)) for n in range(4)]
            visitor.open(f"{step}.csv", [("text", "label"), *rows])
        elif roll < 0.25:
            visitor.reread(1, text="text", label=rng.choice(["", "label"]))
        elif roll < 0.6 or not visitor.classes:
            visitor.label(rng.choice(visitor.rows()), rng.choice([*names, None]))
        else:
            own = rng.choice(visitor.state["classes"])
            action = rng.choice(["rename", "nest", "merge", "delete"])
            body = {"version": own["version"], "labels": own["total"], "name": f"c{step}"}
            body["label"] = rng.choice(list(visitor.classes.values()))
            path = f"/api/projects/{visitor.project}/classes/{own['id']}/{action}"
            answer = visitor.client.post(path, json=body, headers={"X-Tab": visitor.tab})
            assert answer.status_code in (200, 400)
        if visitor.state["change"] != last:
            states.append(stored(visitor))
    assert len(states) > 12
    for expected in reversed(states[:-1]):
        visitor.undo()
        assert stored(visitor) == expected


def test_a_removed_file_leaves_nothing_and_the_other_steps_can_be_undone(visitor, tickets):
    visitor.open("a.csv", tickets[:60])
    visitor.label(1, "billing")
    rows = [(f"zqxjk wombat parcel number {n}", "zqclass" * (n % 2)) for n in range(30)]
    visitor.open("zqfile.csv", [("message", "category"), *rows])
    visitor.label(61, "account")
    visitor.result("groups/find", {})
    visitor.label(4, "account")
    model = visitor.trained()["model"]["id"]
    path = Path(visitor.state["path"])
    assert b"zqxjk wombat" in path.read_bytes()
    visitor.ask("settings", {"paused": True, "pinned": model})
    visitor.ask("files/2/remove", {})
    with closing(Project(path, read_only=True)) as project:
        assert model not in [each.id for each in project.models()]
    assert [x for x in (b"zqxjk", b"wombat", b"zqfile", b"zqclass") if x in path.read_bytes()] == []
    assert visitor.labels[:4:3] == ["billing", "account"]
    while visitor.state["change"]:
        visitor.undo()
    assert visitor.labels == [label or None for *_, label in tickets[1:60]]
    assert "at least one" in visitor.ask("files/1/remove", {}, 400)["detail"]


def test_the_best_model_of_each_stage_outlives_worse_ones():
    scores = [(30, 0.5), (100, 0.8), (101, 0.6), (102, 0.5), (103, 0.5), (104, 0.5), (105, 0.4)]
    models = [ModelRecord(n, 0, "", [1], n, score) for n, score in scores]
    assert worth_storing(models) == {30, 100, 104, 105}


def test_other_files_and_later_formats_are_refused(tmp_path):
    shutil.copy(HERE / "format2.gallaeproject", tmp_path / "later")
    (tmp_path / "text").write_text("text,label\n" * 100)
    for name, statement in (("other", "CREATE TABLE a (b)"), ("later", "PRAGMA user_version = 3")):
        with closing(sqlite3.connect(tmp_path / name)) as database:
            database.execute(statement)
    refusals = {"later": "Upgrade", "text": "a copy", "other": "not a gallae", "none": "no such"}
    for name, words in refusals.items():
        with pytest.raises(GallaeError, match=words):
            Project(tmp_path / name)
    assert not (tmp_path / "none").exists()


def test_a_project_that_was_held_as_it_opened_takes_labels_once_it_is_free(
    visitor, visit, monkeypatch
):
    visitor.open("a.csv", SHEET, learning=False)
    held, connect = [True], store.connect

    def opening(path):
        # This is what SQLite does on Windows if it can't open a file for writing.
        if held:
            uri = f"{path.as_uri()}?mode=ro"
            return sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
        return connect(path)

    monkeypatch.setattr(store, "connect", opening)
    second = visit(visitor.project)
    assert "is whole" in second.ask("settings", {"goal": 0.8}, 400)["detail"]
    held.clear()
    visitor.label(1, "mine")
    second.label(5, "hello")
    assert second.labels == visitor.labels == ["mine", *visitor.labels[1:4], "hello"]


@pytest.mark.parametrize(
    ("given", "safe"),
    [
        ("../../문의.xlsx", "문의.xlsx"),
        ("C:\\a\\b.csv", "b.csv"),
        ("a\r\n<b>.csv", "a___b_.csv"),
        ("..", "data"),
        ("nul.csv", "datanul.csv"),
        ("con .3월.csv", "datacon .3월.csv"),
        ("COM¹.gallaeproject", "dataCOM¹.gallaeproject"),
        ("가" * 200 + ".csv", "가" * 60 + ".csv"),
    ],
)
def test_a_files_name_is_one_safe_name(given, safe):
    assert file_name(given) == safe


@pytest.fixture
def open_fixture(visitor):
    """The fixtures are never remade: every later release has to open them."""

    def open_copy(name):
        visitor.projects.folder.mkdir()
        shutil.copy(HERE / f"{name}.gallaeproject", visitor.projects.folder)
        (listed,) = visitor.ask("/api/home")["projects"]
        visitor.project = listed["id"]
        return listed, visitor.trained()

    return open_copy


def test_format_1_opens_with_all_that_it_held(visitor, open_fixture, tmp_path):
    listed, state = open_fixture("format1")
    assert (listed["name"], listed["rows"], listed["labelled"]) == ("format1", 40, 31)
    assert [(x["label"], x["description"], x["total"]) for x in state["classes"]] == [
        ("결제", "", 10),
        ("배송", "", 21),
        ("배송 > 지연", "늦는 택배", 11),
        ("배송 > 파손", "", 10),
    ]
    assert (state["skipped"], state["goal"], state["files"][0]["name"]) == (1, 0.8, "문의.csv")
    assert [state["model"][name] for name in ("id", "pinned", "labels")] == [1, True, 30]
    tried = visitor.ask("try", {"text": "상자가 깨져서 왔어요"})["answer"]
    assert tried["predicted"] == "배송 > 파손"
    assert len(visitor.ask("check")["classes"]) == 3
    assert visitor.rows(query="택배가 늦어요 0")[0]["number"] == 2
    assert "깨져서" in visitor.export("filled", tmp_path, file=1).read_text("utf-8")
    assert visitor.ask("undo", {"change": state["change"]["id"]})["state"]["skipped"] == 0
    while change := visitor.state["change"]:
        visitor.ask("undo", {"change": change["id"]})
    assert visitor.state["labelled"] == 30


def test_format_1_gives_back_the_models_that_it_stored_as_differences():
    """The fixture's models are the two small archives below, as that release stored them."""
    with closing(sqlite3.connect(HERE / "format1_differences.gallaeproject")) as database:
        names = ("labels", "rows", "files", "classes", "changes", "models", "pieces", "settings")
        old = {name: database.execute(f"SELECT * FROM {name}").fetchall() for name in names}
    assert all('true, ["' in row[5] or 'false, ["' in row[5] for row in old["models"][1:])
    restored = [content for _, content in format1.upgraded(old).model_files.values()]
    table = random.Random(0).randbytes(3000)
    assert [table[:1000] in each for each in restored] == [True] * 3
    for content, expected in zip(restored, (table, table + b"end", b"start" + table), strict=True):
        assert zipfile.ZipFile(io.BytesIO(content)).read("table") == expected


def test_format_2_opens_with_all_that_it_held(visitor, open_fixture):
    listed, state = open_fixture("format2")
    assert (listed["rows"], listed["labelled"], state["groups"] > 0) == (50, 36, True)
    assert [(x["name"], x["rows"]) for x in state["files"]] == [("3월.csv", 40), ("4월.csv", 10)]
    assert (state["skipped"], state["goal"], state["model"]["pinned"]) == (1, 0.8, True)
    tried = visitor.ask("try", {"text": "상자가 깨져서 왔어요"})["answer"]
    assert tried["predicted"] == "물류 > 파손"
    record = gallae.read_documents(state["path"]).record
    assert {each.choice for each in record.entries} == {"file", "search", "sample"}
    assert len(record.draws) == 1
    visitor.open("5월.csv", [("내용", "분류"), ("아직도 안 왔어요", "배송 > 지연")])
    assert visitor.labels[-1] == "물류 > 지연"
    while change := visitor.state["change"]:
        visitor.ask("undo", {"change": change["id"]})
    assert (visitor.state["rows"], visitor.labels[0]) == (40, "배송 > 지연")


def test_format_1_is_read_as_data_and_left_as_it_is(cli, tmp_path):
    # These signs would need escaping in a URI.
    (folder := tmp_path / "50% #1").mkdir()
    path = Path(shutil.copy(HERE / "format1.gallaeproject", folder))
    sheet = gallae.read_documents(path)
    assert (len(sheet), sum(map(bool, sheet.labels))) == (40, 31)
    assert (sheet.files[0], sheet.rows[0], sheet.labels[0]) == ("문의.csv", 2, "배송 > 지연")
    assert cli("train", path, "-o", tmp_path / "m.gallae").status == 0
    assert path.read_bytes() == (HERE / "format1.gallaeproject").read_bytes()
    assert list(folder.iterdir()) == [path]


def test_every_verb_takes_a_project(visitor, tickets, cli, tmp_path):
    visitor.open("a.csv", tickets[:121], learning=False)
    visitor.open("b.csv", [("date", "text"), *(row[:2] for row in tickets[121:])])
    visitor.ask("classes/add", {"names": ["weather"], "description": "rain, snow"})
    path, model = visitor.state["path"], tmp_path / "m.gallae"
    for words in (
        ["train", path, "-o", model],
        ["fill", path, "-o", tmp_path / "filled.csv"],
        ["predict", model, path, "-o", tmp_path / "predicted.csv"],
        ["evaluate", model, path],
        ["trend", model, path, "--time", "date"],
        ["audit", path],
        ["suggest", path, "-o", tmp_path / "suggested.csv"],
        ["discover", path],
        ["keywords", path],
    ):
        done = cli(*words)
        assert done.status == 0, (words, done.err)
    assert "weather" in gallae.load(model).labels
    filled = gallae.fill(path)
    assert filled["text"].to_list() == [row[1] for row in tickets[1:]]
    assert (filled["file"][120], filled["row"][120]) == ("b.csv", 2)
    assert filled["category"].null_count() == 0
