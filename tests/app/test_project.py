import io
import os
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from gallae import GallaeError
from gallae.app.editing import ClassTree, changing, last_change, undo
from gallae.app.project import Project, worth_keeping
from gallae.app.sheets import ColumnRoles, Draft, file_name, import_rows

SHEET = "text,label\nlate,ship > late\nlost,ship > other\nfee,pay > other\ncard,pay\nhello,\n"


@pytest.fixture
def project(tmp_path):
    draft, path = Draft("a.csv", SHEET.encode()), tmp_path / "a.gallaeproject"
    Project.create(path, lambda new: import_rows(new, draft, draft.read(ColumnRoles())))
    with closing(Project(path)) as opened:
        yield opened


def classes(project):
    tree = ClassTree(project)
    return {tree.label(number): number for number in tree.below(None)}


def labels(project):
    tree, given, rows = ClassTree(project), project.labels(), project.rows
    return [given.get(row) and tree.label(given[row]) for row in rows.ids]


def contents(project):
    return [project.query(f"SELECT * FROM {table} ORDER BY 1") for table in ("classes", "labels")]


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (
            lambda x, n: x.merge(n["pay"], n["ship"]),
            ["ship > late", "ship > other", "ship > other", "ship", None],
        ),
        (
            lambda x, n: x.merge(n["ship > late"], n["ship"]),
            ["ship", "ship > other", "pay > other", "pay", None],
        ),
        (
            lambda x, n: x.nest(n["pay"], n["ship"]),
            ["ship > late", "ship > other", "ship > pay > other", "ship > pay", None],
        ),
        (lambda x, n: x.delete(n["ship"]), [None, None, "pay > other", "pay", None]),
        (
            lambda x, n: x.rename(n["pay"], " 결제 ", ""),
            ["ship > late", "ship > other", "결제 > other", "결제", None],
        ),
        (
            lambda x, n: x.label([1, 5], x.add("pay > new")),
            ["pay > new", "ship > other", "pay > other", "pay", "pay > new"],
        ),
    ],
    ids=["merge", "merge upwards", "nest", "delete", "rename", "add"],
)
def test_an_edit_is_undone_exactly_also_after_reopening(project, edit, expected):
    before = contents(project)
    with changing(project) as change:
        edit(change, classes(project))
    with closing(Project(project.path)) as reopened:
        assert labels(reopened) == expected
        undo(reopened, last_change(reopened)["id"])
    assert contents(project) == before
    assert last_change(project) is None


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda x, n: x.nest(n["ship"], n["ship > late"]), "into itself"),
        (lambda x, n: x.merge(n["ship"], n["ship"]), "into itself"),
        (lambda x, n: x.nest(n["pay > other"], n["ship"]), "already"),
        (lambda x, n: x.rename(n["pay"], "ship", ""), "already"),
        (lambda x, n: x.rename(n["pay"], "a > b", ""), "needs a name"),
        (lambda x, n: x.add(" > ".join("abcdefg")), "6 levels"),
        (lambda x, n: x.label([5], 999), "deleted or merged"),
        (lambda x, n: x.label([999], n["pay"]), "no longer"),
    ],
)
def test_a_refused_edit_leaves_nothing_behind(project, edit, words):
    before, numbers = contents(project), classes(project)
    with pytest.raises(GallaeError, match=words), changing(project) as change:
        change.label([5], change.add("first"))
        edit(change, numbers)
    assert contents(project) == before


def test_undo_takes_back_only_the_change_that_the_page_saw(project):
    with changing(project) as change:
        change.skip(5)
    seen = last_change(project)["id"]
    with changing(project) as change:
        change.label([5], classes(project)["pay"])
    with pytest.raises(GallaeError, match="another tab"):
        undo(project, seen)
    undo(project, last_change(project)["id"])
    assert project.labels()[5] is None


def test_models_share_their_large_parts_and_come_back_whole(project):
    table, files = os.urandom(1_200_000), []
    for own in (b"a", b"bcd" * 100):
        with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
            archive.writestr("own", own)
            archive.writestr("table", own + table[:9000] + own[:1] + table[9001:])
        files.append(stream.getvalue())
    first, second = (project.add_model(x, 1, {"labels": 4, "accuracy": None}) for x in files)
    assert [project.model(number)[0] for number in (first, second)] == files
    assert project.path.stat().st_size < 1_500_000
    for _ in range(2):
        project.add_model(files[0], 1, {"labels": 4, "accuracy": None})
    assert project.model(second)[0] == files[1]
    with pytest.raises(GallaeError, match="no longer kept"):
        project.model(first)


def test_the_best_model_of_each_stage_outlives_worse_ones():
    scores = [(30, 0.5), (100, 0.8), (101, 0.6), (102, 0.5), (103, 0.5), (104, 0.5), (105, 0.4)]
    models = [{"id": n, "labels": n, "accuracy": x, "kept": True} for n, x in scores]
    assert worth_keeping(models) == {30, 100, 103, 104, 105}


def test_other_files_and_later_formats_are_refused(project, tmp_path):
    project.query("PRAGMA user_version = 2")
    (tmp_path / "text").write_text("text,label\n" * 100)
    with closing(sqlite3.connect(tmp_path / "other")) as other:
        other.execute("CREATE TABLE a (b)")
    for name, words in [(project.path, "Upgrade"), ("text", "a copy"), ("other", "not a gallae")]:
        with pytest.raises(GallaeError, match=words):
            Project(tmp_path / name)


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("../../문의.xlsx", "문의.xlsx"),
        ("C:\\a\\b.csv", "b.csv"),
        ("a\r\n<b>.csv", "a___b_.csv"),
        ("..", "data"),
        ("nul.csv", "datanul.csv"),
        ("가" * 200 + ".csv", "가" * 60 + ".csv"),
    ],
)
def test_a_files_name_is_one_safe_name(given, kept):
    assert file_name(given) == kept


def test_format_1_opens_with_all_that_it_held(visitor, tmp_path):
    """The fixture is never remade: every later release has to open it."""
    visitor.shelf.folder.mkdir()
    shutil.copy(Path(__file__).parent / "format1.gallaeproject", visitor.shelf.folder)
    (listed,) = visitor.ask("/api/projects")["projects"]
    assert (listed["name"], listed["rows"], listed["labelled"]) == ("format1", 40, 31)
    visitor.project = listed["id"]
    state = visitor.trained()
    assert [(x["label"], x["description"], x["total"]) for x in state["classes"]] == [
        ("결제", "", 10),
        ("배송", "", 21),
        ("배송 > 지연", "늦는 택배", 11),
        ("배송 > 파손", "", 10),
    ]
    assert (state["skipped"], state["goal"], state["files"][0]["name"]) == (1, 0.8, "문의.csv")
    assert (state["model"]["id"], state["model"]["pinned"], state["model"]["labels"]) == (
        1,
        True,
        30,
    )
    assert visitor.ask("try", {"text": "상자가 깨져서 왔어요"})["predicted"] == "배송 > 파손"
    assert visitor.ask("findings")["goals"][0]["goal"] == 0.5
    assert visitor.rows(query="택배가 늦어요 0")[0]["number"] == 2
    assert "깨져서" in visitor.export("filled", tmp_path, file=1).read_text("utf-8")
    assert visitor.ask("undo", {"change": state["change"]["id"]})["state"]["skipped"] == 0
