"""Neighbours, k-means and classes grown from seeds."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from gallae.classify import neighborhoods
from gallae.classify.neighborhoods import k_means, neighbor_graph, smoothed, unit
from gallae.classify.seeding import grow_classes
from gallae.exploration.grouping import modularity
from gallae.runtime.threads import limit_threads


def blobs(rows, clusters, noise, seed=0):
    random = np.random.default_rng(seed)
    centres, truth = random.normal(size=(clusters, 24)), random.integers(clusters, size=rows)
    return (
        unit(centres[truth] + noise * random.normal(size=(rows, 24))).astype("f4"),
        truth,
        centres,
    )


def terms_for(rows):
    dense = np.random.default_rng(1).random((rows, 40)).astype("f4")
    return sparse.csr_matrix(unit(dense * (dense > 0.7)))


def plain_graph(vectors, terms, count):
    likeness = vectors @ vectors.T + (terms @ terms.T).toarray()
    np.fill_diagonal(likeness, -9)
    links = np.zeros_like(likeness)
    np.put_along_axis(links, np.argsort(-likeness, axis=1)[:, :count], 1, axis=1)
    return links + links.T + 2 * np.eye(len(links))


def test_neighbours_are_those_of_a_full_comparison():
    vectors, terms = blobs(96, 4, 1)[0], terms_for(96)
    assert (neighbor_graph(vectors, terms).toarray() == plain_graph(vectors, terms, 8)).all()


def test_a_search_by_regions_finds_nearly_the_same_on_any_number_of_threads(monkeypatch):
    vectors, terms = blobs(1500, 20, 0.7)[0], terms_for(1500) * 0.3
    monkeypatch.setattr(neighborhoods, "_COMPARED", 400)
    monkeypatch.setattr(neighborhoods, "_REGION", 50)
    found, exact = neighbor_graph(vectors, terms).toarray(), plain_graph(vectors, terms, 10)
    assert np.minimum(found, exact).sum() > 0.97 * exact.sum()
    with limit_threads(1):
        assert (neighbor_graph(vectors, terms).toarray() == found).all()


def test_smoothing_takes_means():
    graph = sparse.csr_matrix([[2, 1, 0], [1, 2, 1], [0, 1, 2]])
    assert smoothed(graph, np.array([[3.0], [0], [0]]), 1)[:, 0] == pytest.approx([2, 0.75, 0])


@pytest.mark.parametrize("seed", range(3))
def test_k_means_recovers_planted_clusters(seed):
    vectors, truth, _ = blobs(600, 12, 0.4, seed)
    assert adjusted_rand_score(truth, k_means(vectors, 12, seed, starts=3)[0]) == 1


def test_modularity_of_two_triangles_with_a_bridge():
    ends = [0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3]
    links = sparse.csr_matrix((np.ones(7), ends), (6, 6))
    assert modularity(links + links.T, np.repeat([0, 1], 3)) == pytest.approx(6 / 7 - 1 / 2)


def test_classes_grow_past_their_rough_seeds():
    vectors, truth, centres = blobs(900, 6, 1.0)
    rough = unit(centres + 1.5 * np.random.default_rng(3).normal(size=centres.shape))
    shares = grow_classes(vectors, vectors @ rough.T)[0]
    before = np.mean((vectors @ rough.T).argmax(axis=1) == truth)
    assert np.mean(shares.argmax(axis=1) == truth) > before + 0.1
    assert shares.sum(axis=1) == pytest.approx(1, abs=1e-5)
