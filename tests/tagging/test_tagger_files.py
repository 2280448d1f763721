"""Saved taggers: old files keep their answers, and damaged ones are refused."""

import json
from pathlib import Path

import numpy as np
import pytest

import gallae
from gallae.files.archive import read_archive, write_archive

# Written once, in format 1, from model-written sentences. Never write them again: a change that
# fails these tests breaks users' files, and needs a new format with the old one still read.
FOLDER = Path(__file__).parent / "format1"
PINNED = json.loads((FOLDER / "predictions.json").read_text(encoding="utf-8"))
each_file = pytest.mark.parametrize("name", PINNED)


def parts(name):
    archive = read_archive(FOLDER / f"{name}.tagger", "tagger", 1)
    return archive.settings, archive.arrays


@pytest.fixture
def load(tmp_path):
    def rewritten(settings, arrays, kind="tagger", version=1):
        write_archive(tmp_path / "bad.tagger", kind, version, settings, arrays)
        return gallae.load_tagger(tmp_path / "bad.tagger")

    return rewritten


@each_file
def test_format_1_keeps_its_predictions(name):
    tags = gallae.load_tagger(FOLDER / f"{name}.tagger").tag(PINNED[name]["sentences"])
    assert [" ".join(row) for row in tags] == PINNED[name]["tags"]


@each_file
def test_a_missing_or_misshapen_array_is_named(name, load):
    settings, arrays = parts(name)
    for key, array in arrays.items():
        others = {other: value for other, value in arrays.items() if other != key}
        for damaged in (others, others | {key: array[None]}, others | {key: array.astype("f8")}):
            with pytest.raises(gallae.GallaeError, match=f"bad.tagger is damaged.*'{key}'"):
                load(settings, damaged)


@each_file
def test_an_extreme_value_is_refused_or_harmless(name, load):
    settings, arrays = parts(name)
    sentences = PINNED[name]["sentences"]
    for key, array in arrays.items():
        limits = np.finfo(array.dtype) if array.dtype.kind == "f" else np.iinfo(array.dtype)
        filled = (np.full_like(array, value) for value in (0, limits.min, limits.max))
        for damaged in (*filled, array[:0], array[:-1]):
            try:
                tagger = load(settings, arrays | {key: damaged})
            except gallae.GallaeError as error:
                assert "is damaged" in str(error)
            else:
                assert list(map(len, tagger.tag(sentences))) == list(map(len, sentences))


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("crf", "states", 400),
        ("crf", "state_tags", 400),
        ("crf", "templates", 30),
        ("crf", "values", np.nan),
        ("hmm", "values", -1),
        ("hmm", "prior", 0),
        ("tree", "nodes", 0),
        ("tree", "nodes", -5000),
        ("brill", "conditions", 30),
        ("brill", "results", 400),
    ],
)
def test_a_value_that_a_kernel_would_trust_is_checked(name, key, value, load):
    settings, arrays = parts(name)
    with pytest.raises(gallae.GallaeError, match=f"'{key}'"):
        load(settings, arrays | {key: np.full_like(arrays[key], value)})


@pytest.mark.parametrize(
    "change",
    [
        {"method": "os.system"},
        {"tags": []},
        {"tags": [1, 2]},
        {"columns": -1},
        {"columns": True},
        {"settings": {"rules": [1]}},
        {"source_column": 3},
        {"rules": None},
    ],
)
def test_damaged_settings_are_named(change, load):
    settings, arrays = parts("brill")
    with pytest.raises(gallae.GallaeError, match=f"damaged.*'{next(iter(change))}'"):
        load(settings | change, arrays)


def test_other_files_are_told_apart(load, tmp_path):
    with pytest.raises(gallae.GallaeError, match="holds a model, not a tagger"):
        load(*parts("hmm"), kind="model")
    with pytest.raises(gallae.GallaeError, match="Upgrade gallae"):
        load(*parts("hmm"), version=99)
    (tmp_path / "cut").write_bytes((FOLDER / "hmm.tagger").read_bytes()[:900])
    with pytest.raises(gallae.GallaeError, match="truncated"):
        gallae.load_tagger(tmp_path / "cut")
