"""Files of format 1 that named methods wrote must keep their answers. Never write them again."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gallae
from gallae.files.archive import read_archive, write_archive

FOLDER = Path(__file__).parent / "format1"
PINNED = json.loads((FOLDER / "named.json").read_text("utf-8"))


@pytest.mark.parametrize("name", PINNED["models"])
def test_a_format_1_file_keeps_its_answers(name):
    model, expected = gallae.load(FOLDER / f"{name}.gallae"), PINNED["models"][name]
    assert model.predict(PINNED["texts"]) == expected["predicted"]
    chances = model.predict_proba(PINNED["texts"])
    np.testing.assert_allclose(chances, expected["probabilities"], atol=1e-5)


def test_predicting_imports_no_scikit_learn():
    script = (
        "import sys, gallae\n"
        "for path in sys.argv[1:]: gallae.load(path).explain('refund')\n"
        "assert not {'sklearn', 'kiwipiepy', 'optuna'} & set(sys.modules)"
    )
    paths = [FOLDER / f"{name}.gallae" for name in PINNED["models"]]
    subprocess.run([sys.executable, "-c", script, *paths], check=True)


@pytest.mark.parametrize(
    ("name", "array", "change"),
    [
        ("named_linear", "weights", lambda x: x[1:]),
        ("named_linear", "weights", lambda x: x * np.nan),
        ("named_linear", "0/frequencies", lambda x: x[1:]),
        ("named_linear", "1/parent_distances", lambda x: x + 10**6),
        ("named_neighbors", "indices", lambda x: x + 10**6),
        ("named_neighbors", "indptr", lambda x: x[::-1]),
        ("named_neighbors", "targets", lambda x: x + 50),
        ("named_neighbors", "scale", lambda x: x[1:]),
        ("named_neighbors_several", "members", lambda x: x[1:]),
    ],
)
def test_a_damaged_array_is_refused(name, array, change, tmp_path):
    archive = read_archive(FOLDER / f"{name}.gallae", "model", 1)
    arrays = archive.arrays | {f"0/{array}": change(archive.arrays[f"0/{array}"])}
    write_archive(tmp_path / "bad.gallae", "model", 1, archive.settings, arrays)
    with pytest.raises(gallae.GallaeError, match="damaged"):
        gallae.load(tmp_path / "bad.gallae")
