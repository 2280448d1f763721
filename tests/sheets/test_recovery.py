import pytest

from gallae import GallaeWarning, read_documents
from gallae.files.tables.writing import write_table
from gallae.sheets.columns import LabelNeed, TableReading
from gallae.sheets.reading import read_sheet, stream_sheets


@pytest.fixture
def table(tmp_path):
    def write(*lines):
        (tmp_path / "rows.csv").write_text("\n".join(lines), "utf-8")
        return tmp_path / "rows.csv"

    return write


def test_a_guess_is_a_label_only_once_it_is_corrected_or_checked(table):
    path = table(
        "text,팀,needs_review,checked,filled,filled_팀",
        "typed by a person,a,,,,",
        "left as it was,a,false,,TRUE,a",
        "corrected,b,true,,TRUE,a",
        "checked,a,true,o,true,a",
        "not checked,a,true,FALSE,true,a",
        "its mark cleared,b,true,,,b",
        "emptied,,true,,true,b",
    )
    assert read_documents(path).labels == ["a", None, "b", "a", None, None, None]


def test_without_the_record_of_guesses_only_checked_rows_count(table):
    path = table("text,label,needs_review,checked,filled", "one,a,,,", "two,b,,,1", "six,b,,v,1")
    with pytest.warns(GallaeWarning, match="row 3.*neither learnt nor replaced"):
        found = read_documents(path)
    assert found.labels == ["a", None, "b"]


def test_a_users_own_column_named_filled_means_nothing(table):
    assert read_documents(table("text,label,filled", "one,a,yes", "two,b,no")).labels == ["a", "b"]


def test_a_correction_confirms_the_levels_above_it(table):
    path = table(
        "text,top,leaf,filled,filled_top,filled_leaf",
        *["known,배송,지연,,,", "known,결제,오류,,,", "known,배송,기타,,,", "known,결제,기타,,,"],
        "unchanged,배송,지연,true,배송,지연",
        "top corrected,결제,지연,true,배송,지연",
        "leaf corrected,배송,기타,true,배송,지연",
        "leaf of another parent,배송,오류,true,배송,지연",
        "a new leaf,배송,분실,true,배송,지연",
        "top typed at first,결제,오류,true,,오류",
    )
    levels = read_sheet(path, TableReading(level=["top", "leaf"]), LabelNeed.REQUIRED).levels
    assert list(zip(*levels.values(), strict=True))[4:] == [
        (None, None),
        ("결제", None),
        ("배송", "기타"),
        ("결제", "오류"),
        ("배송", "분실"),
        ("결제", None),
    ]


def test_a_correction_of_one_flag_confirms_the_row(table):
    path = table("text,a,b,filled,filled_a,filled_b", "one,1,0,true,1,0", "two,0,1,true,1,1")
    assert read_documents(path, label=["a", "b"]).labels == [None, ["b"]]


@pytest.mark.parametrize("foot", ["합계,2,2", ",합 계,", "Total,,2", "총계,총계,2건", ",총 2건,"])
def test_a_total_at_the_foot_is_neither_text_nor_label(table, foot):
    found = read_documents(
        table("번호,내용,분류", "1,합계가 안 맞아요,결제", "2,언제 와요,배송", foot)
    )
    assert found.texts == ["합계가 안 맞아요", "언제 와요", ""]
    assert found.labels == ["결제", "배송", None]


@pytest.mark.parametrize("batch_rows", range(1, 9))
def test_the_foot_is_the_same_rows_wherever_batches_end(table, batch_rows):
    path = table("text,count", *["sum,1"] * 5, "", "total,5", "where is it,1")
    sheets = stream_sheets(path, TableReading(text=["text"]), LabelNeed.NONE, batch_rows)
    assert [x for sheet in sheets for x in sheet.texts] == [*["sum"] * 4, "", "", "where is it"]


def test_a_class_named_total_is_no_total(table):
    assert read_documents(table("label,text", "a,one", "total,what do I owe")).labels[1] == "total"


def test_a_workbooks_subtotals_are_no_texts_either(tmp_path):
    rows = [["sum", 1], ["소계가 안 맞아요", 2], ["소 계", 3], *[["언제 와요", 4]] * 4]
    write_table(tmp_path / "a.xlsx", ["내용", "건수"], rows)
    found = read_documents(tmp_path / "a.xlsx", text="내용", labelled=False)
    assert found.texts[:4] == ["sum", "소계가 안 맞아요", "", "언제 와요"]
