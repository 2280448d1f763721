"""The named methods, against scikit-learn's pipelines and against refitting by brute force."""

import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

import gallae
from gallae.training.dataset import Dataset
from gallae.training.learners.choice import choose_plan
from gallae.training.learners.method import MethodLearner
from gallae.training.options import Options
from gallae.training.search.fit_curve import fit_curve
from gallae.training.splitting import choose_split

METHODS = ["nb", "knn", "svm", "logistic", "nbsvm"]
WORDS = {"analyzer": "word", "ngram_range": (1, 2)}
pytestmark = pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")


@pytest.fixture(scope="module")
def rows(examples):
    """Texts of plain words, which every tokeniser cuts alike."""
    documents = gallae.read_documents(examples / "support_en.csv")
    texts = [" ".join(filter(str.isalpha, text.lower().split())) for text in documents.texts]
    return texts, documents.labels


def with_several(texts, labels):
    return [
        [label, *["mine"] * (" my " in text)] for text, label in zip(texts, labels, strict=True)
    ]


def out_of_fold(texts, labels, method, validation=None, group=None, **settings):
    options = Options(method=method, settings=settings, validation=validation)
    dataset = Dataset.of(texts, labels, options, group)
    split = choose_split(dataset, options)
    learners = MethodLearner(
        choose_plan(dataset.profile, options, dataset.labels), options.seed
    ).fit(dataset, split, [])
    return dataset, split, learners.scores[:, 0] + learners.offsets


def counts(kind=CountVectorizer, **settings):
    return kind(token_pattern=r"\S+", ngram_range=(1, 2), **settings)


@pytest.mark.parametrize(
    ("variant", "peer"),
    [("multinomial", MultinomialNB), ("bernoulli", BernoulliNB), ("complement", ComplementNB)],
)
@pytest.mark.parametrize("cut", [{"min_df": 2, "max_df": 0.1}, {"min_df": 0.01, "binary": True}])
def test_each_fold_of_naive_bayes_equals_a_pipeline(rows, variant, peer, cut):
    dataset, split, scores = out_of_fold(*rows, "nb", variant=variant, alpha=0.5, **WORDS, **cut)
    pipeline = make_pipeline(counts(**cut), peer(alpha=0.5))
    folds = PredefinedSplit(split.folds)
    expected = cross_val_predict(pipeline, rows[0], dataset.truth, cv=folds, method="predict_proba")
    np.testing.assert_allclose(np.exp(log_softmax(scores, axis=1)), expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["many", "two", "several"])
@pytest.mark.parametrize("method", ["svm", "logistic"])
def test_each_fold_of_a_linear_method_equals_a_pipeline(rows, method, kind):
    texts, labels = (column[:140] for column in rows)
    weight = None if kind == "several" else "balanced"
    peer = (LinearSVC if method == "svm" else LogisticRegression)(
        C=2, class_weight=weight, tol=1e-7
    )
    if kind == "two":
        labels = [label == "billing" for label in labels]
    elif kind == "several":
        labels, peer = with_several(texts, labels), OneVsRestClassifier(peer)
    settings = {"C": 2, "class_weight": weight, "weighting": "sklearn", "min_df": 2}
    dataset, split, scores = out_of_fold(texts, labels, method, **WORDS, **settings)
    expected = cross_val_predict(
        make_pipeline(counts(TfidfVectorizer, min_df=2), peer),
        texts,
        dataset.truth.astype(int),
        cv=PredefinedSplit(split.folds),
        method="decision_function",
    )
    found = scores[:, 1] - scores[:, 0] if kind == "two" else scores
    np.testing.assert_allclose(found, expected, atol=0.03)


@pytest.mark.parametrize(
    ("method", "estimator"),
    [
        ("nb", gallae.NaiveBayes(alpha=0.0)),
        ("knn", gallae.KNN(k=4)),
        ("knn", gallae.KNN(k=7, vote="weighted", cutoff="prior")),
        ("knn", gallae.KNN(k=3, metric="manhattan", vote="weighted", scaling="minmax")),
        ("nbsvm", gallae.LinearClassifier("nbsvm", C=0.5, alpha=0.2, class_weight={"account": 3})),
    ],
)
def test_a_model_decides_as_its_estimator_does(rows, method, estimator):
    texts, labels = rows
    features = {"ngram_range": (1, 3), "weighting": "Ltu", "slope": 0.5, "max_features": 900}
    own = {name: value for name, value in estimator.get_params().items() if name != "method"}
    model = gallae.train(
        texts[:300], labels[:300], method=method, analyzer=["word", "char"], **features, **own
    )
    views = make_union(*(gallae.Vectorizer(name, **features) for name in ("word", "char")))
    expected = make_pipeline(views, estimator).fit(texts[:300], labels[:300]).predict(texts[300:])
    assert model.predict(texts[300:]) == expected.tolist()


@pytest.mark.parametrize(
    ("method", "estimator"),
    [
        ("nb", gallae.NaiveBayes(alpha=0.3)),
        ("knn", gallae.KNN(k=5, vote="weighted")),
        ("knn", gallae.KNN(k=5, vote="weighted", cutoff="prior")),
    ],
)
def test_leave_one_out_equals_refitting_without_each_group(rows, method, estimator):
    texts, labels = (column[:90] + column[:5] for column in rows)
    group = [row // 2 for row in range(len(texts))]
    features = {"analyzer": "char", "ngram_range": (2, 3), "weighting": "ltc"}
    dataset, _, scores = out_of_fold(
        texts, labels, method, "loo", group, **features, **estimator.get_params()
    )
    matrix = gallae.Vectorizer(**features).fit_transform(texts)
    folds = PredefinedSplit(dataset.groups)
    expected = cross_val_predict(estimator, matrix, dataset.truth, cv=folds)
    assert scores.argmax(axis=1).tolist() == expected.tolist()


def test_leave_one_out_with_several_labels_equals_refitting(rows):
    texts, labels = rows[0][:60], with_several(*rows)[:60]
    matrix = gallae.Vectorizer(**WORDS).fit_transform(texts)
    for method, estimator in [("nb", gallae.NaiveBayes()), ("knn", gallae.KNN(k=3))]:
        own = WORDS | {"weighting": "ltc"} | estimator.get_params()
        dataset, _, scores = out_of_fold(texts, labels, method, "loo", **own)
        mine = dataset.labels.index("mine")
        folds, truth = PredefinedSplit(dataset.groups), dataset.truth[:, mine]
        chance = cross_val_predict(estimator, matrix, truth, cv=folds, method="predict_proba")[:, 1]
        smoothing = 1 / 6 if method == "knn" else 0
        expected = np.log((chance + smoothing) / (1 - chance + smoothing))
        np.testing.assert_allclose(scores[:, mine], expected, atol=1e-4)


@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_answers_alike_and_its_explanation_adds_up(rows, method, several, tmp_path):
    texts, labels = rows[0][:120], (with_several(*rows) if several else rows[1])[:120]
    trained = gallae.train(texts, labels, method=method, weighting="anb.Ltu")
    trained.save(tmp_path / "model.gallae")
    model = gallae.load(tmp_path / "model.gallae")
    asked = ["Where is MY  parcel? my parcel 📦", "", "qzxv", "refund " * 3000, "a\ud800\0"]
    chances = model.predict_proba(asked)
    np.testing.assert_array_equal(chances, trained.predict_proba(asked))
    logits = np.log(chances / (1 - chances)) if several else np.log(chances)
    for text, row in list(zip(asked, logits, strict=True))[:3]:
        found = model.explain(text)
        expected = row[model.labels.index(found.label)] - (0 if several else row.mean())
        assert found.bias + sum(part.share for part in found.parts) == pytest.approx(
            expected, abs=1e-4
        )
        assert all(part.text == text[part.start : part.end] for part in found.parts)


def test_knn_shows_its_neighbours_masked(rows):
    texts, labels = ["call 010-1234-5678 about my parcel", *rows[0]], ["delivery", *rows[1]]
    model = gallae.train(texts, labels, method="knn", k=3, vote="weighted", mask=True)
    near = model.explain("call 010-9999-0000 about my parcel now").neighbors
    assert near[0].label == "delivery" and near[0].text.endswith("about my parcel")
    assert "1234" not in near[0].text
    assert [each.distance for each in near] == sorted(each.distance for each in near)
    assert len(near) == 3 and sum(each.vote for each in near) == pytest.approx(1)


def test_a_tokenizer_trains_but_is_not_saved(rows, tmp_path):
    model = gallae.train(*rows, method="svm", tokenizer=lambda text: text.split()[::-1])
    assert model.predict(["refund my return"]) == ["returns"]
    with pytest.raises(gallae.GallaeError, match="tokenizer"):
        model.save(tmp_path / "model.gallae")


@pytest.mark.parametrize("method", METHODS)
def test_folds_that_lack_a_class_or_any_term_still_train(method):
    texts = ["apple red", "apple green", "pear", "plum", "fig", "lime", "kiwi"]
    model = gallae.train(texts, list("aabbbbc"), method=method, analyzer="word", min_df=2)
    assert np.isfinite(model.predict_proba(["apple", "melon"])).all()


def test_terms_of_one_row_stay_out_of_the_model():
    texts = [f"item{n} arrived {'late' if n % 2 else 'early'}" for n in range(1200)]
    model = gallae.train(texts, [n % 2 for n in range(1200)], method="nb")
    assert model.info()["views"] == [{"name": "word 1-2", "terms": 5}]


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("svm", {"k": 3}, "no setting 'k'"),
        ("svm", {"C": 0}, "C is 0"),
        ("svm", {"class_weight": {"nobody": 2}}, "names 'nobody'"),
        ("svm", {"min_df": 400, "analyzer": "word"}, r"min_df=400.* 0 of [\d,]+ terms"),
        ("svm", {"max_df": 1.5}, "max_df is 1.5"),
        ("svm", {"analyzer": {"a": 1}}, "analyzer is"),
        ("nb", {"variant": "gaussian"}, "variant is 'gaussian'"),
        ("nb", {"binary": "maybe"}, "binary is 'maybe'"),
        ("knn", {"k": 10**6}, "k is 1000000"),
        ("knn", {"weighting": "xyz"}, "weighting is 'xyz'"),
    ],
)
def test_a_bad_setting_is_named(rows, method, settings, message):
    with pytest.raises(gallae.GallaeError, match=message):
        gallae.train(*rows, method=method, **settings)


def test_the_fit_curve_shows_overfitting_and_underfitting(rows):
    options = Options(method="knn", settings={"k": 7, "analyzer": "char"})
    curve = fit_curve(Dataset.of(*rows, options), options)
    assert (curve["parameter"], curve["chosen"], curve["values"][:4]) == ("k", 7, [1, 3, 5, 7])
    assert curve["training"][0] == 1 > max(curve["validation"]) > curve["validation"][0]
    assert curve["training"][-1] < 0.9


@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_every_method_has_a_fit_curve_for_several_labels_and_few_rows(rows, method):
    options = Options(method=method)
    for texts, labels in [(rows[0][:80], with_several(*rows)[:80]), (list("wxyz"), list("aabb"))]:
        curve = fit_curve(Dataset.of(texts, labels, options), options)
        assert len(curve["values"]) == len(curve["training"]) == len(curve["validation"]) > 0
        assert all(0 <= score <= 1 for score in curve["training"] + curve["validation"])
        assert (curve["chosen"] is None) == (method == "auto")
