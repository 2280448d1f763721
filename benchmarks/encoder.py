"""What a sentence encoder adds to the default classifier, against its targets.

    GALLAE_DATA=FOLDER python benchmarks/encoder.py [banking77] [clinc150] [ynat]

The first run downloads two encoders and encodes 43,000 texts. Later runs read the vector cache.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import gallae
from gallae.features.encoders.reference import Reference
from gallae.text.normalize import normalize

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
KOREAN = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ACCURACY = {"banking77": 93.7, "clinc150": 95.7}
GAIN, FEW_ROWS, SEEDS = 5, 350, range(3)


def read(path, rows=None, seed=0):
    found = gallae.read_documents(path)
    if rows is None:
        return found.texts, found.labels
    chosen = np.random.default_rng(seed).choice(len(found.texts), rows, replace=False)
    return [found.texts[row] for row in chosen], [found.labels[row] for row in chosen]


def compare(name, train, test, encoder, score, seed=0):
    # Prediction only reads the cache, so the test texts are put there for the next run.
    Reference.choose(encoder)[1].vectors(normalize(test[0], False), keep=True)
    tested = []
    for choice in (None, encoder):
        model = gallae.train(*train, encoder=choice, seed=seed)
        tested.append(100 * model.evaluate(*test)[score])
        with tempfile.TemporaryDirectory() as folder:
            model.save(file := Path(folder, "model"))
            size = file.stat().st_size / 1e6
        print(
            f"{name:14} {'encoder' if choice else 'n-grams'}  {score} {tested[-1]:.2f} "
            f"(validation {100 * model.validation[score]:.2f}), {size:.1f} MB",
            flush=True,
        )
    return tested


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=[*ACCURACY, "ynat"])
    parser.add_argument("--ynat-test-rows", type=int, help="test on a random sample of this size")
    given = parser.parse_args()
    if not os.environ.get("GALLAE_DATA"):
        print("Skipped: GALLAE_DATA is not set.")
        return 0
    met = []
    for name in given.sets:
        train, test = (Path(os.environ["GALLAE_DATA"], name, f"{x}.tsv") for x in ("train", "test"))
        if name in ACCURACY:
            what, target = "accuracy", ACCURACY[name]
            found = compare(name, read(train), read(test), ENGLISH, "accuracy")[1]
        else:
            what, target, rows = "mean gain in macro-F1", GAIN, read(test, given.ynat_test_rows)
            pairs = [
                compare(f"{name}, seed {s}", read(train, FEW_ROWS, s), rows, KOREAN, "macro_f1", s)
                for s in SEEDS
            ]
            found = np.diff(pairs).mean()
        met.append(found >= target)
        print(f"{name}: {what} {found:.2f}, target {target}: {'met' if met[-1] else 'MISSED'}\n")
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
