"""Shares, changes, differences and drift, on made-up models whose truth is known."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from gallae.evaluation.labels import Labels
from gallae.exploration import shares
from gallae.exploration.contrasts import beyond_chance
from gallae.exploration.findings import Classes, find
from gallae.exploration.periods import Periods
from gallae.exploration.shares import (
    RowAnswers,
    ValidationProfile,
    cell_sums,
    likeliest_mentions,
    likeliest_shares,
)
from gallae.exploration.trends import Trend
from gallae.model.held_out_sample import HeldOutSample

CLASSES, EACH, EVEN = Classes.of(Labels(["a", "b", "c"]), 0), np.eye(3, dtype=bool), [1 / 3] * 3
APART = 1.5 * np.eye(3)


def scored(random, mix, rows, centres=APART, believed=APART, prior=EVEN):
    """Normal classes, and their exact probabilities if the centres are as the model believes."""
    truth = random.choice(3, rows, p=mix)
    points = random.normal(size=(rows, 3)) + centres[truth]
    logits = points @ believed.T - (believed**2).sum(axis=1) / 2 + np.log(prior)
    return special.softmax(logits, axis=1), truth


def profile(random, rows=600, mix=EVEN, **how):
    chances, truth = scored(random, mix, rows, **how)
    support = np.bincount(truth, minlength=3)
    return ValidationProfile.of(HeldOutSample(chances, truth, np.arange(rows), support), 3)


def follow(months, known, labelled=False, sampled=False, learnt=False, odd=False, by=None):
    """The findings for months from ``scored``, and their true counts."""
    chances, truth = map(np.concatenate, zip(*months, strict=True))
    numbers = np.repeat(np.arange(len(months)), [len(month[1]) for month in months])
    marks = [np.broadcast_to(x, len(truth)) for x in (labelled, sampled, learnt, odd)]
    guesses = chances.argmax(axis=1)
    answers = RowAnswers(chances, EACH[guesses], EACH[np.where(marks[0], truth, guesses)], *marks)
    periods = Periods("month", [f"2024-{n + 1:02}" for n in range(len(months))], numbers)
    found = find(answers, periods, by or {}, CLASSES, known)
    return found, cell_sums(EACH[truth], numbers, len(months))


def scores(runs):
    """The estimate's error, the plain count's, and the share of intervals that hold."""
    each = [
        [abs(x.count - true), abs(x.in_sheet - true), (x.low <= true) & (true <= x.high)]
        for x, true in ((found.table, true) for found, true in runs)
    ]
    return np.mean(each, axis=(0, 2, 3))


def test_expectation_maximisation_finds_what_an_optimiser_does():
    chances = scored(np.random.default_rng(0), [0.6, 0.3, 0.1], 400)[0]
    start, pull = np.array([0.2, 0.3, 0.5]), 0.1

    def cost(x):
        mix = special.softmax(x)
        return -np.log(chances @ mix).mean() - pull * start @ np.log(mix)

    best = special.softmax(optimize.minimize(cost, np.zeros(3)).x)
    found = likeliest_shares(chances, np.array(EVEN), start, pull)
    assert found == pytest.approx(best, abs=1e-3)


def test_each_of_several_labels_is_a_task_of_two_classes():
    chances, usual = np.random.default_rng(0).beta(0.4, 0.8, (300, 1)), np.array([0.2])
    pair, both = np.hstack([chances, 1 - chances]), np.array([0.2, 0.8])
    alone = likeliest_mentions(chances, usual, usual, 0.1)
    assert alone[0] == pytest.approx(likeliest_shares(pair, both, both, 0.1)[0], abs=1e-4)


def test_the_samples_update_is_that_of_a_joint_normal():
    random = np.random.default_rng(0)
    prior, error, measured, precision = random.random((4, 5, 1)) + 0.1
    mean, deviation, likelihood = shares._updated(prior, error, measured, precision)
    covariance = error @ error.T * (shares._COMMON + (1 - shares._COMMON) * np.eye(5))
    total = covariance + np.diag(1 / precision[:, 0])
    gain = covariance @ np.linalg.inv(total)
    assert mean == pytest.approx(prior + gain @ (measured - prior))
    assert deviation[:, 0] ** 2 == pytest.approx(np.diag(covariance - gain @ covariance))
    density = stats.multivariate_normal(prior[:, 0], total).logpdf(measured[:, 0])
    assert likelihood == pytest.approx(density - np.log(precision / (2 * np.pi)).sum() / 2)


def test_shifted_shares_beat_a_count_and_their_intervals_hold():
    random = np.random.default_rng(1)
    error, plain, held = scores(
        follow([scored(random, random.dirichlet([1] * 3), 800)], profile(random, 1500))
        for _ in range(60)
    )
    assert error < 0.6 * plain and held > 0.92


def test_few_labels_and_a_rare_class_stay_within_a_point_of_a_count():
    random, mix = np.random.default_rng(2), [0.6, 0.38, 0.02]
    # The model overrates the rare class, as one that has two labels of it does.
    how = {"prior": [0.55, 0.35, 0.1]}
    error, plain, held = scores(
        follow([scored(random, mix, 300, **how)], profile(random, 100, mix, **how))
        for _ in range(60)
    )
    # One point of misplaced rows is 2 rows in each of the three classes.
    assert error < plain + 2 and held > 0.9


def test_peoples_labels_count_as_they_stand():
    random = np.random.default_rng(3)
    months = [scored(random, [0.8, 0.15, 0.05], 200) for _ in range(2)]
    found, true = follow(months, profile(random), labelled=np.arange(400) < 390)
    table = found.table
    assert (np.array([table.low[0], table.count[0], table.high[0]]) == true[0]).all()
    given = np.bincount(months[1][1][:190])
    assert (given <= table.low[1]).all() and (table.high[1] <= given + 10).all()


def test_a_sample_corrects_a_model_that_is_wrong_about_itself():
    random, runs = np.random.default_rng(4), {False: [], True: []}
    for _ in range(30):
        # In these months, the texts of c have come to look like those of b.
        months = [scored(random, EVEN, 700, centres=APART[[0, 1, 1]]) for _ in range(2)]
        known, drawn = profile(random), random.random(1400) < 0.12
        for sampled, own in runs.items():
            own.append(follow(months, known, drawn, drawn & sampled))
    (without, _, _), (error, _, held) = map(scores, runs.values())
    assert error < 0.4 * without and held > 0.9


def test_findings_are_picked_as_by_benjamini_and_hochberg():
    values = np.random.default_rng(2).normal(size=(12, 9)) * 1.8
    adjusted = stats.false_discovery_control(2 * stats.norm.sf(abs(values)).ravel())
    assert 0 < beyond_chance(values).sum() < (abs(values) > 1.96).sum()
    assert (beyond_chance(values, 0.05).ravel() == (adjusted <= 0.05)).all()


def trend_of(seed, mixes, rows=600, **marks):
    random = np.random.default_rng(seed)
    return Trend(follow([scored(random, mix, rows) for mix in mixes], profile(random), **marks)[0])


def named(found):
    return {(x["label"], x["direction"], x["since"], x["period"]) for x in found.changes}


def test_steady_months_seldom_raise_an_alarm():
    trends = [trend_of(seed, [[0.5, 0.3, 0.2]] * 6) for seed in range(40)]
    assert sum(bool(each.changes) for each in trends) <= 2
    assert not any(each.drifted for each in trends)


def test_a_labelled_month_beside_a_guessed_one_is_no_change():
    first = np.arange(4000) < 2000
    trends = [trend_of(n, [[0.8, 0.15, 0.05]] * 2, 2000, labelled=first) for n in range(20)]
    assert sum(bool(each.changes) for each in trends) <= 1
    assert all(x[5]["in_sheet"] > 2 * x[2]["in_sheet"] for x in trends)


def test_a_jump_is_named_and_is_no_drift():
    found = trend_of(0, [[0.6, 0.3, 0.1]] * 3 + [[0.3, 0.3, 0.4]])
    last = ("2024-03", "2024-04")
    assert named(found) == {("a", "fell", *last), ("c", "rose", *last)}
    assert found.drifted == []
    assert [sum(counts) for counts in found.grid("count")] == [600] * 4


def test_a_class_is_not_named_for_the_rise_of_one_that_it_is_confused_with():
    random, close = np.random.default_rng(5), np.array([[1.0, 0, 0], [-0.5, 0, 0], [0, 0, 4]])
    how = {"centres": close, "believed": close}
    months = [scored(random, mix, 3000, **how) for mix in ([0.1, 0.2, 0.7], [0.5, 0.2, 0.3])]
    found = Trend(follow(months, profile(random, **how))[0])
    assert found[4]["predicted"] > 1.3 * found[1]["predicted"]
    assert {x["label"] for x in found.changes} == {"a", "c"}


def test_a_slow_rise_is_named_by_its_ends():
    found = trend_of(0, [[0.5 - 0.015 * n, 0.3, 0.2 + 0.015 * n] for n in range(10)])
    assert {x for x in named(found) if x[1] == "rose"} == {("c", "rose", "2024-01", "2024-10")}


def test_strange_texts_have_drifted_unless_they_are_of_the_training_sheet():
    rows = np.arange(1800)
    odd = (rows // 600 == 1) & (rows % 2 == 0)
    assert trend_of(0, [EVEN] * 3, odd=odd).drifted == ["2024-02"]
    assert trend_of(0, [EVEN] * 3, odd=odd, learnt=(rows // 600 == 1) & ~odd).drifted == []


def test_segments_differ_only_where_they_do_and_add_up():
    random = np.random.default_rng(6)
    parts = [scored(random, mix, 500) for mix in (EVEN, EVEN, EVEN, [0.1, 1 / 3, 17 / 30])]
    month = tuple(map(np.concatenate, zip(*parts, strict=True)))
    cells, known = np.repeat(["9", "10", "11", "12"], 500).tolist(), profile(random)
    found = follow([month], known, by={"age": cells})[0]
    first = Trend(found).differences[0]
    assert (first["value"], first["label"], first["direction"]) == ("12", "c", "higher")
    assert found.breakdowns[0].values == ["9", "10", "11", "12"]
    assert abs(found.crossed.count.sum(axis=0) - found.table.count[0]).max() <= 2
    shuffled = ({"age": random.permutation(cells).tolist()} for _ in range(40))
    assert sum(bool(follow([month], known, by=by)[0].differences) for by in shuffled) <= 2


def test_a_class_that_the_model_never_guesses_may_still_be_there():
    random, mix = np.random.default_rng(0), [0.5, 0.5, 0.0]
    how = {"prior": [0.5, 0.5 - 1e-9, 1e-9]}
    found, _ = follow([scored(random, mix, 1000, **how)], profile(random, 300, mix, **how))
    assert [x[0, 2] for x in (found.table.count, found.table.low, found.table.high)] == [0, 0, 10]
