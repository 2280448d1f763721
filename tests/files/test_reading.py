import csv
import gzip
import io
import json
import random
from pathlib import Path

import polars as pl
import pytest

from gallae import GallaeError, read_documents
from gallae.files import decoding
from gallae.files.formats import parquet
from gallae.sheets.columns import LabelNeed, TableReading
from gallae.sheets.reading import stream_sheets

INPUTS = Path(__file__).parent / "inputs"
EXPECTED = json.loads((INPUTS / "expected.json").read_text(encoding="utf-8"))
ROWS = [
    ("택배가 아직 안 와요", "배송"),
    ("두 번 결제됐어요", "결제"),
    ("상자가 젖어 왔어요", "배송"),
]
RECORDS = [{"내용": text, "분류": label} for text, label in ROWS]


def table(separator=",", end="\n", header=("내용", "분류")):
    return "".join(separator.join(row) + end for row in [header, *ROWS] if row)


def pairs(*sources, **options):
    documents = read_documents(*sources, **options)
    return list(zip(documents.texts, documents.labels, strict=True))


@pytest.mark.parametrize("name", EXPECTED)
def test_files_as_people_save_them(name):
    case = EXPECTED[name]
    if "rows" in case:
        assert pairs(INPUTS / name, **case.get("columns", {})) == list(map(tuple, case["rows"]))
        return
    with pytest.raises(GallaeError) as caught:
        read_documents(INPUTS / name, **case.get("columns", {}))
    message = str(caught.value).removeprefix(str(INPUTS / name))
    assert all(word in message for word in case["error_mentions"])


SPELLINGS = {
    "crlf.csv": table(end="\r\n"),
    "cr.csv": table(end="\r"),
    "doubled_cr.tsv": table("\t", "\r\r\n"),
    "tabs.csv": table("\t"),
    "commas.tsv": table(),
    "commas.txt": table(),
    "tabs.xls": table("\t"),
    "pipes.CSV": table("|"),
    "spaced.csv": table(", "),
    "trailing.csv": table(end=",\n"),
    "trailing_below_the_header.csv": "내용,분류\n" + table(end=",\n", header=()),
    "sep_line.csv": "sep=;\n" + table(";"),
    "details.csv": "Title,March\nExported,2024-03-01\n\n" + table(),
    "title.tsv": "문의\n\n" + table("\t"),
    "own_names.csv": table(header=("가나", "다라")),
    "headerless.csv": table(header=()),
    "headerless.txt": table("\t", header=()),
    "repeated_header.csv": table() + "\ufeff내용,분류\n",
    "marked_twice.csv": "\ufeff\ufeff" + table(),
    "utf16be.csv": table().encode("utf-16-be"),
    "cp949.csv.gz": gzip.compress(table().encode("cp949")),
    "list.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "lines.json": "\n".join(map(json.dumps, RECORDS)),
    "by_column.json": json.dumps({key: [row[key] for row in RECORDS] for key in RECORDS[0]}),
    "by_index.json": json.dumps({k: dict(enumerate(r[k] for r in RECORDS)) for k in RECORDS[0]}),
    "split.json": json.dumps({"columns": ["내용", "분류"], "data": ROWS}),
    "labels_last.train": "".join(f"{text} __label__{label}\n" for text, label in ROWS),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_the_same_rows_however_saved(saved, name):
    assert pairs(saved(name, SPELLINGS[name])) == ROWS


FAULTS = {
    "short.csv": ("text,label\nfine,a\nbroken\nline,b\n", "line 3 .* 1 cell "),
    "after_multiline.csv": ('text,label\n"a\nb",x\nlate, again,y\nok,x\n', "line 4 "),
    "blank_label.csv": ("text,label\nfine,a\nlate, again,\nok,b\n", "line 3 "),
    "open_quote.csv": ('text,label\nfine,a\n"never closed,b\nmore,a\n', "line 3: .*quote"),
    "ragged.tsv": ("text\tlabel\nfine\ta\nx\ty\tz\nok\tb\n", "line 3 "),
    "header.csv": ("text,label\n", "empty below its header"),
    "blank.csv": ("\n , \n", "is empty"),
    "bad.jsonl": ('{"text": "a"}\n\n{"text": \n', "line 3 is not valid JSON"),
    "deep.jsonl": ('{"text": ' + "[" * 100_000, "limit of 64 levels"),
    "digits.jsonl": ('{"text": ' + "1" * 5000 + "}", "too many digits"),
    "numbers.json": ("[1, 2]", "item 1 is not an object"),
    "cut.csv.gz": (gzip.compress(table().encode())[:-12], "cut short"),
    "cut.xlsx": ((INPUTS / "numeric_labels.xlsx").read_bytes()[:900], "as a workbook"),
    "locked.xlsx": (b"\xd0\xcf\x11\xe0" + bytes(600), "password"),
    "page.xls": ("<html><table></table></html>", "web page"),
    "cut.parquet": (b"PAR1\x15\x04", "truncated Parquet"),
    "report.pdf": ("%PDF-1.4", "damaged"),
    "slides.pptx": ("PK", "doesn't read"),
    "padded.csv": ("text,label" + "," * 9000 + "\n" + "a,b\n" * 2000, "has 2 cells"),
    "rows.txt.gz": (gzip.compress(b"a\n" + b"\n" * 3_000_000), "expands past the limit"),
    "lists.json.gz": (gzip.compress(b"[" + b"[]," * 3_000_000), "expands past the limit"),
    "wide.csv": ("text" + "," * 20_000 + "\n", "limit of 16,384 columns"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_names_the_file_and_the_cause(saved, name):
    content, message = FAULTS[name]
    with pytest.raises(GallaeError, match=f"{name}.*{message}"):
        read_documents(saved(name, content))


@pytest.mark.parametrize(
    "cells", [pl.repeat(None, 50_000_000, dtype=pl.Int8), pl.repeat("a" * 100_000, 5000)]
)
def test_parquet_that_expands_past_the_limit_is_refused(tmp_path, cells):
    pl.select(text=cells).write_parquet(tmp_path / "a.parquet")
    with pytest.raises(GallaeError, match=r"a\.parquet can't be read: it expands past"):
        read_documents(tmp_path / "a.parquet")


def test_wrong_arguments_are_named(saved):
    path = saved("a.csv", table(), "cp949")
    for options, message in [
        ({"encoding": "utf-8"}, "line 1: this is not utf-8"),
        ({"encoding": "base64"}, "no text encoding"),
        ({"separator": "::"}, "one character"),
        ({"text": 3}, "column's name"),
        ({"text": "내용", "label": "내용"}, "both"),
    ]:
        with pytest.raises(GallaeError, match=message):
            read_documents(path, **options)
    for source, message in [(None, "path"), ([], "No file"), (f"{path}x", "does not exist")]:
        with pytest.raises(GallaeError, match=message):
            read_documents(source)


def test_overrides(saved):
    assert pairs(saved("a.txt", table("^")), separator="^") == ROWS
    assert pairs(saved("b.dat", table("\t")), separator="\\t") == ROWS
    path = saved("c.csv", "text,label\n똠양꿍,a\n", "cp949")
    assert pairs(path, encoding="euc-kr") == [("똠양꿍", "a")]


@pytest.mark.parametrize("encoding", ["utf-8", "cp949"])
def test_hangul_after_megabytes_of_ascii(saved, encoding):
    text = "text,label\n" + ("late again " * 100 + ",a\n") * 2000 + "배송이 늦어요,b\n"
    assert pairs(saved("late.csv", text, encoding))[-1] == ("배송이 늦어요", "b")


def test_a_line_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_LINE", 1000)
    monkeypatch.setattr(decoding, "_CHUNK", 100)
    with pytest.raises(GallaeError, match="limit of 1,000 characters"):
        read_documents(saved("long.txt", "a" * 5000))


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_whatever_the_csv_module_writes_reads_back(saved, separator, monkeypatch):
    monkeypatch.setattr(decoding, "_CHUNK", 64)
    chance = random.Random(1)
    for _ in range(60):
        rows = [
            ("x" + "".join(chance.choices('a가 ,;"\n\r\u2028\0\x0c', k=chance.randrange(9))), label)
            for label in "abab"
        ]
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=separator).writerows([("text", "label"), *rows])
        assert pairs(saved("random.csv", buffer.getvalue()), encoding="utf-8") == rows


def test_stray_quotes_never_fuse_the_lines_of_an_even_tsv(saved):
    chance = random.Random(2)
    texts = [chance.choice(['"a', 'a"', '"a" b "c"', '"', 'a ""b', "a,b"]) for _ in range(3000)]
    texts.append('"' + "long " * 40_000)
    for line in ("{}\tx\n", "{}\tx\n\n"):
        path = saved("a.tsv", "text\tlabel\n" + "".join(map(line.format, texts)))
        assert read_documents(path).texts == texts
    path = saved("b.tsv", "label\ttext\n" + "".join(f"x\t{text}\n\n" for text in texts))
    assert read_documents(path).texts == texts


def test_a_tsv_whose_first_multiline_cell_comes_late(saved):
    path = saved("a.tsv", "label\ttext\n" + "a\tplain\n" * 1500 + 'b\t"one\n\ntwo"\na\tlast\n')
    documents = read_documents(path)
    assert documents.texts[-2:] == ["one\n\ntwo", "last"]
    assert documents.rows[-2:] == [1502, 1503]


def test_plain_lines_keep_every_line(saved, stdin):
    lines = ["question, why is it late", "", '"quoted', "review"]
    documents = read_documents(saved("new.txt", "\n".join(lines)))
    assert (documents.texts, documents.labels) == (lines, [None] * 4)
    stdin("review\nlate, again\n")
    assert read_documents("-").texts == ["review", "late, again"]


@pytest.mark.parametrize("name", ["crlf.csv", "tabs.csv", "lines.json", "list.json"])
def test_tables_on_standard_input(stdin, name):
    stdin(SPELLINGS[name])
    assert pairs("-") == ROWS


def test_one_column_keeps_commas_and_empty_texts(saved):
    path = saved("new.csv", 'text\nlate, again\n\n"a\nb"\nlate, too\n""\n\n')
    assert read_documents(path).texts == ["late, again", "", "a\nb", "late, too", ""]
    assert read_documents(saved("bare.csv", "늦어요\n빨라요\n")).texts == ["늦어요", "빨라요"]


def test_a_folder_has_a_subfolder_for_each_label(saved, tmp_path):
    saved("mail/배송/1.txt", "택배가 아직 안 와요\r\n", "cp949")
    saved("mail/결제/old/2.txt", "두 번 결제됐어요")
    for clutter in ("mail/README.txt", "mail/배송/.DS_Store", "mail/배송/photo.png"):
        saved(clutter, b"\x89")
    documents = read_documents(tmp_path / "mail")
    assert list(zip(documents.texts, documents.labels, strict=True)) == [ROWS[1], ROWS[0]]
    assert Path(documents.files[1]) == tmp_path / "mail/배송/1.txt"
    assert "passed over 2 files" in documents.notes[0]


def test_several_files_of_different_formats_are_one(saved, tmp_path):
    first = saved("part[1].csv", table())
    second = tmp_path / "part[2].parquet"
    pl.DataFrame({"label": [1, None], "text": ["a", None]}).write_parquet(second)
    for source in ([first, second], tmp_path / "part*"):
        documents = read_documents(source)
        assert documents.labels == ["배송", "결제", "배송", "1", None]
        assert documents.rows == [2, 3, 4, 1, 2]
        assert documents.files == [str(first)] * 3 + [str(second)] * 2


def test_streaming_yields_rows_before_it_reads_the_rest(saved):
    path = saved("big.csv", "text,label\n" + "late again,a\n" * 5000 + "one,too,many\n")
    batches = stream_sheets(path, TableReading(), LabelNeed.IF_ANY, 2000)
    assert [next(batches).rows[-1], next(batches).rows[-1]] == [2001, 4001]
    with pytest.raises(GallaeError, match="line 5002"):
        next(batches)


@pytest.mark.parametrize("share", [0, 0.75])
def test_a_damaged_page_of_parquet_loses_no_rows_silently(tmp_path, share):
    path = tmp_path / "a.parquet"
    frame = pl.select(text=pl.int_range(100_000).cast(pl.String) + " is late")
    frame.write_parquet(path, row_group_size=10_000, compression="zstd")
    data = bytearray(path.read_bytes())
    start = 4 + int(share * len(data))
    data[start : start + 8000] = b"\xff" * 8000
    path.write_bytes(data)
    with pytest.raises(GallaeError, match="damaged or truncated Parquet"):
        read_documents(path, labelled=False)


def test_parquet_with_a_wrong_byte_in_its_rows_is_read_whole_or_refused():
    stream, outcomes = io.BytesIO(), set()
    frame = pl.select(text=pl.int_range(300).cast(pl.String) + " late", label=pl.lit("a"))
    frame.write_parquet(stream, row_group_size=100)
    whole = stream.getvalue()
    for place in range(len(whole) - 8 - int.from_bytes(whole[-8:-4], "little")):
        data = whole[:place] + b"\2" + whole[place + 1 :]
        try:
            outcomes.add(sum(map(len, parquet._frames("a", data, len(data), 120))))
        except GallaeError:
            outcomes.add("refused")
    assert outcomes == {300, "refused"}


def test_mangled_files_are_read_or_refused_with_a_message(saved):
    chance, outcomes = random.Random(3), set()
    samples = sorted(path for path in INPUTS.iterdir() if path.name in EXPECTED)
    for path in samples * 25:
        data = bytearray(path.read_bytes())
        for _ in range(chance.randint(1, 3)):
            place = chance.randint(0, len(data))
            data[place : place + chance.randrange(4)] = chance.choice(
                [b"", *map(str.encode, '",\t\n\r\0{')]
            )
        try:
            documents = read_documents(saved(path.name, bytes(data)))
            assert len(documents.texts) == len(documents.labels) == len(documents.rows)
            outcomes.add("read")
        except GallaeError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


@pytest.mark.corpus
@pytest.mark.parametrize("name", ["nsmc", "20ng"])
def test_each_line_of_a_corpus_is_a_row(corpora, name):
    path = corpora / name / "train.tsv"
    assert len(read_documents(path)) == path.read_bytes().count(b"\n") - 1
