import pytest

from gallae import GallaeError
from gallae.files.tables.label_map import read_label_map
from gallae.files.tables.writing import write_table

EXPECTED = {"배송 지연": "배송", "spam": "feedback"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.csv", "배송 지연,배송\nspam,feedback\n"),
        ("m.csv", "spam,feedback\n배송 지연,배송\n"),
        ("m.csv", "Old label;New label\r\n배송 지연; 배송\r\n\r\nspam;feedback\r\n"),
        ("m.csv", "new,old\n배송,배송 지연\nfeedback,spam\n"),
        ("m.csv", "Mapping\n\n배송 지연,배송\nspam,feedback\nspam,feedback\n배송,배송\nok,\n"),
        ("m.csv", ",old,note,new\n0,배송 지연,x,배송\n1,spam,,feedback\n"),
        ("m.tsv", "기존 분류\t새 분류\n배송 지연\t배송\nspam\tfeedback\n"),
        ("m.txt", "배송 지연,배송\nspam,feedback"),
        ("m.json", '{"배송 지연": "배송", "spam": "feedback", "ok": null}'),
        ("m.json", '[{"to": "배송", "from": "배송 지연"}, {"to": "feedback", "from": "spam"}]'),
        ("m.jsonl", '{"a": "배송 지연", "b": "배송"}\n{"a": "spam", "b": "feedback"}\n'),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp949"])
def test_layouts(tmp_path, name, content, encoding):
    (tmp_path / name).write_bytes(content.encode(encoding))
    assert read_label_map(tmp_path / name) == EXPECTED


def test_a_workbook_with_numbers_and_no_header(tmp_path):
    write_table(tmp_path / "m.xlsx", ["spam", "feedback"], [[1, "bad"], [2.0, "bad"]])
    assert read_label_map(tmp_path / "m.xlsx") == {"spam": "feedback", "1": "bad", "2": "bad"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.csv", "a,b\nc,d\na,e\n", r"'a' to 'b' \(row 1\) and to 'e' \(row 3\)"),
        ("m.json", '{"a": "b", "a": "c"}', "Keep one"),
        ("m.csv", "old,new\na,b\nb,c\n", r"'b' on to 'c' \(row 3\)"),
        ("m.csv", "a,b\nb,a\n", "final name"),
        ("m.csv", "a,b\n,c\n", "row 2: 'c' has no old label"),
        ("m.csv", "a,b\nc,d,e\n", "row 2 .* a cell too many"),
        ("m.csv", "old,new\nc,d,e\n", "row 2 .* a cell too many"),
        ("m.csv", "old,new\n", "no pair"),
        ("m.txt", "a\nb\n", "no pair"),
        ("m.json", '{"a": ', "m.json"),
    ],
)
def test_mistakes(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(GallaeError, match=message):
        read_label_map(tmp_path / name)
