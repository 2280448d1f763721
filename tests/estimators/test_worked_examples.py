import numpy as np
import pytest
from scipy import sparse

from gallae import KNN, GallaeError, NaiveBayes, TermWeighting

# The columns are fantastic, film, acting and dull.
REVIEWS = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1]])
OPINIONS = ["positive", "positive", "negative"]
FANTASTIC = [[1, 0, 0, 0]]


def test_textbook_tf_idf():
    counts = [[10, 10, 10], [0, 1, 1], [0, 0, 1], [0, 0, 1]]
    weights = TermWeighting("ntn").fit_transform(counts).toarray()
    assert weights[0].round(3).tolist() == [6.021, 3.010, 0]
    assert weights[0, 2] == 0


def test_queries_and_lengths():
    weighting = TermWeighting("lnb.ntn", log_base=2)
    documents = weighting.fit_transform([[4, 1], [0, 1]], lengths=[25, 4])
    assert documents.toarray() == pytest.approx(np.array([[0.6, 0.2], [0, 0.5]]))
    assert weighting.transform_queries([[3, 3]]).toarray().tolist() == [[3, 0]]


def test_naive_bayes():
    model = NaiveBayes().fit(REVIEWS, OPINIONS)
    assert np.exp(model.feature_log_prob_[:, 0]) == pytest.approx([1 / 6, 3 / 8])
    assert np.exp(model.class_log_prior_) == pytest.approx([1 / 3, 2 / 3])
    assert model.predict_proba(FANTASTIC)[0] == pytest.approx([2 / 11, 9 / 11])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("variant", ["multinomial", "bernoulli", "complement"])
def test_naive_bayes_without_smoothing(variant):
    model = NaiveBayes(alpha=0, variant=variant).fit(REVIEWS, OPINIONS)
    assert model.predict_proba([[1, 1, 0, 0]]).tolist() == [[0, 1]]
    chances = model.predict_proba([*FANTASTIC, [1, 0, 0, 1], [0, 0, 0, 0]])
    assert chances.sum(axis=1) == pytest.approx(1)


def test_naive_bayes_learns_in_batches():
    model = NaiveBayes()
    with pytest.raises(GallaeError, match="needs classes"):
        model.partial_fit(REVIEWS, OPINIONS)
    model.partial_fit(REVIEWS[:2], OPINIONS[:2], classes=OPINIONS)
    with pytest.raises(GallaeError, match="'mixed' is not among"):
        model.partial_fit(FANTASTIC, ["mixed"])
    model.partial_fit(REVIEWS[2:], OPINIONS[2:])
    assert model.predict_proba(FANTASTIC)[0, 1] == pytest.approx(9 / 11)


@pytest.mark.parametrize("stored", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_majority_and_weighted_votes(stored, metric):
    rows, labels = stored([[1], [2], [3], [4], [5]]), list("AABBB")
    assert KNN(5, metric).fit(rows, labels).predict([[0]]) == ["B"]
    weighted = KNN(5, metric, "weighted").fit(rows, labels)
    assert weighted.predict([[0]]) == ["A"]
    assert weighted.predict_proba([[0], [2]])[:, 0] == pytest.approx([0.657, 1], abs=5e-4)
    assert weighted.kneighbors(n_neighbors=1)[1].ravel().tolist() == [1, 0, 1, 2, 3]
    with pytest.raises(GallaeError, match="only 5 rows"):
        weighted.kneighbors([[0]], 6)


def test_the_cosine_is_the_weight():
    model = KNN(2, vote="weighted").fit([[3, 4], [4, 3]], ["A", "B"])
    assert model.predict_proba([[1, 0]])[0] == pytest.approx([3 / 7, 4 / 7])


def test_cut_off_for_skewed_classes():
    rows, labels = np.arange(500)[:, None], list("AABBB") + ["A"] * 98 + ["B"] * 397
    for cutoff, expected in [(None, "B"), ("prior", "A")]:
        model = KNN(5, "euclidean", cutoff=cutoff).fit(rows, labels)
        assert model.predict_proba([[0]])[0] == pytest.approx([0.4, 0.6])
        assert model.predict([[0]]) == [expected]
