import openpyxl
import pytest
import xlwt
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font

from gallae import GallaeError, read_documents

DATA = [["내용", "분류"], ["늦어요", 1], ["NA", 2.0], [1234, "007"]]


def test_the_sheet_of_data_is_found_and_named(workbook):
    path = workbook(표지=[["3월 보고"]], 문의=[[], *DATA], 빈칸=[], 지난달=DATA[:2])
    documents = read_documents(path)
    assert (documents.texts, documents.labels) == (["늦어요", "NA", "1234"], ["1", "2", "007"])
    assert documents.rows == [3, 4, 5]
    assert "read the sheet '문의', not 표지, 지난달" in documents.notes[0]
    assert len(read_documents(path, sheet="지난달")) == len(read_documents(path, sheet="4")) == 1
    with pytest.raises(GallaeError, match="Its sheets are 표지, 문의"):
        read_documents(path, sheet="없음")


def test_hidden_sheets_and_charts_are_passed_over(workbook):
    path = workbook(old=DATA[:2], new=DATA)
    book = openpyxl.load_workbook(path)
    book["old"].sheet_state = "hidden"
    chart = BarChart()
    chart.add_data(Reference(book["new"], 2, 2, 2, 3))
    book.create_chartsheet("chart").add_chart(chart)
    book.save(path)
    assert len(read_documents(path)) == 3


def test_xls(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("문의")
    for i, row in enumerate(DATA):
        for j, value in enumerate(row):
            sheet.write(i + 1, j + 1, value)
    book.save(tmp_path / "old.xls")
    documents = read_documents(tmp_path / "old.xls")
    assert (documents.labels, documents.rows) == (["1", "2", "007"], [3, 4, 5])


def test_a_truncated_xls_is_refused(saved, tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row in range(200):
        sheet.write(row, 0, f"text {row}")
    book.save(tmp_path / "whole.xls")
    data = (tmp_path / "whole.xls").read_bytes()
    for length in range(9, len(data) - 1024, 211):
        with pytest.raises(GallaeError, match="damaged"):
            read_documents(saved("cut.xls", data[:length]))


def test_a_far_cell_is_refused_only_if_it_has_a_value(workbook):
    path = workbook(data=DATA)
    book = openpyxl.load_workbook(path)
    book["data"]["XFD1000000"].font = Font(bold=True)
    book.save(path)
    assert len(read_documents(path)) == 3
    book["data"]["XFD1000000"] = "stray"
    book.save(path)
    with pytest.raises(GallaeError, match="stray cell"):
        read_documents(path)
