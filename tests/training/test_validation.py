"""The validated score must estimate what new rows will get."""

import numpy as np
import pytest
from sklearn import metrics

import gallae
from gallae.evaluation.labels import Labels
from gallae.evaluation.metrics import score
from gallae.training.dataset import Dataset
from gallae.training.options import Options
from gallae.training.splitting import choose_split


def hinting(labels, chance, seed=0):
    random = np.random.default_rng(seed)
    return [
        " ".join(
            f"w{x if random.random() < chance else 'n'}y{random.integers(9)}x" for _ in "8" * 8
        )
        for x in labels
    ]


@pytest.fixture(scope="module")
def cycling():
    labels = [*"abcde"] * 200
    return gallae.train(hinting(labels, 0.15), labels, effort="fast"), labels


@pytest.mark.filterwarnings("ignore:.*also in the training")
def test_labels_that_cycle_down_the_file_are_scored_fairly(cycling):
    model, labels = cycling
    tested = model.evaluate(hinting(labels * 3, 0.15, seed=1), labels * 3)
    assert model.validation["accuracy"] == pytest.approx(tested["accuracy"], abs=0.035)
    promised, kept = model.validation["automation"], tested["automation"]
    assert kept["threshold"] == promised["threshold"]
    assert 0.5 < promised["share"] == pytest.approx(kept["share"], abs=0.05)
    assert kept["accuracy"] == pytest.approx(0.9, abs=0.035)


def test_held_out_predictions_give_the_scores_of_the_whole_and_of_each_fold(cycling):
    model, labels = cycling
    held = {name: np.array(column) for name, column in model.held_out().items()}
    assert held["row"].tolist() == list(range(1000)) and held["label"].tolist() == labels
    assert model.validation["accuracy"] == (held["label"] == held["predicted"]).mean()
    for fold in model.validation["folds"]:
        pair = (held[name][held["fold"] == fold["fold"]] for name in ("label", "predicted"))
        assert fold["macro_f1"] == pytest.approx(metrics.f1_score(*pair, average="macro"))
    assert len(model.validation["folds"]) == 7


def test_asking_for_the_usual_goal_gives_the_share_that_was_announced(cycling):
    model, labels = cycling
    asked = gallae.train(hinting(labels, 0.15), labels, effort="fast", auto_accuracy=0.9)
    announced = model.validation["automation"]
    assert asked.validation["automation"] == announced
    assert asked.validation["coverage"] == announced["share"]
    assert asked.info()["review_below"] == announced["threshold"]


def test_a_goal_out_of_reach_is_not_met():
    labels = [*"abcde"] * 40
    automation = gallae.train(hinting(labels, 0), labels, effort="fast").validation["automation"]
    assert not automation["met"] and automation["share"] < 0.05


@pytest.mark.filterwarnings("ignore:Too few rows")
@pytest.mark.parametrize("method", ["auto", "nb", "knn", "svm", "logistic", "nbsvm"])
def test_the_only_row_of_a_class_is_scored_as_a_miss(method):
    labels = [*"ab" * 15, "c", "d"]
    scores = gallae.train(hinting(labels, 1), labels, method=method).validation
    assert (scores["rows"], scores["accuracy"]) == (32, 30 / 32)
    assert scores["macro_f1"] < 0.5


def test_a_class_that_was_never_scored_is_named():
    labels = ["old"] * 6 + [*"ab"] * 20
    with pytest.warns(gallae.GallaeWarning, match="No held-out row has the label old"):
        model = gallae.train(hinting(labels, 1), labels, time=range(46), effort="fast")
    assert model.validation["unscored_labels"] == ["old"]


@pytest.mark.parametrize("rows", [1, 3])
def test_the_interval_of_many_small_classes_holds_their_score(rows):
    random, truth = np.random.default_rng(0), np.repeat(np.arange(2000), rows)
    predicted = np.where(random.random(len(truth)) < 0.3, truth, random.permutation(truth))
    scores = score(truth, predicted, Labels(list(range(2000))))
    low, high = scores["intervals"]["macro_f1"]
    assert low + 0.005 < scores["macro_f1"] < high - 0.005


def test_no_later_row_is_trained_on_however_texts_repeat():
    texts = ["thank you" if n % 3 else f"text {n}" for n in range(100)]
    dataset = Dataset.of(texts, [*"ab"] * 50, Options(), time=range(100))
    assert choose_split(dataset, Options()).held.tolist() == list(range(80, 100))


def test_the_later_rows_of_an_earlier_group_are_neither_trained_on_nor_scored():
    labels = [*"ab"] * 50
    group = [n if n % 10 else "regular" for n in range(100)]
    model = gallae.train(hinting(labels, 0.5), labels, time=range(100), group=group, effort="fast")
    assert model.held_out()["row"] == [n for n in range(80, 100) if n % 10]


@pytest.mark.filterwarnings("ignore:.*also in the training")
def test_a_whole_number_is_one_class_however_it_is_written():
    texts = hinting([0, 1] * 20, 1)
    model = gallae.train(texts, [0.0, 1.0, 0, 1] * 10, effort="fast")
    assert list(map(repr, model.labels)) == ["0", "1"]
    for labels in ([0.0, 1.0], ["0.0", "1.0"], ["0", "1"]):
        assert model.evaluate(texts, labels * 20)["accuracy"] == 1


@pytest.mark.parametrize(
    "rows", [[[1, 0], [0, 1]], [["1", "0"], ["0", "1"]], [(0.0, 0.0, 1.0), np.array([1, 1, 0])]]
)
def test_rows_of_zeros_and_ones_are_not_taken_for_labels(rows):
    with pytest.raises(gallae.GallaeError, match="zeros and ones"):
        gallae.train(hinting([0, 1] * 20, 1), rows * 20)
