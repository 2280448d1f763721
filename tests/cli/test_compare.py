"""``gallae compare`` and ``gallae.compare``."""

import json

import pytest

import gallae
from gallae.files.tables.writing import write_table

pytestmark = pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")

WORDS = {"a": "apple", "b": "berry", "c": "cedar"}
LABELS = [*"abc"] * 20
TEXTS = [f"{WORDS[label]} {row}" for row, label in enumerate(LABELS)]
FRESH = [f"{text} new" for text in TEXTS]


def train(labels, **options):
    return gallae.train(TEXTS, labels, effort="fast", **options)


@pytest.fixture(scope="module")
def full():
    return train(LABELS)


@pytest.fixture(scope="module")
def partial():
    return train([label.replace("c", "b") for label in LABELS])


def test_the_command(cli, tmp_path, monkeypatch, full, partial):
    monkeypatch.chdir(tmp_path)
    full.save("new.gallae")
    partial.save("old.gallae")
    write_table("d.csv", ["text", "label"], [*zip(FRESH, LABELS, strict=True), ("cedar", None)])
    done = cli("compare", "old.gallae", "new.gallae", "d.csv", "-o", "c.csv", "--json")
    result = json.loads(done.out)
    assert (result["verdict"], result["fixed"], result["broken"]) == ("better", 20, 0)
    assert result["accuracy"]["difference"] == pytest.approx(1 / 3)
    assert [x["verdict"] for x in result["classes"]] == ["unclear", "better", "better"]
    assert result["added_labels"] == ["c"]
    assert "The old model doesn't know c" in done.err
    changed = gallae.read_documents("c.csv")
    assert changed.column("row") == [*map(str, range(4, 62, 3)), "62"]
    assert changed.column("change") == ["fixed"] * 20 + ["unlabelled"]
    assert "model is worse" in cli("compare", "new.gallae", "old.gallae", "d.csv").out
    assert cli("compare", "old.gallae", "new.gallae", "d.csv", "-o", "d.csv").status == 2


def test_a_model_is_no_better_than_itself_and_seen_rows_are_named(full):
    with pytest.warns(gallae.GallaeWarning, match="trained on 60 of these 60"):
        result = gallae.compare(full, full, TEXTS, LABELS)
    assert (result["verdict"], result["changes"]) == ("unclear", [])


def test_merging_classes_wins_nothing(full, partial):
    merged = train(LABELS, label_map={"b": "x", "c": "x"})
    other = train(LABELS, label_map={"c": "b"})
    for old, new, given in ((full, merged, None), (merged, other, None), (full, partial, "c")):
        result = gallae.compare(old, new, FRESH, LABELS, label_map=given and {given: "b"})
        assert (result["accuracy"]["old"], result["accuracy"]["new"]) == (1, 1)
        assert [x["support"] for x in result["classes"]] == [20, 40]


def test_numbers_match_their_text():
    numbers = train(["abc".index(label) for label in LABELS])
    result = gallae.compare(numbers, numbers, FRESH, [*"012"] * 20)
    assert result["accuracy"]["new"] == 1


def test_several_labels_a_row(full):
    sets = [[label] if label == "c" else [label, "fruit"] for label in LABELS]
    result = gallae.compare(full, train(sets), FRESH, sets)
    assert (result["verdict"], result["fixed"]) == ("better", 40)
    assert result["changes"][0] == {
        "row": 0,
        "change": "fixed",
        "label": ["a", "fruit"],
        "old": ["a"],
        "new": ["a", "fruit"],
    }


def test_no_labels(full):
    with pytest.raises(gallae.GallaeError, match="No row has a label"):
        gallae.compare(full, full, ["apple"], [None])
