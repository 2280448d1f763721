"""Corrected shares, periods, changes and drift, on made-up models whose truth is known."""

from datetime import date, datetime, timedelta, timezone

import numpy as np
import pytest
from scipy import optimize, special, stats

from gallae import GallaeError
from gallae.evaluation.labels import Labels
from gallae.exploration.periods import Periods, cut_into_periods
from gallae.exploration.shares import (
    KnownConfusions,
    beyond_chance,
    estimate_shares,
    most_likely_shares,
)
from gallae.exploration.trends import RowAnswers, Yardstick, follow
from gallae.model.held_out_sample import HeldOutSample

LABELS = Labels(["a", "b", "c"])


def answers(random, shares, rows, sharpness=1.0, apart=1.5):
    """Normal classes. With a sharpness of 1, these are exact probabilities under equal shares."""
    truth = random.choice(3, rows, p=shares)
    points = random.normal(size=(rows, 3)) + apart * np.eye(3)[truth]
    return special.softmax(sharpness * apart * points, axis=1), truth


def known(random, rows=600, sharpness=1.0):
    probabilities, truth = answers(random, [1 / 3] * 3, rows, sharpness)
    return KnownConfusions(np.bincount(truth), probabilities, truth)


def test_expectation_maximisation_finds_what_an_optimiser_does():
    ratios = answers(np.random.default_rng(0), [0.6, 0.3, 0.1], 400)[0]
    best = optimize.minimize(lambda x: -np.log(ratios @ special.softmax(x)).sum(), np.zeros(3))
    assert most_likely_shares(ratios, 0) == pytest.approx(special.softmax(best.x), abs=1e-3)


@pytest.mark.parametrize("sharpness", [1.0, 2.0], ids=["calibrated", "overconfident"])
def test_shares_beat_a_count_and_their_intervals_hold(sharpness):
    random, errors, held = np.random.default_rng(1), [], []
    for _ in range(80):
        probabilities, truth = answers(random, random.dirichlet([2] * 3), 800, sharpness)
        true = np.bincount(truth, minlength=3) / 800
        estimate = estimate_shares(probabilities, known(random, 1500, sharpness))
        low, high = estimate.interval(800)
        counted = np.bincount(probabilities.argmax(axis=1), minlength=3) / 800
        errors.append([np.abs(x - true).mean() for x in (estimate.shares, counted)])
        held.append((low <= true) & (true <= high))
        assert estimate.shares.sum() == pytest.approx(1) and estimate.shares.min() >= 0
    corrected, plain = np.mean(errors, axis=0)
    assert corrected < 0.5 * plain
    assert 0.91 < np.mean(held) < 0.995


def test_changes_are_picked_as_by_benjamini_and_hochberg():
    scores = np.random.default_rng(2).normal(size=(12, 9)) * 1.8
    adjusted = stats.false_discovery_control(2 * stats.norm.sf(abs(scores)).ravel())
    assert 0 < beyond_chance(scores).sum() < (abs(scores) > 1.96).sum()
    assert (beyond_chance(scores).ravel() == (adjusted <= 0.05)).all()


def trend_of(seed, months, familiar=(), rows=600):
    random = np.random.default_rng(seed)
    held = known(random)
    sample = HeldOutSample(
        held.probabilities, held.truth, random.normal(0.8, 0.1, 600), held.support
    )
    probabilities = np.vstack([answers(random, shares, rows)[0] for shares in months])
    numbers = np.repeat(np.arange(len(months)), rows)
    letters = random.normal(0.8, 0.1, len(numbers)) - 0.1 * np.isin(numbers, familiar)
    return follow(
        RowAnswers(probabilities, probabilities.argmax(axis=1), letters, numbers < 0),
        Periods("month", [f"2024-{n + 1:02}" for n in range(len(months))], numbers),
        Yardstick(LABELS, held.support, 600, sample, 0.8),
    )


def test_steady_months_seldom_raise_an_alarm():
    trends = [trend_of(seed, [[0.5, 0.3, 0.2]] * 6) for seed in range(20)]
    assert sum(bool(each.changes) for each in trends) <= 3
    assert not any(each.drifted for each in trends)


def test_a_jump_is_named_and_is_no_drift():
    found = trend_of(0, [[0.6, 0.3, 0.1]] * 3 + [[0.3, 0.3, 0.4]])
    named = {(x["label"], x["direction"], x["since"], x["period"]) for x in found.changes}
    assert named == {("a", "fell", "2024-03", "2024-04"), ("c", "rose", "2024-03", "2024-04")}
    assert found.drifted == []
    assert [sum(counts) for counts in found.grid("count")] == [600] * 4


def test_a_slow_rise_is_named_by_its_ends():
    found = trend_of(0, [[0.5 - 0.015 * n, 0.3, 0.2 + 0.015 * n] for n in range(10)])
    rises = [
        (x["label"], x["since"], x["period"]) for x in found.changes if x["direction"] == "rose"
    ]
    assert rises == [("c", "2024-01", "2024-10")]


def test_a_month_of_strange_texts_has_drifted():
    assert trend_of(0, [[0.5, 0.3, 0.2]] * 3, familiar=[1]).drifted == ["2024-02"]


@pytest.mark.parametrize(
    "value",
    [
        date(2024, 3, 31),
        datetime(2024, 3, 31, 0, 30, tzinfo=timezone(timedelta(hours=9))),
        np.datetime64("2024-03-31T10:00:00.000000000"),
        "2024-03-31T00:30:00+09:00",
        "2024. 3. 31. 오후 11:05",
        "2024년 3월 31일 (일)",
        "3/31/2024",
        "31/03/2024",
        "31-Mar-24",
        20240331,
        "20240331235900",
        45382.75,
        1711886400,
    ],
)
def test_a_day_is_read_however_it_is_written(value):
    assert cut_into_periods([value], "day").names == ["2024-03-31"]


def test_weeks_start_on_monday_and_the_unit_follows_the_span():
    days = [date(2024, 12, 29), None, date(2024, 12, 30), float("nan"), date(2025, 1, 5)]
    periods = cut_into_periods(days, "week")
    assert (periods.names, periods.numbers.tolist()) == (
        ["2024-12-23", "2024-12-30"],
        [0, -1, 1, -1, 1],
    )
    units = [cut_into_periods([days[0], days[0] + timedelta(n)], None).unit for n in (7, 30, 90)]
    assert units == ["day", "week", "month"]
    assert cut_into_periods([202401, "2024.10", "2024-02"], None).names == [
        "2024-01",
        "2024-02",
        "2024-10",
    ]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (["1/1/2024", "2/1/2024", "3/1/2024"], "with the day or with the month"),
        (["2024-01-05", "미정"], "Row 2 has the time '미정'"),
        ([1, 2], "not a date"),
        ([None, ""], "No row has a date"),
        ([date(2000, 1, 1) + timedelta(n) for n in range(2001)], "the limit is 2,000"),
    ],
)
def test_dates_that_cannot_be_used_are_refused(values, words):
    with pytest.raises(GallaeError, match=words):
        cut_into_periods(values, "day")
