"""What every estimator on matrices promises."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from gallae import KNN, GallaeError, LinearClassifier, NaiveBayes, TermWeighting

ESTIMATORS = [
    TermWeighting(),
    TermWeighting("bm25"),
    NaiveBayes(),
    NaiveBayes(variant="bernoulli"),
    NaiveBayes(variant="complement"),
    KNN(),
    KNN(metric="euclidean", vote="weighted", scaling="zscore"),
    KNN(metric="manhattan", scaling="minmax"),
    LinearClassifier(),
    LinearClassifier("logistic"),
    LinearClassifier("nbsvm"),
]
every_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)

LABELS = np.array(["배송 지연", "환불", "other"] * 12)
COUNTS = np.random.default_rng(0).poisson(0.3 + 3 * np.tile(np.eye(3), (12, 3)))


def answer(estimator, matrix):
    for name in ("predict_proba", "decision_function"):
        if hasattr(estimator, name):
            return getattr(estimator, name)(matrix)
    return estimator.transform(matrix).toarray()


@every_estimator
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@every_estimator
def test_repeated_and_unsorted_entries_read_as_their_sum_and_are_left_alone(estimator):
    flipped = sparse.csr_matrix(COUNTS[:, ::-1] / 2)
    parts = flipped.data.repeat(2), 8 - flipped.indices.repeat(2), flipped.indptr * 2
    untidy = sparse.csr_matrix(parts, COUNTS.shape, copy=True)
    fitted = pickle.loads(pickle.dumps(clone(estimator).fit(untidy, LABELS)))
    expected = answer(clone(estimator).fit(COUNTS, LABELS), COUNTS)
    np.testing.assert_allclose(answer(fitted, untidy), expected, atol=1e-8)
    np.testing.assert_array_equal(untidy.indices, parts[1])


@every_estimator
def test_mistakes_are_gallae_errors(estimator):
    with pytest.raises(NotFittedError) as caught:
        answer(estimator, COUNTS)
    assert isinstance(caught.value, GallaeError)
    with pytest.raises(GallaeError, match="Vectorizer"):
        clone(estimator).fit(["good film", "dull film"], [1, 0])
    with pytest.raises(GallaeError, match="has 4 features"):
        answer(clone(estimator).fit(COUNTS, LABELS), COUNTS[:, :4])
    for name in estimator.get_params():
        with pytest.raises(GallaeError, match=f"{name} is 'wrong'"):
            clone(estimator).set_params(**{name: "wrong"}).fit(COUNTS, LABELS)


@pytest.mark.parametrize("estimator", [KNN(), NaiveBayes(), LinearClassifier()], ids=repr)
def test_grid_search_over_a_pipeline(estimator):
    grid = {"termweighting__weighting": ["ltc", "bm25"]}
    search = GridSearchCV(make_pipeline(TermWeighting(), estimator), grid, cv=3)
    assert search.fit(COUNTS, LABELS).best_score_ > 0.9


def test_the_array_code_loads_without_scikit_learn():
    program = (
        "import sys, gallae.features.weighting\n"
        "from gallae.classify import linear, naive_bayes, neighbors\n"
        "print({'sklearn', 'scipy.optimize'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
