"""``classes``: training from names alone, and names beside a few labels."""

import json
import warnings

import numpy as np
import pytest

import gallae
from gallae.files.tables.class_list import read_classes
from gallae.model.model import classifier_of
from gallae.training.learners.class_names import name_words

pytestmark = pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")


def accuracy(model, texts, labels):
    return np.mean(np.equal(model.predict(texts), labels))


@pytest.mark.parametrize(
    ("label", "words"),
    [
        ("card_arrival", "card arrival"),
        ("CardArrival", "card arrival"),
        ("03. 배송 > 지연", "배송 지연"),
        ("IT과학", "it 과학"),
        *((label, "") for label in (0, True, "1", "B", "LABEL_1", "class2")),
    ],
)
def test_names_are_read_as_words(label, words):
    assert name_words(label) == words


def test_names_alone_give_a_model_that_says_so(korean, tmp_path):
    with pytest.warns(gallae.GallaeWarning, match="Nothing was validated.*about 50 rows"):
        model = gallae.train(korean.texts[:300], classes=set(korean.labels))
    assert model.validation is None and model.info()["rows"] == 0
    assert accuracy(model, korean.texts[300:], korean.labels[300:]) > 0.55
    assert np.mean([x.needs_review for x in model.classify(korean.texts[300:])]) > 0.5
    model.save(tmp_path / "m.gallae")
    assert gallae.load(tmp_path / "m.gallae").classify(korean.texts) == model.classify(korean.texts)
    assert gallae.trend(model, korean.texts, ["2024-01"] * 420)[0]["low"] is None


@pytest.mark.parametrize("texts", [[], ["hello"]])
def test_descriptions_do_for_names_and_need_no_texts(texts):
    model = gallae.train(texts, classes={0: "refund, money back", 1: "delivery; lost parcel"})
    assert model.predict(["my package never arrived", "please reimburse me"]) == [1, 0]


def test_classes_that_say_nothing_are_refused_or_named(english):
    with pytest.raises(gallae.GallaeError, match="nothing to learn from"):
        gallae.train(english.texts, classes=[0, 1])
    with pytest.warns(gallae.GallaeWarning, match="Nothing can be learnt about B"):
        gallae.train(english.texts, classes=["refund", "delivery", "B"])


def test_a_class_with_no_example_is_predicted(korean):
    labels = [x if row < 150 and x != "계정" else None for row, x in enumerate(korean.labels[:300])]
    model = gallae.train(korean.texts[:300], labels, classes={"계정": "로그인, 비밀번호, 탈퇴"})
    assert model.validation["rows"] == 300 - labels.count(None)
    scores = model.evaluate(korean.texts[300:], korean.labels[300:])
    assert next(each["f1"] for each in scores["classes"] if each["label"] == "계정") > 0.5


def test_names_help_a_few_labels_and_numbers_stay_out(english):
    blanks, numbers = [None] * 260, {x: n for n, x in enumerate(sorted(set(english.labels)))}
    named = gallae.train(english.texts[:300], english.labels[:40] + blanks)
    numbered = gallae.train(english.texts[:300], [numbers[x] for x in english.labels[:40]] + blanks)
    texts, labels = english.texts[40:], english.labels[40:]
    assert (
        accuracy(named, texts, labels)
        > accuracy(numbered, texts, [numbers[x] for x in labels]) + 0.02
    )
    assert not any("class names" in each["name"] for each in numbered.info()["learners"])
    assert [each.kind for each in classifier_of(named).scorers].count("word vectors") == 1


def test_misleading_names_stay_out(english):
    names = sorted(set(english.labels))
    swapped = dict(
        zip(names, ["winter", "violin", "tiger", "ocean", "granite", "tulip"], strict=True)
    )
    model = gallae.train(english.texts[:60], [swapped[x] for x in english.labels[:60]])
    assert not any("class names" in each["name"] for each in model.info()["learners"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "name,description\n환불,돈 돌려줘\n배송,\n환불,반품\n"),
        ("a.csv", "분류표,,\n번호,설명,분류명\n1,돈 돌려줘,환불\n2,,배송\n3,반품,환불\n"),
        ("a.csv", "class,description\n환불,돈 돌려줘,반품\n배송\n"),
        ("a.tsv", "환불\t돈 돌려줘\t반품\n배송\t\t\n"),
        ("a.json", '{"환불": "돈 돌려줘; 반품", "배송": null}'),
    ],
)
def test_a_list_of_classes_is_read_in_its_usual_forms(name, content, tmp_path):
    (tmp_path / name).write_text(content, "utf-8")
    assert read_classes(tmp_path / name) == {"환불": "돈 돌려줘; 반품", "배송": None}


@pytest.mark.parametrize("header", ["", "분류\n"])
def test_names_may_stand_one_a_line(header, tmp_path):
    (tmp_path / "a.txt").write_text(f"{header}환불\n배송 지연\n", "utf-8")
    assert list(read_classes(tmp_path / "a.txt")) == ["환불", "배송 지연"]


def test_train_and_fill_need_no_labels(cli, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = examples / "unlabelled_ko.xlsx", "--classes", examples / "classes_ko.csv"
    trained = cli("train", *given, "-o", "m.gallae", "--report", "r.html")
    assert trained.status == 0 and "Nothing was validated" in trained.err
    assert cli("info", "m.gallae").status == 0
    filled = json.loads(cli("fill", *given, "-o", "f.xlsx", "--json").out)
    assert (filled["filled"], filled["validation"]) == (420, None)
    assert filled["needs_review"] > 200


def test_the_first_labels_do_not_undo_what_the_names_gave(korean, examples):
    def accuracy(rows):
        labels = korean.labels[:rows] + [None] * (len(korean.texts) - rows)
        with warnings.catch_warnings(action="ignore"):
            model = gallae.train(korean.texts, labels, classes=examples / "classes_ko.csv")
        return model.evaluate(korean.texts[100:], korean.labels[100:])["accuracy"]

    assert min(accuracy(30), accuracy(60)) > accuracy(0) - 0.04
