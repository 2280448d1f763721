import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from gallae.classify import centroids
from gallae.classify.centroids import ClassSums, discriminants, prototypes
from gallae.features.word_vectors import make_unit


def sample(seed, rows=90):
    random = np.random.default_rng(seed)
    truth = np.arange(rows) % 3
    vectors = make_unit(random.normal(size=(3, 8))[truth] + random.normal(size=(rows, 8)))
    return vectors.astype(np.float32), truth, truth[:, None] == np.arange(3)


@pytest.mark.parametrize("seed", range(3))
def test_unshrunken_discriminants_point_as_scikit_learns(seed, monkeypatch):
    monkeypatch.setattr(centroids, "SHRINKAGE", 0)
    vectors, truth, members = sample(seed)
    own = discriminants(ClassSums.of(vectors, members, np.ones(90)), True)
    peer = LinearDiscriminantAnalysis(solver="lsqr").fit(vectors, truth).coef_
    np.testing.assert_allclose(make_unit(own.T.copy()), make_unit(peer), atol=1e-4)


def test_a_fold_and_a_weight_are_rows_removed_and_repeated():
    vectors, _, members = sample(0)
    weights = np.arange(90) % 2 + 1.0
    out = ClassSums.of(vectors[:20], members[:20], weights[:20])
    left = ClassSums.of(vectors, members, weights).without(out)
    rows = np.repeat(np.arange(20, 90), weights[20:].astype(int))
    expected = ClassSums.of(vectors[rows], members[rows], np.ones(len(rows)))
    for own, other in zip(left, expected, strict=True):
        np.testing.assert_allclose(own, other, atol=1e-4)


def test_a_class_without_rows_scores_nothing():
    vectors, truth, members = sample(1)
    out = ClassSums.of(vectors[truth == 1][::-1], members[truth == 1], np.ones(30))
    left = ClassSums.of(vectors, members, np.ones(90)).without(out)
    for matrix in (prototypes(left, vectors), discriminants(left, True)):
        assert matrix.any(axis=0).tolist() == [True, False, True]


def test_self_training_on_a_worked_example():
    classes = ClassSums.of(np.eye(3, dtype=np.float32)[:2], np.eye(2, dtype=bool), np.ones(2))
    unlabelled = np.tile(np.float32([0.8, 0, 0.6]), (10, 1))
    # The first class wins all ten rows: (1, 0, 0) + 3 * (8, 0, 6) / (10 + 10).
    expected = make_unit(np.array([[2.2, 0, 0.9], [0, 1, 0]]))
    np.testing.assert_allclose(prototypes(classes, unlabelled).T, expected, atol=1e-6)
