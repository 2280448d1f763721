"""Texts that fit no class, and the floor that ``min_confidence`` sets."""

import csv
import io
import json

import numpy as np
import pytest

import gallae
from gallae.classify.decision import Decision, FitBar
from gallae.server.answering import Answerer
from gallae.server.supervisor import Supervisor

OFF_TOPIC = [
    "I want to kill myself",
    "Who won the football match last night?",
    "The senator spoke about foreign policy",
    "Recommend a good science fiction novel",
    "Whales sing to each other across oceans",
    "Teach me some Spanish verbs",
    "The plot was dull and the acting wooden",
    "Jupiter has ninety moons",
]


@pytest.fixture(scope="module")
def model(english):
    return gallae.train(english.texts[:300], english.labels[:300])


def marked(model, texts):
    return np.array([answer.needs_review for answer in model.classify(texts)])


def test_a_text_between_two_classes_fits_and_one_near_none_does_not():
    # Both rows have a confidence of about a half. Their leads are 4 and 0.75.
    logits = np.array([[8.0, 8, 0, 0], [1, 0, 0, 0], [1, 0, 0, 0], [4, 0, 0, 0]])
    decision = Decision(np.zeros(4), fit_bar=FitBar(3.5, 3.0))
    found = decision.doubtful(logits, decision.choose(logits)[1], np.array([0, 0, 1, 0]))
    # The third is saved by its wording, and the fourth by its confidence of 0.95.
    assert found.tolist() == [False, True, False, False]


def test_there_is_no_bar_where_such_a_text_has_an_answer_of_its_own():
    logits, familiar = np.random.default_rng(0).normal(size=(100, 2)), np.zeros(100)
    even, uneven = (np.eye(2, dtype=bool)[(np.arange(100) < x).astype(int)] for x in (50, 10))
    bar = FitBar.learn(leads := Decision(np.zeros(2)).leads(logits), familiar, even)
    assert np.count_nonzero(np.abs(logits[:, 0] - logits[:, 1]) / 2 < bar.least) == 4
    assert FitBar.learn(leads, familiar, uneven) is None
    assert FitBar.learn(leads, familiar, even * (np.arange(100) > 0)[:, None]) is None


def test_plain_training_marks_other_subjects_and_few_of_its_own(model, english, tmp_path):
    model.save(tmp_path / "a.gallae")
    for each in (model, gallae.load(tmp_path / "a.gallae")):
        assert marked(each, OFF_TOPIC).mean() >= 0.75
        assert marked(each, english.texts[300:]).mean() < 0.1
    assert 0.9 < model.validation["coverage"] < 1


def test_every_door_takes_a_floor(model, english, cli, tmp_path):
    texts, path = english.texts[300:], tmp_path / "a.gallae"
    model.save(path)
    low = np.array([answer.confidence < 0.8 for answer in model.classify(texts)])
    wanted = (low | marked(model, texts)).tolist()
    assert sum(wanted) - marked(model, texts).sum() > 10 and not all(wanted)

    rows = english.texts[:300], english.labels[:300]
    trained = gallae.TextClassifier(min_confidence=0.8).fit(*rows).model_
    Supervisor(path).start([answerer := Answerer(0.8)])
    served = answerer.current.model
    for each in (trained, served, gallae.load(path, min_confidence=0.8)):
        assert marked(each, texts).tolist() == wanted
    with (tmp_path / "new.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["text"], *zip(texts)])
    frame = gallae.predict(model, tmp_path / "new.csv", min_confidence=0.8)
    assert frame["needs_review"].to_list() == wanted
    printed = cli("predict", path, tmp_path / "new.csv", "--min-confidence", 0.8).out
    assert [
        x["needs_review"].lower() == "true" for x in csv.DictReader(io.StringIO(printed))
    ] == wanted
    sure = texts[wanted.index(False)]
    said = cli("predict", path, "--say", sure, "--min-confidence", 1, "--json").out
    assert json.loads(said)["needs_review"]


@pytest.mark.parametrize("floor", [-0.1, 80, "high"])
def test_a_floor_is_a_probability(floor, model, tmp_path):
    model.save(tmp_path / "a.gallae")
    with pytest.raises(gallae.GallaeError, match="min_confidence"):
        gallae.load(tmp_path / "a.gallae", min_confidence=floor)
    with pytest.raises(gallae.GallaeError, match="min_confidence"):
        gallae.train(["a", "b"], ["a", "b"], min_confidence=floor)
