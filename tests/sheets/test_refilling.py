"""A guess is never learnt and a person's label is never replaced, whatever the edit in between.

The workbooks in refill/ are model-written. All but two were filled by release b0f1b13, in format 1.
"""

import builtins
import csv
import io
import json
import random
from pathlib import Path

import openpyxl
import pytest

import gallae
from gallae.files.tables.writing import write_table
from gallae.sheets.authorship import PartedRecord
from gallae.sheets.columns import LabelNeed, TableReading
from gallae.sheets.reading import read_sheet
from gallae.sheets.record import Author, Choice

pytestmark = pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")
FILES = Path(__file__).parent / "refill"
FAST = ["--effort", "fast"]


def rows_of(path):
    header, *rows = openpyxl.load_workbook(path).active.iter_rows(values_only=True)
    return [dict(zip(header, row, strict=True)) for row in rows]


def save(rows, path, separator=","):
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, [*rows[0]], delimiter=separator)
        writer.writeheader()
        writer.writerows(rows)
    return path


def read(path, **flags):
    return read_sheet(path, TableReading(**flags), LabelNeed.IN_PROGRESS)


def learnt(path):
    sheet = read(path)
    return {text: label for text, label in zip(sheet.texts, sheet.labels, strict=True) if label}


@pytest.fixture(scope="module")
def typed():
    return learnt(FILES / "start.xlsx")


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    path = tmp_path_factory.mktemp("refill") / "filled.xlsx"
    gallae.fill(FILES / "start.xlsx", path, effort="fast")
    return path


@pytest.mark.parametrize(
    ("name", "labels", "guesses"),
    [
        ("class_renamed", 40, 360),
        ("columns_deleted", 40, 0),
        ("filled_deleted", 40, 360),
        ("checked_wrong", 40, 360),
        ("checked_wrong_ko", 40, 360),
        ("checked_x", 40, 360),
        ("own_columns", 60, 340),
    ],
)
def test_an_edited_sheet_of_format_1_teaches_only_peoples_labels(
    cli, typed, tmp_path, name, labels, guesses
):
    source, out = FILES / f"{name}.xlsx", tmp_path / "out.xlsx"
    result = json.loads(cli("fill", source, "-o", out, "--json", *FAST).out)
    assert (result["rows"], result["filled"]) == (labels, guesses)
    assert learnt(out) == learnt(source) and learnt(out).keys() >= typed.keys()
    for old, new in zip(rows_of(source), rows_of(out), strict=True):
        assert all(new[x] == old[x] for x in ("confidence_2", "checked_2") if x in old)
        assert new["label"] == old["label"] or (guesses and old["text"] not in typed)
        assert new["needs_review"] or old.get("checked") in (None, "O")
        assert "filled_2" not in new and "needs_review_2" not in new


@pytest.mark.parametrize("name", ["sorted_in_part", "table_sorted"])
def test_rows_of_format_1_that_were_sorted_apart_stop_the_run(cli, tmp_path, name):
    done = cli("fill", FILES / f"{name}.xlsx", "-o", tmp_path / "out.xlsx")
    assert done.status == 2 and "Undo that sort" in done.err and not [*tmp_path.iterdir()]


def test_the_record_of_format_2_keeps_its_meaning():
    """The cells are as they were first written, and are never to be made again."""
    sheet = read(FILES / "format2.csv")
    assert sheet.labels == ["billing", "delivery", None, "returns", "account", None, None]
    assert [(x.row, x.author, x.choice, x.accepted) for x in sheet.record.entries] == [
        (1, Author.PERSON, Choice.SAMPLE, False),
        (2, Author.MODEL, Choice.FILE, False),
        (3, Author.PERSON, Choice.REVIEW, False),
        (4, Author.PERSON, Choice.REVIEW, True),
        (5, Author.RULE, Choice.FILE, False),
        (6, Author.UNKNOWN, Choice.FILE, False),
    ]
    assert [tuple(draw) for draw in sheet.record.draws] == [([1, 2, 3, 4, 5], [1])]


class Editor:
    """Ordinary edits to the rows of a filled sheet, and the labels that a person has given."""

    def __init__(self, rows, typed, seed):
        self.rows, self.given, self.random = (
            [dict(row) for row in rows],
            dict(typed),
            random.Random(seed),
        )
        self.label, self.is_parted = "label", False

    def some(self, count):
        return self.random.sample(self.rows, min(count, len(self.rows)))

    def classes(self):
        return sorted({row[self.label] for row in self.rows} - {None})

    def sort(self):
        column = self.random.choice([*self.rows[0]])
        self.rows.sort(key=lambda row: str(row[column]), reverse=self.random.random() < 0.5)

    def sort_under_a_narrow_filter(self):
        shown = self.rows if self.random.random() < 0.5 else self.some(60)
        own = sorted((row["text"], row[self.label]) for row in shown)
        for row, cells in zip(shown, own, strict=True):
            row["text"], row[self.label] = cells
        self.is_parted = True

    def delete_rows(self):
        gone = set(map(id, self.some(40)))
        self.rows = [row for row in self.rows if id(row) not in gone]

    def insert_rows(self):
        for _ in range(5):
            text, label = f"a new text {self.random.random()}", self.random.choice(self.classes())
            row = dict.fromkeys(self.rows[0]) | {"text": text, self.label: label}
            self.rows.insert(self.random.randrange(len(self.rows)), row)
            self.given[text] = label

    def copy_rows(self):
        self.rows += map(dict, self.some(5))

    def rename_or_merge_a_class(self):
        old, other = self.random.sample(self.classes(), 2)
        new = self.random.choice([other, f"{old} (new)"])
        columns = [*self.rows[0]] if self.random.random() < 0.5 else [self.label]
        for row in self.rows:
            row.update({column: new for column in columns if row[column] == old})
        self.given = {text: new if x == old else x for text, x in self.given.items()}

    def correct(self):
        for text in {row["text"] for row in self.some(20)} - self.given.keys():
            alike = [row for row in self.rows if row["text"] == text]
            label = self.random.choice([x for x in self.classes() if x != alike[0][self.label]])
            for row in alike:
                row[self.label] = self.given[text] = label

    def mark_wrong(self):
        for row in self.some(10) if "checked" in self.rows[0] else ():
            row["checked"] = self.random.choice(["X", "wrong", "틀림", "아님", "no"])

    def delete_a_column(self):
        added = [x for x in self.rows[0] if x not in ("text", self.label, "record_label")]
        column = self.random.choice(added)
        self.rows = [{x: cell for x, cell in row.items() if x != column} for row in self.rows]

    def insert_a_column(self):
        self.rows = [{"번호": number} | row for number, row in enumerate(self.rows)]

    def rename_the_header(self):
        self.rows = [
            {x.replace("label", "분류") if x == "label" else x: y for x, y in row.items()}
            for row in self.rows
        ]
        self.label = "분류"


EDITS = [x for x in vars(Editor) if x not in ("some", "classes") and not x.startswith("_")]


def test_ordinary_edits_never_make_a_guess_a_label_or_a_label_a_guess(filled, typed, tmp_path):
    rows, stopped, lost, given = rows_of(filled), 0, 0, 0
    for seed in range(200):
        editor = Editor(rows, typed, seed)
        edits = editor.random.sample(EDITS, 4)
        for edit in edits:
            getattr(editor, edit)()
        try:
            sheet = read(save(editor.rows, tmp_path / "edited.csv", ",;"[seed % 2]))
        except PartedRecord:
            assert editor.is_parted, (seed, edits)
            stopped += 1
            continue
        guesses = sheet.record.by(Author.MODEL, Author.RULE)
        for row, (text, label) in enumerate(zip(sheet.texts, sheet.labels, strict=True)):
            assert label in (None, editor.given.get(text)), (seed, edits)
            # A correction to the name that its guess's class then got can't be told from the guess.
            if "rename_or_merge_a_class" not in edits or text in typed:
                assert row not in guesses or text not in editor.given, (seed, edits)
            given, lost = (
                given + (text in editor.given),
                lost + (text in editor.given and not label),
            )
    assert stopped < 30 and lost < 0.03 * given


def test_rows_sorted_apart_from_the_record_are_filled_as_if_they_were_not(filled, typed, tmp_path):
    book = openpyxl.load_workbook(filled)
    cells = list(book.active.iter_rows(min_row=2, max_col=2))
    for row, values in zip(cells, sorted([x.value for x in row] for row in cells), strict=True):
        row[0].value, row[1].value = values
    book.save(tmp_path / "sorted.xlsx")
    gallae.fill(tmp_path / "sorted.xlsx", tmp_path / "out.xlsx", effort="fast")
    assert learnt(tmp_path / "out.xlsx") == typed
    for text, label, *added in openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2:G401"]:
        guessed = text.value not in typed
        assert (bool(label.fill.fill_type), added[-1].value) == (
            guessed,
            label.value if guessed else None,
        )


def test_labels_sorted_apart_from_their_texts_stop_the_run(filled, tmp_path):
    rows = rows_of(filled)
    for moved in (["label"], ["label", "record_label"]):
        order = sorted(rows, key=lambda row: row["label"])
        edited = [
            row | {x: other[x] for x in moved} for row, other in zip(rows, order, strict=True)
        ]
        with pytest.raises(PartedRecord):
            read(save(edited, tmp_path / "a.csv"))


def test_every_guess_of_a_class_changed_alike_is_kept_but_not_learnt(filled, typed, tmp_path):
    rows = rows_of(filled)
    changed = [row for row in rows if row["filled"] and row["label"] == "billing"]
    for row in changed:
        row["label"] = "returns"
    changed[0]["checked"] = "O"
    again = gallae.fill(save(rows, tmp_path / "a.csv"), effort="fast")
    texts = {row["text"] for row in changed}
    assert {x["label"] for x in again.to_dicts() if x["text"] in texts} == {"returns"}
    again.write_csv(tmp_path / "b.csv")
    assert learnt(tmp_path / "b.csv") == typed | {changed[0]["text"]: "returns"}


def test_the_users_own_columns_are_never_written_or_read_as_marks(typed, tmp_path):
    own = {
        "Confidence": 0.5,
        "needs_review": True,
        "checked": "O",
        "filled": True,
        "filled_label": "x",
    }
    own |= {"record_label": "mine", "sample": 7, "suggested": 1}
    rows = [row | own for row in rows_of(FILES / "start.xlsx")]
    first = gallae.fill(save(rows, tmp_path / "a.csv"), effort="fast")
    second = gallae.fill(first, effort="fast")
    assert second.equals(first)
    third = gallae.sample(second, n=5)
    for name, value in own.items():
        assert third[name].to_list() == [str(value)] * 400, name
    third.write_csv(tmp_path / "b.csv")
    assert learnt(tmp_path / "b.csv") == typed and third["sample_2"].sum() == 5


def test_suggest_leaves_a_column_of_its_name_and_reuses_its_own(cli, tmp_path):
    first, second = tmp_path / "a.xlsx", tmp_path / "b.xlsx"
    cli("suggest", FILES / "own_suggested.xlsx", "--all-rows", "-o", first, "-n", 5)
    cli("suggest", first, "--all-rows", "-o", second, "-n", 3)
    before, after = rows_of(FILES / "own_suggested.xlsx"), rows_of(second)
    assert [row["suggested"] for row in after] == [row["suggested"] for row in before]
    assert sorted(filter(None, (row["suggested_2"] for row in after))) == [1, 2, 3]
    assert [*after[0]] == [*rows_of(first)[0]]
    assert {entry.choice for entry in read(second).record.entries} == {Choice.SUGGESTION}


@pytest.mark.parametrize("edit", [{"label": "new class"}, {"checked": "O"}, {"checked": "X"}])
def test_an_output_with_corrections_is_replaced_only_if_asked(cli, filled, edit, tmp_path):
    rows, out, model = rows_of(filled), tmp_path / "out.csv", tmp_path / "m.gallae"
    fill = ("fill", FILES / "start.xlsx", "-o", out, *FAST)
    save(rows, out)
    assert cli(*fill, "--model", model).status == 0
    rows[100] |= edit
    before = save(rows, out).read_bytes()
    others = [
        ("predict", model),
        ("sample",),
        ("suggest",),
        ("audit",),
        ("discover",),
        ("keywords",),
    ]
    for words in [fill, *((*verb, FILES / "start.xlsx", "-o", out) for verb in others)]:
        done = cli(*words)
        assert done.status == 2 and "--overwrite" in done.err and out.read_bytes() == before
    for _ in range(2):
        assert cli("fill", out, "-o", tmp_path / "next.csv", *FAST).status == 0
    assert cli(*fill, "--overwrite").status == 0 and out.read_bytes() != before


def test_a_users_own_labelled_table_is_not_replaced(cli, tmp_path):
    out = save(
        [{"text": f"my own text {n}", "label": "ab"[n % 2]} for n in range(9)], tmp_path / "a.csv"
    )
    assert "--overwrite" in cli("fill", FILES / "start.xlsx", "-o", out).err


@pytest.mark.parametrize("ending", ["xlsx", "csv"])
def test_fill_opens_its_input_once(filled, ending, tmp_path, monkeypatch):
    source = filled if ending == "xlsx" else save(rows_of(filled), tmp_path / "a.csv")
    opened, real = [], io.open
    for module in (io, builtins):
        monkeypatch.setattr(
            module, "open", lambda x, *a, **k: opened.append(str(x)) or real(x, *a, **k)
        )
    gallae.fill(source, tmp_path / f"out.{ending}", effort="fast", memory="8GB")
    assert opened.count(str(source)) == 1


def test_a_sample_is_drawn_from_the_blank_rows_and_recorded_round_by_round(cli, typed, tmp_path):
    first = tmp_path / "a.xlsx"
    said = json.loads(cli("sample", FILES / "start.xlsx", "-n", 30, "-o", first, "--json").out)
    rows = rows_of(first)
    drawn = [number for number, row in enumerate(rows) if row["sample"]]
    assert [number + 2 for number in drawn] == said["rows"] and len(drawn) == 30
    assert said["blank"] == 360 and not any(rows[number]["label"] for number in drawn)
    for number in drawn[:20]:
        rows[number]["label"] = "billing"
    guessed = gallae.fill(save(rows, tmp_path / "b.csv"), effort="fast")
    gallae.sample(guessed, tmp_path / "c.csv", n=15)
    sheet = read(tmp_path / "c.csv")
    one, two = sheet.record.draws
    assert (one.rows, len(one.pool), len(two.rows), len(two.pool)) == (drawn, 360, 15, 330)
    chosen = {x.row: x.label for x in sheet.record.entries if x.choice == Choice.SAMPLE}
    assert chosen == dict.fromkeys([*drawn, *two.rows]) | dict.fromkeys(drawn[:20], "billing")
    for name in ("label", "confidence", "filled_label"):
        assert not any(sheet.column(name)[row] for row in (*drawn[20:], *two.rows))
    assert len(sheet.record.by(Author.MODEL)) == 360 - 45


def test_every_blank_row_is_as_likely_to_be_drawn():
    from gallae.jobs.sampling import draw_sample
    from gallae.sheets.sheet import Sheet

    sheet = Sheet(["a"] * 25 + [""], ["x"] * 5 + [None] * 21)
    drawn = [row for seed in range(2000) for row in draw_sample(sheet, 5, seed).rows]
    assert set(drawn) == set(range(5, 25)) and all(420 < drawn.count(x) < 580 for x in set(drawn))


def test_labels_that_are_groups_are_recorded_as_such(english, tmp_path):
    gallae.discover(english.texts, 4, output=tmp_path / "a.csv")
    rows = list(csv.DictReader((tmp_path / "a.csv").open(encoding="utf-8-sig")))
    named = [row | {"label": f"class {row['group']}"} for row in rows]
    for sheet in (read(tmp_path / "a.csv", label="group"), read(save(named, tmp_path / "b.csv"))):
        assert [entry.choice for entry in sheet.record.entries] == [Choice.GROUP] * 420


@pytest.mark.parametrize("lang", ["en", "ko"])
@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_table_of_figures_replaces_its_own_kind_and_no_labelled_table(
    cli, tmp_path, ending, lang
):
    rows = [
        {"text": f"{word} number {n}", "label": word, "date": f"2024-0{1 + n % 3}-01"}
        for n in range(20)
        for word in ("parcel", "refund")
    ]
    data, model = save(rows, tmp_path / "data.csv"), tmp_path / "m.gallae"
    other = tmp_path / f"other.{ending}"
    write_table(other, ["text", "label"], [[f"my own text {n}", "ab"[n % 2]] for n in range(9)])
    before = other.read_bytes()
    verbs = [
        ("train", data, "-o", model, *FAST, "--held-out"),
        ("keywords", data, "--by", "label", "-o"),
        ("vectorize", data, "-o"),
        ("compare", model, model, data, "-o"),
        ("trend", model, data, "--time", "date", "-o"),
    ]
    for words in verbs:
        done = cli(*words, other, "--lang", lang)
        assert done.status == 2 and "--overwrite" in done.err and other.read_bytes() == before
        for _ in range(2):
            assert cli(*words, tmp_path / f"{words[0]}.{ending}", "--lang", lang).status == 0


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_lines_of_text_and_drawings_replace_no_spreadsheet(cli, tmp_path, ending):
    table, corpus = tmp_path / f"mine.{ending}", tmp_path / "corpus.txt"
    write_table(table, ["text", "label"], [["my own text", "a"]])
    corpus.write_text("dogs/NOUN bark/VERB\n" * 3, "utf-8")
    before, tagger = table.read_bytes(), tmp_path / "m.tagger"
    assert cli("tagger", "train", corpus, "-o", tagger, "--method", "hmm").status == 0
    for words in [
        ("analyze", "--say", "Dogs bark.", "--format", "conllu", "-o"),
        ("parse", "Dogs bark.", "--svg"),
        ("tagger", "tag", tagger, corpus, "-o"),
    ]:
        assert "would destroy" in cli(*words, table).err and table.read_bytes() == before
        for _ in range(2):
            assert cli(*words, tmp_path / "result.txt").status == 0


@pytest.mark.parametrize("start", [b"SCDSA004", b"\x07an unknown wrapper\x00"])
def test_an_output_that_drm_has_locked_is_not_replaced(cli, tmp_path, start):
    out, locked = tmp_path / "out.xlsx", start + bytes(range(256))
    out.write_bytes(locked)
    fill = ("fill", FILES / "start.xlsx", "-o", out, *FAST)
    assert "DRM has locked" in cli(*fill).err and out.read_bytes() == locked
    assert cli(*fill, "--overwrite").status == 0 and out.read_bytes() != locked
