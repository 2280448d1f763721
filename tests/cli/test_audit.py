import json
from collections import Counter
from pathlib import Path

import openpyxl
import pytest

from gallae import read_documents
from gallae.files.tables.writing import write_table

WRONG = "I forgot my password and cannot log in to my account"


@pytest.fixture
def rows(examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docs = read_documents(examples / "support_en.csv")
    pairs = [x for x in zip(docs.texts, docs.labels, strict=True) if x[1] in ("billing", "account")]
    return [*pairs, (WRONG, "billing"), ("=1+1 was on my invoice", "billing"), ("Hello", None)]


def test_the_corrected_sheet_trains_as_it_is(cli, rows):
    write_table("d.xlsx", ["id", "message", "topic"], [(i, *x) for i, x in enumerate(rows)])
    result = json.loads(cli("audit", "d.xlsx", "-o", "a.xlsx", "--json").out)
    assert (result["suspects"][0]["row"], result["suspects"][0]["text"]) == (len(rows) - 1, WRONG)
    book = openpyxl.load_workbook("a.xlsx")
    header, *body = book.active.values
    assert header[:4] == ("row", "message", "topic", "finding")
    assert sorted((x[0] - 2, x[-1], x[1], x[2]) for x in body) == [
        (i, i, *row) for i, row in enumerate(rows)
    ]
    assert body[0][1:5] == (WRONG, "billing", "likely wrong label", "account")
    book.active["C2"], book.active[f"C{len(body) + 1}"] = "account", None
    book.save("a.xlsx")
    trained = json.loads(cli("train", "a.xlsx", "--effort", "fast", "--json").out)
    assert (trained["labels"], trained["skipped"]) == (["account", "billing"], {"no label": 2})
    assert cli("audit", "a.xlsx", "-o", "b.csv").status == 0
    assert read_documents("b.csv").columns == list(header)


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        (["what they said", "went to", "x"], []),
        (["body", "team", "label"], ["--label", "team"]),
        (["summary", "label", "text"], ["--text", "summary"]),
        (["row", "finding", "doubt"], ["--text", "row", "--label", "finding"]),
    ],
)
@pytest.mark.parametrize("sheet", ["a.csv", "a.jsonl"])
def test_the_sheet_needs_no_flags_where_the_source_did(cli, rows, header, flags, sheet):
    write_table("d.csv", header, [(*row, i) for i, row in enumerate(rows)])
    assert cli("audit", "d.csv", "-o", sheet, "--folds", "2", *flags).status == 0
    docs = read_documents(sheet)
    assert Counter(zip(docs.texts, docs.labels, strict=True)) == Counter(rows)
    assert len(docs.columns) == 8


def test_several_files_text_columns_and_a_label_map(cli, rows):
    for name, part in (("1.csv", rows[:50]), ("2.csv", rows[50:])):
        write_table(name, ["title", "text", "label"], [("Re", *row) for row in part])
    Path("map.csv").write_text("billing,money\n")
    flags = "--text", "title", "--text", "text", "--label-map", "map.csv"
    assert "2.csv row" in cli("audit", "1.csv", "2.csv", "-o", "a.csv", *flags).out
    docs = read_documents("a.csv")
    assert (docs.texts[0], docs.labels[0]) == (f"Re\n{WRONG}", "money")
    assert (docs.column("file")[0], docs.column("row")[0]) == ("2.csv", str(len(rows) - 51))


def test_several_labels_a_row(cli, rows):
    marked = [(x, int(y == "billing"), int("card" in x)) for x, y in rows]
    write_table("d.csv", ["text", "money", "card"], marked)
    assert cli("audit", "d.csv", "--label", "money", "--label", "card", "-o", "a.csv").status == 0
    docs = read_documents("a.csv")
    assert dict(zip(docs.texts, docs.labels, strict=True)) == {
        text: ["money"] * money + ["card"] * card for text, money, card in marked
    }
    assert docs.column("suggestion")[docs.texts.index(WRONG)] == "|"


def test_the_input_is_not_replaced(cli, rows):
    write_table("d.csv", ["text", "label"], rows)
    done = cli("audit", "d.csv", "-o", "d.csv")
    assert (done.status, "replace the input" in done.err) == (2, True)
