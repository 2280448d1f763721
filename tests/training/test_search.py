import json

import numpy as np
import pytest
from sklearn import metrics
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

import gallae
from gallae.analysis import terms
from gallae.evaluation.labels import Labels
from gallae.training.dataset import Dataset
from gallae.training.learners import method_features
from gallae.training.options import Options
from gallae.training.search import run
from gallae.training.search.metric import Metric
from gallae.training.search.space_file import read_space
from gallae.training.search.strategies import whole_grid
from gallae.training.search.trials import TrialRunner

RANGES = {
    "method": ["nb", "svm"],
    "analyzer": ["word", "char"],
    "nb": {"alpha": {"low": 0.001, "high": 100, "log": True}},
    "svm": {"C": {"low": 0.001, "high": 10, "log": True}},
}


@pytest.fixture(scope="module")
def rows(examples):
    documents = gallae.read_documents(examples / "support_en.csv")
    return documents.texts[:200], documents.labels[:200]


@pytest.fixture
def planned(monkeypatch):
    """Every plan that a runner is given to run."""
    plans, original = [], TrialRunner.run
    monkeypatch.setattr(
        TrialRunner, "run", lambda self, own: plans.extend(own) or original(self, own)
    )
    return plans


def spy(monkeypatch, module, name):
    calls, original = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *a, **k: calls.append(a) or original(*a, **k))
    return calls


@pytest.mark.parametrize(
    ("estimator", "space"),
    [
        (gallae.NaiveBayes, {"alpha": [0.01, 0.1, 1, 3]}),
        (gallae.KNN, {"k": [1, 3, 8, 20]}),
    ],
)
def test_a_4_by_4_grid_equals_16_pipelines_and_counts_once(rows, estimator, space, monkeypatch):
    counted = spy(monkeypatch, method_features, "learn_vocabulary")
    fixed = {"analyzer": "char", "ngram_range": (2, 3), "min_df": 2}
    tuned = gallae.tune(
        *rows, space=space | {"weighting": ["nnn", "ltc", "bnc", "sklearn"]}, **fixed
    )
    assert len(counted) == 1
    assert sorted(trial["number"] for trial in tuned.trials) == list(range(1, 17))
    scores = [trial["validation"] for trial in tuned.trials]
    assert scores == sorted(scores, reverse=True)

    _, searched, split = run._splits(Dataset.of(*rows, Options()), Options())
    texts, labels = ([column[row] for row in searched] for column in rows)
    for trial in tuned.trials[::3]:
        own = trial["settings"]
        pipeline = make_pipeline(
            gallae.Vectorizer(weighting=own["weighting"], **fixed),
            estimator(**{name: own[name] for name in space}),
        )
        found = cross_val_predict(pipeline, texts, labels, cv=PredefinedSplit(split.folds))
        assert trial["validation"] == pytest.approx(
            metrics.f1_score(labels, found, average="macro")
        )


def test_the_search_never_sees_the_rows_that_validate_the_winner(rows):
    texts, labels = rows
    space = {"alpha": [0.1, 1], "analyzer": ["word", "char"], "min_df": [1, 2]}
    first = gallae.tune(texts, labels, space=space)
    outer, searched, split = run._splits(Dataset.of(*rows, Options()), Options())
    held = outer.held.tolist()
    changed = [f"{text[::-1]} the order" if row in held else text for row, text in enumerate(texts)]
    second = gallae.tune(changed, labels, space=space)
    assert second.trials == first.trials
    assert second.model.validation["accuracy"] < first.model.validation["accuracy"]

    winner = dict(first.trials[0]["settings"])
    alone = gallae.train(*([column[row] for row in searched] for column in rows), **winner)
    right = np.equal(alone.predict([texts[row] for row in held]), [labels[row] for row in held])
    assert first.model.validation["rows"] == len(held) == len(texts) - len(split.folds)
    assert first.model.validation["accuracy"] == pytest.approx(right.mean())
    assert first.model.predict(changed) == gallae.train(texts, labels, **winner).predict(changed)


def test_groups_and_times_hold_in_both_splits(rows):
    numbers = np.arange(len(rows[0]))
    outer, searched, inner = run._splits(
        Dataset.of(*rows, Options(), group=numbers // 4), Options()
    )
    places = np.full(len(numbers), -5)
    places[searched] = inner.folds
    assert (places.reshape(-1, 4) == places[::4, None]).all()
    outer, searched, inner = run._splits(Dataset.of(*rows, Options(), time=numbers), Options())
    assert outer.held.tolist() == list(range(160, 200))
    assert searched[inner.held].tolist() == list(range(128, 160))


@pytest.mark.parametrize("search", ["grid", "random", "bayes"])
def test_an_interrupted_search_resumes_to_the_same_result(rows, search, tmp_path, planned):
    asked = {"search": search, "space": RANGES, "trials": 11, "folds": 2}
    whole = gallae.tune(*rows, **asked)

    def interrupt(message):
        if message.startswith("Searching: 9 "):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gallae.tune(*rows, **asked, journal=tmp_path / "trials", progress=interrupt)
    planned.clear()
    resumed = gallae.tune(*rows, **asked, journal=tmp_path / "trials", threads=1)
    assert resumed.trials == whole.trials
    assert len({json.dumps(trial["settings"]) for trial in whole.trials}) == 11
    assert len(planned) == 2


@pytest.mark.filterwarnings("ignore:The trials in")
@pytest.mark.parametrize(
    "change",
    ["text", "label", {"seed": 1}, {"folds": 3}, {"metric": "accuracy"}, {"lowercase": False}],
)
def test_trials_of_other_data_or_settings_are_not_reused(rows, change, tmp_path, planned):
    texts, labels = map(list, rows)
    asked = {"space": {"alpha": [0.1, 1]}, "journal": tmp_path / "trials"}
    gallae.tune(texts, labels, **asked)
    if change == "text":
        texts[7] += "!"
    elif change == "label":
        labels[7] = next(label for label in labels if label != labels[7])
    gallae.tune(texts, labels, **asked, **(change if isinstance(change, dict) else {}))
    assert len(planned) == 4


def test_another_file_is_not_taken_for_a_journal(rows, tmp_path):
    (path := tmp_path / "notes").write_text("my notes")
    with pytest.raises(gallae.GallaeError, match="not overwritten"):
        gallae.tune(*rows, journal=path)
    assert path.read_text() == "my notes"


@pytest.mark.parametrize("search", ["random", "bayes"])
def test_a_search_ends_with_its_space_or_its_time(rows, search):
    assert len(gallae.tune(*rows, search=search, space={"alpha": [0.1, 1, 3]}).trials) == 3
    space = {"k": {"low": 1, "high": 4}}
    assert len(gallae.tune(*rows, search=search, space=space, folds=2).trials) == 4
    assert len(gallae.tune(*rows, search=search, seconds=1e-9).trials) == 1


def test_bayes_moves_towards_the_good_values(rows):
    space = {"alpha": {"low": 1e-2, "high": 1e10, "log": True}}
    trials = gallae.tune(*rows, space=space, trials=20, folds=2, analyzer="char").trials
    later = [trial["settings"]["alpha"] for trial in trials if trial["number"] > 8]
    assert np.median(later) < 100


def test_kiwi_reads_each_text_once(examples, monkeypatch):
    documents = gallae.read_documents(examples / "support_ko.csv")
    calls = spy(monkeypatch, terms, "read_morphemes")
    space = {"analyzer": ["morpheme", "lemma", "word"], "pos": ["none", ["NOUN", "VERB"]]}
    tuned = gallae.tune(documents.texts[:100], documents.labels[:100], space=space, method="nb")
    assert len(tuned.trials) == 6 and len(calls) == 1


def test_several_labels_and_leave_one_out(rows):
    labels = [[label, *["asks"] * ("?" in text)] for text, label in zip(*rows, strict=True)]
    asked = {"method": "knn", "validation": "loo", "metric": "roc_auc"}
    tuned = gallae.tune(rows[0], labels, space={"k": [1, 9]}, **asked)
    assert tuned.model.multilabel
    best, memorised = tuned.trials
    assert memorised["settings"]["k"] == 1
    assert memorised["training"] == 1 > best["training"] > best["validation"]


def test_settings_that_do_not_apply_make_no_more_trials():
    table = {
        "method": ["svm", "knn"],
        "analyzer": ["word", "char"],
        "stop_words": ["none", "english"],
        "ngram_range": [1, 2],
        "C": [1, 2],
        "knn": {"k": {"low": 1, "high": 9, "log": True, "steps": 3}},
    }
    grid = whole_grid(read_space(table, {}))
    assert len(grid) == 3 * 2 + 3 * 3
    assert grid[-1] == {"method": "knn", "analyzer": "char", "ngram_range": (1, 2), "k": 9}
    assert len(whole_grid(read_space(table, {"method": "svm", "C": 5}))) == 3


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"space": {"alpah": [1]}}, "Did you mean alpha"),
        ({"space": {"method": "svm", "k": [1]}}, "no setting 'k'"),
        ({"space": {"method": ["svm", "forest"]}}, "method is 'forest'"),
        ({"space": {"method": "nb", "svm": {"C": [1]}}}, "never be tried"),
        ({"space": {"C": []}}, "no values"),
        ({"space": {"C": [1, -1]}, "search": "bayes"}, "C is -1"),
        ({"space": {"C": {"min": 1, "max": 2}}}, "low = "),
        ({"space": {"C": {"low": 0, "high": 2, "log": True}}}, "C.low is 0"),
        ({"space": {"trial": [{"method": "nb", "C": 1}]}}, "no setting 'C'"),
        ({"space": {"C": [1, 2]}, "search": "manual"}, "--search grid"),
        ({"space": dict.fromkeys(["k", "min_df", "max_df"], range(1, 1000))}, "limit of 10,000"),
        ({"kk": 3}, "no setting 'kk'"),
        ({"metric": "luck"}, "metric is 'luck'"),
        ({"trials": 0}, "trials is 0"),
    ],
)
def test_a_bad_request_is_refused_before_any_trial(rows, asked, message, planned):
    with pytest.raises(gallae.GallaeError, match=message):
        gallae.tune(*rows, **asked)
    assert not planned


def test_metrics_equal_scikit_learns():
    random = np.random.default_rng(0)
    truth = random.choice(3, 300, p=[0.6, 0.3, 0.1])
    scores = random.normal(size=(300, 3)) * 0.5 + 0.5 * np.eye(3)[truth]
    chosen, chances = scores.argmax(axis=1), np.exp(scores) / np.exp(scores).sum(1, keepdims=True)
    expected = {
        Metric("accuracy"): metrics.accuracy_score(truth, chosen),
        Metric("weighted_f1", 2): metrics.f1_score(truth, chosen, average="weighted"),
        Metric("micro_f1"): metrics.f1_score(truth, chosen, average="micro"),
        Metric("precision"): metrics.precision_score(truth, chosen, average="macro"),
        Metric("recall", 2): metrics.recall_score(truth == 2, chosen == 2),
        Metric("fbeta", 1, 2.0): metrics.fbeta_score(truth == 1, chosen == 1, beta=2),
        Metric("roc_auc"): metrics.roc_auc_score(truth, chances, multi_class="ovr"),
        Metric("average_precision", 2): metrics.average_precision_score(truth == 2, chances[:, 2]),
    }
    for metric, value in expected.items():
        assert metric.both((truth, -scores), (truth, scores), Labels([0, 1, 2]))[
            1
        ] == pytest.approx(value), metric
