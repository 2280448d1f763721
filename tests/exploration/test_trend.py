"""``gallae.trend``, its command, its workbook and its page."""

import json
from datetime import date
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

import gallae
from gallae.files.tables.writing import write_table

pytestmark = pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")

RISING = "배송"


@pytest.fixture(scope="module")
def model(korean):
    hostile = {"계정": "=1+1<img src=x>"}
    return gallae.train(korean.texts[:240], korean.labels[:240], label_map=hostile)


@pytest.fixture(scope="module")
def months(korean):
    """The same new rows in January and February, and in March with many more of one class."""
    texts = korean.texts[240:]
    more = [x for x, label in zip(texts, korean.labels[240:], strict=True) if label == RISING] * 5
    dates = np.repeat([date(2024, n, 15) for n in (1, 2, 3)], [180, 180, 180 + len(more)])
    return texts * 3 + more, dates.tolist()


def test_a_rise_is_measured_and_named(model, months, korean, tmp_path):
    found = gallae.trend(model, months[0], time=months[1])
    march = next(x for x in found if (x["period"], x["label"]) == ("2024-03", RISING))
    true = 6 * korean.labels[240:].count(RISING) / march["rows"]
    assert march["low"] < true < march["high"]
    assert abs(march["share"] - true) < abs(march["predicted"] / march["rows"] - true)
    assert (found.changes[0]["label"], found.changes[0]["direction"]) == (RISING, "rose")
    assert {change["period"] for change in found.changes} == {"2024-03"}
    model.save(tmp_path / "m.gallae")
    frame = pl.DataFrame({"text": months[0], "day": months[1]})
    assert gallae.trend(tmp_path / "m.gallae", frame, time="day") == found


def test_texts_of_another_kind_are_called_drifted(model, korean, english):
    texts = korean.texts[240:] + korean.texts[240:340] + english.texts[:80]
    with pytest.warns(gallae.GallaeWarning, match="2024-02 have drifted"):
        found = gallae.trend(model, texts, ["2024-01"] * 180 + ["2024-02"] * 180)
    assert found.drifted == ["2024-02"]
    usual, drifted = np.subtract(found.grid("high"), found.grid("low")).mean(axis=1)
    assert drifted > 1.5 * usual


def test_rows_that_are_left_out_are_named(model):
    with pytest.warns(gallae.GallaeWarning) as caught:
        found = gallae.trend(
            model, ["환불해 주세요", "", "택배 언제 와요"], ["2024-01-02", "2024-01-02", None]
        )
    assert [str(each.message) for each in caught] == [
        "Skipped 1 with no text: 1.",
        "Skipped 1 with no date: 2.",
    ]
    assert sum(row["count"] for row in found) == 1


@pytest.mark.parametrize("name", ["threshold", "several", "named_neighbors"])
def test_models_of_format_1_work(name, english):
    old = gallae.load(Path(__file__).parents[1] / "model" / "format1" / f"{name}.gallae")
    found = gallae.trend(old, english.texts, ["2024-01", "2024-02"] * 210)
    assert len(found) == 2 * len(old.labels)
    assert all(0 <= row["low"] <= row["share"] <= row["high"] <= 1 for row in found)


def test_several_labels_a_row_are_counted_apart(english):
    labels = [
        [label, "long"] if len(text) > 50 else [label]
        for text, label in zip(english.texts, english.labels, strict=True)
    ]
    model = gallae.train(english.texts[:300], labels[:300], effort="fast")
    long = next(
        x
        for x in gallae.trend(model, english.texts[300:], ["2024-01"] * 120)
        if x["label"] == "long"
    )
    assert long["low"] < np.mean(["long" in row for row in labels[300:]]) < long["high"]


def test_a_level_takes_the_place_of_the_leaves(examples):
    sheet = examples / "tickets_ko.xlsx"
    model = gallae.train(sheet, level=["대분류", "소분류"], effort="fast")
    found = gallae.trend(model, sheet, time="접수일", level="대분류")
    assert set(found.labels) == {label.split(" > ")[0] for label in model.labels}
    assert sum(row["count"] for row in found) == 420


def test_the_command_writes_a_workbook_with_charts(cli, model, months, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("m.gallae")
    write_table("d.csv", ["내용", "접수일"], zip(*months, strict=True))
    assert "--time" in cli("trend", "m.gallae", "d.csv").err
    done = cli(
        "trend", "m.gallae", "d.csv", "--time", "접수일", "-o", "t.xlsx", "--json", "--lang", "en"
    )
    rows, book = json.loads(done.out)["rows"], openpyxl.load_workbook("t.xlsx")
    header, *cells = book["Figures"].values
    assert [dict(zip(header, row, strict=True)) for row in cells] == [
        pytest.approx(x) for x in rows
    ]
    assert [len(book[name]._charts[0].series) for name in ("Shares", "Counts")] == [6, 6]
    chart = book["Shares"]._charts[0]
    first = book["Shares"][chart.series[0].val.numRef.f.split("!")[1].replace("$", "")]
    name = book["Shares"][chart.series[0].tx.strRef.f.split("!")[1].replace("$", "")].value
    shares = [row["share"] for row in rows if row["label"] == name]
    assert [cell.value for (cell,) in first] == pytest.approx(shares)
    assert (chart.anchor._from.row, chart.anchor._from.col) == (0, 0)
    assert {cell.data_type for sheet in book for row in sheet for cell in row} <= {"s", "n"}
    assert f"{RISING} rose from" in book["Findings"]["A2"].value
    assert "늘었습니다" in cli("trend", "m.gallae", "d.csv", "--time", "접수일", "--lang", "ko").out


@pytest.mark.browser
def test_the_page_draws_its_charts(browser, model, months, tmp_path):
    gallae.trend(model, *months, report=tmp_path / "page.html")
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.goto((tmp_path / "page.html").as_uri())
    page.wait_for_selector("body.drawn")
    page.select_option("#picked", label="=1+1<img src=x>")
    assert page.locator("#lines .trace").count() == 6 and "늘었습니다" in page.inner_text("h1")
    assert page.locator("img").count() == 0 and not faults


def test_the_pages_sentences_stand_apart(korean, tmp_path):
    labels = [f"{label}{row % 2}" for row, label in enumerate(korean.labels)]
    model, page = gallae.train(korean.texts, labels, effort="fast"), tmp_path / "page.html"
    gallae.trend(model, korean.texts, ["2026-01-01", "2026-02-01"] * 210, report=page, lang="en")
    assert "predictions. The chart" in " ".join(page.read_text("utf-8").split())
