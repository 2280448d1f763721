import io
import json
from html.parser import HTMLParser

import pytest

TEXTS = ["내일 서울에 간다.", "", "It costs $5. <script>alert(1)</script> \x1b[2J\x9b"]


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "texts.jsonl"
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in TEXTS), encoding="utf-8")
    return path


def test_the_table_shows_tokens_and_entities_but_no_controls(cli, data):
    run = cli("analyze", data)
    assert run.status == 0
    assert "가다" in run.out and "$5 (MONEY)" in run.out and "Text 2 is empty" in run.out
    assert "\x1b" not in run.out and "\x9b" not in run.out


def test_json_lines_hold_every_row(cli, data, tmp_path):
    run = cli("analyze", data, "--json")
    documents = [json.loads(line) for line in run.out.splitlines()]
    assert [document["text"] for document in documents] == TEXTS
    assert documents[0]["entities"][0] == {
        "text": "내일",
        "start": 0,
        "end": 2,
        "label": "DATE",
        "source": "builtin",
    }
    assert "\x9b" not in run.out
    assert cli("analyze", data, "-o", tmp_path / "out.jsonl").out == ""
    assert (tmp_path / "out.jsonl").read_text(encoding="utf-8") == run.out


def test_conllu_rebuilds_the_sentence(cli):
    lines = cli("analyze", "--say", TEXTS[0], "--format", "conllu").out.splitlines()
    rows = [line.split("\t") for line in lines if line and not line.startswith("#")]
    assert {len(row) for row in rows} == {10}
    assert [row[0] for row in rows] == ["1", "2", "3", "4-5", "4", "5", "6"]
    surface = [row for row in rows if row[0] not in ("4", "5")]
    rebuilt = "".join(row[1] + ("" if "SpaceAfter=No" in row[9] else " ") for row in surface)
    assert rebuilt.strip() == TEXTS[0]
    assert rows[4][1:5] == ["가", "가다", "VERB", "VV"]
    assert "NER=B-DATE" in rows[0][9]


def test_the_page_marks_entities_and_keeps_text_as_text(cli, data, tmp_path):
    class Page(HTMLParser):
        def __init__(self):
            super().__init__()
            self.tags, self.text = [], ""

        def handle_starttag(self, tag, attrs):
            self.tags.append((tag, dict(attrs).get("data-label")))

        def handle_data(self, data):
            self.text += data

    rules = tmp_path / "rules.toml"
    rules.write_text("[lists]\n'\"><img>' = ['costs']", encoding="utf-8")
    assert cli("analyze", data, "--rules", rules, "-o", tmp_path / "out.html").status == 0
    page = Page()
    page.feed((tmp_path / "out.html").read_text(encoding="utf-8"))
    assert {("mark", "MONEY"), ("mark", '"><img>')} <= set(page.tags)
    assert not {"script", "img"} & {tag for tag, _ in page.tags}
    assert "It costs $5. <script>alert(1)</script>" in page.text


def test_standard_input(cli, monkeypatch):
    stream = io.BufferedReader(io.BytesIO(b"Hello there.\nGood bye.\n"))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(stream))
    lines = cli("analyze", "-", "--json").out.splitlines()
    assert [json.loads(line)["text"] for line in lines] == ["Hello there.", "Good bye."]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "--say"),
        (["DATA", "--say", "a"], "one of"),
        (["DATA", "-o", "DATA"], "replace the input"),
        (["--say", "a", "-o", "out.docx"], "names no format"),
        (["--say", "a", "--json", "--format", "html"], "disagree"),
        (["missing.csv", "--format", "html"], "missing.csv"),
        (["--say", "a", "--user-words", "missing.txt"], "missing.txt"),
    ],
)
def test_a_mistake_gives_one_message(cli, data, words, message):
    run = cli("analyze", *(data if word == "DATA" else word for word in words))
    assert (run.status, run.out) == (2, "")
    assert message in run.err
