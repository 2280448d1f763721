"""The report of themes, tones and scores, and groups found by clause."""

import csv
import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from scipy import stats

import gallae
from gallae.exploration.score_gaps import read_scores
from gallae.exploration.themes import theme_pairs

pytestmark = pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")
SURVEY = Path(__file__).parents[2] / "examples" / "survey_ko.csv"
THEMES = ["배송", "포장", "가격", "품질", "상담", "앱"]


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("survey")
    gallae.fill(SURVEY, folder / "coded.csv", model=folder / "m.gallae", effort="fast")
    return folder


def test_the_report_agrees_with_the_filled_sheet(cli, folder):
    files = [folder / x for x in ("m.gallae", "coded.csv")]
    flags = ["--time", "응답일", "--score", "추천점수", "--json", "-o", folder / "t.xlsx"]
    found = json.loads(cli("trend", *files, *flags, "--report", folder / "t.html").out)
    rows = rows_of(folder / "coded.csv")
    for theme in found["themes"]:
        cells = [row[theme["theme"]] for row in rows]
        praise, complaints, neutral = map(cells.count, ("긍정", "부정", "중립"))
        assert theme["count"] == pytest.approx(mentions := praise + complaints + neutral, rel=0.1)
        assert theme["balance"] == pytest.approx((praise - complaints) / mentions, abs=0.08)
        for tone in theme["tones"]:
            own = [row["의견"] for row in rows if row[theme["theme"]] == tone["tone"]]
            assert tone["quotes"] and all(any(x in text for text in own) for x in tone["quotes"])
    scores = np.array([float(row["추천점수"]) for row in rows])
    for gap in found["scores"]:
        theme, tone = gap["label"].split(":")
        inside = np.array([row[theme] == tone for row in rows])
        peer = stats.ttest_ind(scores[inside], scores[~inside], equal_var=False)
        assert (gap["low"], gap["high"]) == pytest.approx(peer.confidence_interval())
    assert found["scores"][0]["label"] == "품질:부정" and found["scores"][0]["clear"]
    assert ("배송:부정", "2026-06") in [(x["label"], x["period"]) for x in found["changes"]]
    assert 'id="scores"' in (folder / "t.html").read_text("utf-8")
    assert {"주제", "낮은 점수"} <= {*openpyxl.load_workbook(folder / "t.xlsx").sheetnames}


def test_a_survey_needs_no_dates_and_its_quotes_are_masked(folder):
    texts = ["배송이 너무 늦었으니 010-4444-9999로 연락 <b>주세요"] * 3
    found = gallae.trend(folder / "m.gallae", texts, report=folder / "plain.html")
    page = (folder / "plain.html").read_text("utf-8")
    assert found.themes[0]["theme"] == "배송" and found.themes[0]["balance"] == -1
    assert "너무 늦었으니" in page and "4444" not in page and "<b>주세요" not in page


def test_a_survey_goes_from_no_codes_to_a_wide_sheet_and_a_report(cli, tmp_path):
    def save(rows, name):
        with (tmp_path / name).open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file).writerows([[*rows[0]], *(row.values() for row in rows)])
        return tmp_path / name

    truth, blank = (
        [x for x in rows_of(SURVEY) if any(map(x.get, THEMES))],
        dict.fromkeys(THEMES, ""),
    )
    flags = ["--classes", SURVEY.with_name("codebook_ko.csv"), "--effort", "fast"]
    cli("fill", save([row | blank for row in truth], "a.csv"), "-o", tmp_path / "b.csv", *flags)
    assert {row["needs_review"] for row in rows_of(tmp_path / "b.csv")} == {"true"}
    cli("sample", tmp_path / "b.csv", "-n", 100, "-o", tmp_path / "c.csv")
    pairs = zip(rows_of(tmp_path / "c.csv"), truth, strict=True)
    coded = save([row | own if row["sample"] else row for row, own in pairs], "c.csv")
    cli("fill", coded, "-o", tmp_path / "d.csv", "--model", tmp_path / "m.gallae", *flags)
    pairs = zip(rows_of(tmp_path / "d.csv"), truth, strict=True)
    right = [all(row[x] == own[x] for x in THEMES) for row, own in pairs if row["filled"]]
    assert len(right) == 100 and sum(right) > 50
    assert "praise" in cli("trend", tmp_path / "m.gallae", tmp_path / "d.csv").out


def test_only_a_planted_pair_comes_together():
    mentions = np.random.default_rng(0).random((2000, 30)) < 0.15
    assert theme_pairs(mentions, mentions, range(30)) == []
    mentions[:300, 7] |= mentions[:300, 3]
    (pair,) = theme_pairs(mentions, mentions, range(30))
    assert pair[:3] == (3, 7, (mentions[:, 3] & mentions[:, 7]).sum())


def test_a_pair_that_only_the_guesses_show_is_not_named():
    by_people = np.random.default_rng(0).random((300, 5)) < 0.4
    guessed = np.random.default_rng(1).random((700, 5)) < 0.4
    guessed[:, 1] = guessed[:, 0]
    sheet = np.vstack([by_people, guessed])
    assert [pair[:2] for pair in theme_pairs(sheet, sheet, range(5))] == [(0, 1)]
    assert theme_pairs(sheet, by_people, range(5)) == []


def test_the_training_rows_bear_out_a_pair_in_a_sheet_without_labels():
    themes = [["parcel", "box"], ["price"], ["staff"], ["staff", "price"], ["price"], ["staff"]]
    texts = [f"{' and '.join(each)} {number}" for number in range(15) for each in themes]
    model = gallae.train(texts, themes * 15, effort="fast")
    assert [set(pair["themes"]) for pair in gallae.trend(model, texts).pairs] == [{"parcel", "box"}]


def test_scores_are_read_as_people_write_them():
    cells = [4, "4.5", "4,5", "3점", "4/5", "★★☆☆☆", "10 - very likely", "-1", "", "1-3", "모름"]
    with pytest.warns(gallae.GallaeWarning, match="2 cells"):
        found = read_scores("stars", cells)
    assert found[:8].tolist() == [4, 4.5, 4.5, 3, 4, 2, 10, -1] and np.isnan(found[8:]).all()


def test_an_answer_is_in_a_group_for_each_of_its_clauses(tmp_path):
    parcels = ["택배 배송이 늦었", "택배 배송이 빨랐", "배송 기사님이 택배를 던졌", "택배가 안 왔"]
    prices = ["가격이 비싸요", "가격 할인이 좋아요", "할인 가격이 달라요", "가격이 올랐어요"]
    texts = [f"{a}는데 {b}" for a in parcels for b in prices] + ["특별히 없어요", prices[0]]
    found = gallae.discover(texts, 2, clauses=True, output=tmp_path / "groups.csv")
    assert found.owners[:4] == [0, 0, 1, 1] and found.groups[0] != found.groups[1]
    labels = gallae.read_documents(tmp_path / "groups.csv", label="group").labels
    assert [x and len(x) for x in labels] == [2] * 16 + [[], 1]
