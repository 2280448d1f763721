import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from gallae import GallaeError, LinearClassifier
from gallae.classify.linear import LinearModel

# Small problems are solved to rounding, large sparse ones by descent, and dense ones by Newton.
SIZES = [(80, 60, False, 1e-5), (6000, 400, False, 0.02), (600, 300, True, 1e-3)]


def problem(rows, columns, classes, dense):
    random = np.random.default_rng(classes)
    matrix = normalize(sparse.random(rows, columns, 0.06, format="csr", random_state=random))
    scores = matrix @ random.normal(size=(columns, classes)) + np.arange(classes) / 3
    labels = (scores + random.gumbel(0, 0.5, scores.shape)).argmax(axis=1)
    return matrix.toarray() if dense else matrix, labels, random.integers(1, 4, rows) / 2


@pytest.mark.parametrize("method", ["svm", "logistic"])
@pytest.mark.parametrize(("classes", "class_weight"), [(2, {0: 3}), (3, None), (3, "balanced")])
@pytest.mark.parametrize(("rows", "columns", "dense", "error"), SIZES)
def test_agrees_with_scikit_learn(method, classes, class_weight, rows, columns, dense, error):
    matrix, labels, weights = problem(rows, columns, classes, dense)
    settings = {"C": 0.5, "class_weight": class_weight}
    if method == "svm":
        peer = LinearSVC(**settings, tol=1e-9, dual=False)
    else:
        peer = LogisticRegression(**settings, tol=1e-9, solver="newton-cg")
    peer.fit(matrix, labels, weights)
    model = LinearClassifier(method, **settings).fit(matrix, labels, weights)
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=error)
    np.testing.assert_allclose(model.intercept_, peer.intercept_, atol=error)
    np.testing.assert_allclose(
        model.decision_function(matrix), peer.decision_function(matrix), atol=error
    )
    assert hasattr(model, "predict_proba") == hasattr(peer, "predict_proba")


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("rows", "columns", "dense", "error"), SIZES)
def test_nbsvm_is_an_svm_on_log_count_ratios(classes, rows, columns, dense, error):
    matrix, labels, _ = problem(rows, columns, classes, dense)
    model = LinearClassifier("nbsvm", alpha=0.5).fit(matrix, labels)
    table, members = sparse.csr_matrix(matrix).toarray(), labels == classes - 1
    inside, outside = 0.5 + table[members].sum(axis=0), 0.5 + table[~members].sum(axis=0)
    ratios = np.log(inside / inside.sum()) - np.log(outside / outside.sum())
    peer = LinearSVC(tol=1e-9, dual=False).fit(table * ratios, members)
    np.testing.assert_allclose(model.coef_[-1], peer.coef_[0] * ratios, atol=error)


def test_state_round_trip():
    matrix, labels, _ = problem(80, 60, 3, False)
    model = LinearClassifier().fit(matrix, labels).model_
    settings, arrays = model.to_state()
    loaded = LinearModel.from_state(settings, arrays)
    np.testing.assert_array_equal(loaded.scores(matrix), model.scores(matrix))
    with pytest.raises(GallaeError, match="damaged"):
        LinearModel.from_state(settings, arrays | {"intercept": np.zeros(2)})


def test_a_misspelt_class_weight_is_named():
    with pytest.raises(GallaeError, match="class_weight names 'spma'"):
        LinearClassifier(class_weight={"spma": 2}).fit(np.eye(2), ["ham", "spam"])
