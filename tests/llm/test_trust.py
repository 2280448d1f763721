"""The weighing of answers, against Bayes' rule worked by hand and simulated models."""

import numpy as np
import pytest
from scipy.special import softmax

from gallae.llm.trust import Trust, pooled_rates


def simulated(seed, confusion, rows):
    """Checks in which gallae itself knows nothing."""
    random, size = np.random.default_rng(seed), len(confusion)
    truth = random.integers(size, size=rows)
    answers = (random.random((rows, 1)) > np.cumsum(confusion, axis=1)[truth]).sum(axis=1)
    return Trust(*np.eye(size, dtype=bool)[[truth, answers]], np.zeros((rows, size)), False)


def test_with_many_checks_an_answer_counts_as_bayes_rule_says():
    confusion = np.array([[0.9, 0.05, 0.05], [0.6, 0.3, 0.1], [0.1, 0.1, 0.8]])
    own = np.array([0.2, 0.5, 0.3])
    weighed = simulated(0, confusion, 3000).weighed(np.log([own] * 3), np.eye(3, dtype=bool))
    expected = own * confusion.T / (own * confusion.T).sum(axis=1, keepdims=True)
    assert softmax(weighed, axis=1) == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize("size", [2, 7, 50])
def test_trust_is_earned_by_knowing_and_not_by_luck_or_habit(size):
    def earned(confusion):
        return np.mean([simulated(seed, confusion, 60).earned for seed in range(30)])

    assert earned(0.9 * np.eye(size) + 0.1 * (1 - np.eye(size)) / (size - 1)) == 1
    assert earned(np.full((size, size), 1 / size)) <= np.exp(-3)
    assert earned(np.eye(size)[[0] * size]) == 0


def test_classes_share_a_rate_only_while_they_look_alike():
    totals = np.full(4, 10)
    assert np.ptp(pooled_rates(np.array([9, 10, 8, 9]), totals)) < 0.1
    assert pooled_rates(np.array([9, 10, 0, 9]), totals)[2] < 0.25


@pytest.mark.parametrize(("mistakes", "too_sure"), [(0.15, 1), (0.0, 3)])
def test_disagreement_is_blamed_on_its_cause_even_after_lucky_checks(mistakes, too_sure):
    random, both = np.random.default_rng(0), np.eye(2, dtype=bool)
    odds = random.normal(0, 4, 2000)
    truth = random.random(2000) < 1 / (1 + np.exp(-odds))
    answers = both[(truth ^ (random.random(2000) < mistakes)).astype(int)]
    logits = too_sure * np.column_stack([-odds, odds]) / 2
    trust, factor = simulated(0, np.eye(2), 30).reconciled(logits, answers)
    assert factor == pytest.approx(1 / too_sure, rel=0.25)
    assert trust.noise / 2 == pytest.approx(mistakes, abs=0.04)
