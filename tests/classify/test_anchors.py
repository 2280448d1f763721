import numpy as np
from scipy import sparse

from gallae.classify.anchors import Anchors, KernelRidge, kernel_features

VECTORS = np.random.default_rng(0).normal(size=(60, 12)).astype(np.float32)
TRUTH = VECTORS[:, :3] > 0.3
MEMBERS = sparse.csr_matrix(TRUTH, dtype=np.float32)
ANCHORS = Anchors.of(np.zeros(12, np.float32), VECTORS, MEMBERS, True)


def test_a_fold_equals_exact_kernel_ridge_on_the_other_rows():
    units = ANCHORS.units
    (fitted,) = KernelRidge(ANCHORS, units, MEMBERS).fit(np.arange(45, 60), (0.5,))
    kernel = np.exp(-((units[:, None] - units[:45]) ** 2).sum(axis=2))
    bordered = np.block([[kernel[:45] + 0.5 * np.eye(45), np.ones((45, 1))], [np.ones(45), 0]])
    exact = np.linalg.solve(bordered, np.vstack([2.0 * TRUTH[:45] - 1, np.zeros(3)]))
    found = kernel_features(ANCHORS.cosines(units)) @ fitted
    np.testing.assert_allclose(found, kernel @ exact[:-1] + exact[-1], atol=2e-3)


def test_votes_are_the_log_odds_among_the_anchors_that_vote():
    cosines, voting = ANCHORS.cosines(VECTORS[45:]), np.arange(60) < 45
    strengths = np.exp(20 * cosines[:, :45].astype(float))
    shares = strengths @ TRUTH[:45] / strengths.sum(axis=1, keepdims=True)
    found = 1 / (1 + np.exp(-ANCHORS.votes(cosines, voting)))
    np.testing.assert_allclose(found, shares, atol=2e-4)
