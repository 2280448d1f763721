"""The eight-lane learners against scikit-learn, one fit at a time."""

import numpy as np
import pytest
from scipy import optimize, sparse, special
from sklearn.naive_bayes import ComplementNB
from sklearn.svm import LinearSVC

from gallae.classify.blend import Blend, class_corrections, fit_blend
from gallae.classify.network import NetworkSettings, TermBags
from gallae.classify.one_vs_rest import LinearSettings, OneVsRest
from gallae.classify.quantized import add_present, quantize, restore
from gallae.classify.rows import Rows
from gallae.runtime.scratch import NO_SCRATCH


def rows_of(present):
    matrix = sparse.csr_matrix(present)
    return Rows.from_csr(None, matrix.indices, matrix.indptr, matrix.shape[1])


def problem(fits):
    random = np.random.default_rng(fits)
    targets = random.integers(3, size=120)
    present = random.random((120, 60)) < random.random((3, 60))[targets] ** 3 * 0.4
    trains = (np.arange(120) % (fits - 1))[:, None] != np.arange(fits)
    tuning = LinearSettings(C=0.7, min_df=4, tolerance=1e-4, passes=2000)
    panel = OneVsRest(rows_of(present), trains, targets[:, None] == np.arange(3), True, tuning)
    return present, targets, panel


def lanes(panel, learner):
    for block, pairs in enumerate(panel.blocks):
        ((weights, _, scores),) = panel.fit(block, [learner])
        for lane, (label, fit) in enumerate(zip(*pairs, strict=True)):
            yield label, fit, weights[:, lane], scores[:, lane]


@pytest.mark.parametrize("fits", [3, 4, 11])
@pytest.mark.parametrize("learner", ["svm", "nbsvm"])
def test_each_lane_is_an_svm_on_its_own_training_rows(fits, learner):
    present, targets, panel = problem(fits)
    seen = set()
    for label, fit, _, scores in lanes(panel, learner):
        train = panel.trains[:, fit]
        known = present[:, present[train].sum(axis=0) >= 4]
        if learner == "svm":
            scales = np.log((train.sum() + 1) / (known[train].sum(axis=0) + 1)) + 1
        else:
            own, rest = (known[train & ((targets == label) == s)].sum(0) + 0.25 for s in (1, 0))
            scales = np.abs(np.log(own / own.sum() / (rest / rest.sum()))) ** 0.5
        features = known * scales / np.sqrt(np.maximum(known.sum(axis=1, keepdims=True), 1))
        features /= np.sqrt((features[train] ** 2).sum(axis=1).mean())
        svm = LinearSVC(C=0.7, intercept_scaling=0.5, tol=1e-8, max_iter=10**5)
        svm.fit(features[train], targets[train] == label)
        assert scores == pytest.approx(svm.decision_function(features), abs=2e-3)
        seen.add((label, fit))
    assert len(seen) == 3 * fits


def test_naive_bayes_has_the_complement_weights_up_to_a_shift_for_each_term():
    present, targets, panel = problem(4)
    found = {label: weights for label, fit, weights, _ in lanes(panel, "nb") if fit == 0}
    train = panel.trains[:, 0]
    known = present[train].sum(axis=0) >= 4
    peer = ComplementNB(alpha=panel.tuning.bayes_smoothing)
    expected = peer.fit(present[train][:, known], targets[train]).feature_log_prob_
    assert (found[1] - found[2])[known] == pytest.approx(expected[1] - expected[2], abs=1e-4)
    assert not found[1][~known].any()


@pytest.mark.parametrize("few", [0, 10**9], ids=["kernel", "numpy"])
@pytest.mark.parametrize("seed", range(3))
def test_the_blend_finds_the_least_log_loss_without_a_negative_weight(monkeypatch, seed, few):
    monkeypatch.setattr("gallae.classify.blend._FEW_SCORES", few)
    random = np.random.default_rng(seed)
    targets = random.integers(4, size=400)
    signal = np.eye(4)[targets][:, None] * np.array([1.5, 0.7, -1])[:, None]
    scores = (signal + random.normal(size=(400, 3, 4))).astype(np.float32)

    def loss(point):
        logits = np.einsum("rlc,l->rc", scores, point[:3]) + point[3:]
        return point @ point / 2 - special.log_softmax(logits, 1)[np.arange(400), targets].sum()

    zero, one = Blend(np.zeros(3), np.zeros(4)), Blend(np.ones(3), np.ones(4))
    found = np.concatenate(fit_blend(scores, targets, np.arange(400), zero, one))
    best = optimize.minimize(loss, np.zeros(7), bounds=[(0, None)] * 3 + [(None, None)] * 4)
    assert found == pytest.approx(best.x, abs=0.01)
    assert found[2] == 0


@pytest.mark.parametrize("labels", [1, 2, 15, 16, 17, 150])
def test_byte_weights_sum_like_the_floats(labels):
    random = np.random.default_rng(labels)
    weights = random.normal(size=(60, labels)) * 10.0 ** random.integers(-3, 3, (60, 1))
    table, present = quantize(weights), random.random((20, 60)) < 0.3
    present[0] = False
    assert np.all(np.abs(restore(table) - weights) <= np.abs(weights).max(1, keepdims=True) / 200)
    rows = rows_of(present)
    expected = present @ restore(table) / np.sqrt(np.maximum(present.sum(1, keepdims=True), 1))
    scores = np.ones((20, 3 + labels), np.float32)
    add_present(rows.indices, rows.indptr, table, scores, NO_SCRATCH)
    assert scores - 1 == pytest.approx(np.pad(expected, ((0, 0), (3, 0))), abs=1e-3)


@pytest.mark.parametrize("exclusive", [True, False])
def test_the_network_learns_an_exclusive_or_and_scores_as_its_formula_says(exclusive):
    random = np.random.default_rng(0)
    first, second = random.integers(2, size=(2, 600))
    # The third column occurs in held-out rows only.
    parts = [np.column_stack([np.eye(2)[first], np.arange(600) >= 500]), np.eye(2)[second]]
    members, trains = np.eye(2, dtype=bool)[first ^ second], np.arange(600) < 500
    bags = TermBags([rows_of(part) for part in parts], [1, 1], trains[:, None])
    network, scores = bags.fit(members, exclusive, 0, NetworkSettings(gap=1))
    assert scores.argmax(axis=1).tolist() == (first ^ second)[500:].tolist()
    assert not network.vectors[0][2].any()
    hidden = network.hidden_bias + network.vectors[0][first] + network.vectors[1][second]
    assert scores == pytest.approx((np.maximum(hidden, 0) @ network.weights.T)[500:], abs=1e-4)


def test_class_corrections_are_a_newton_step_on_the_penalised_log_loss():
    random = np.random.default_rng(0)
    scores, targets = random.normal(size=(3000, 2, 3)).astype("f4"), random.integers(3, size=3000)
    scores[targets == 2, 1, 2] += 0.3
    logits = 0.1 * scores[:, 0]

    def loss(weights):
        moved = logits + np.einsum("rlc,lc->rc", scores, weights.reshape(2, 3))
        return (
            special.logsumexp(moved, 1).sum()
            - moved[range(3000), targets].sum()
            + weights @ weights
        )

    best = optimize.minimize(loss, np.zeros(6), method="Powell").x.reshape(2, 3)
    found = class_corrections(scores, targets, logits, 2.0)
    assert found == pytest.approx(best, abs=0.01)
    assert found.argmax() == 5
