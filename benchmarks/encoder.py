"""What a sentence encoder adds to the default n-grams, against its targets.

    GALLAE_DATA=FOLDER python benchmarks/encoder.py [banking77] [clinc150] [ynat]

    GALLAE_DATA=FOLDER python benchmarks/encoder.py --candidates [banking77] [ynat]

The first run downloads two encoders and encodes 43,000 texts. Later runs read the vector cache.
``--candidates`` instead compares the encoders from which ``--encoder auto`` was chosen, on three
sets in the language of each set named.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import gallae
from gallae.features.encoders.reference import ENGLISH, MULTILINGUAL, Reference
from gallae.text.normalize import normalize

ACCURACY = {"banking77": 93.7, "clinc150": 95.7}
GAIN, FEW_ROWS, SEEDS = 5, 350, range(3)
# The built-in word vectors stay out, so that the gain is the encoder's own.
NGRAMS = {"word_vectors": False}
CANDIDATES = {
    ("banking77", "clinc150", "mr"): [
        ENGLISH,
        "sentence-transformers/all-MiniLM-L12-v2",
        "intfloat/e5-small-v2",
        "sentence-transformers/all-mpnet-base-v2",
    ],
    ("ynat", "nsmc", "3i4k"): [
        MULTILINGUAL,
        "sentence-transformers/paraphrase-multilingual-mpnet-base-v2",
    ],
}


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
        model = gallae.train(*train, encoder=choice, seed=seed, set=NGRAMS)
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


def compare_candidates(data, wanted, train_rows=300, test_rows=600):
    for sets, encoders in CANDIDATES.items():
        if not set(sets) & set(wanted):
            continue
        print("macro-F1 on", *sets)
        rows = [
            (read(data / name / "train.tsv", train_rows), read(data / name / "test.tsv", test_rows))
            for name in sets
        ]
        for encoder in [None, *encoders]:
            if encoder:
                # Prediction only reads the cache, so the test texts are put there for the next run.
                texts = [text for _, test in rows for text in test[0]]
                Reference.choose(encoder)[1].vectors(normalize(texts, False), keep=True)
            scores = [
                100 * gallae.train(*train, encoder=encoder, set=NGRAMS).evaluate(*test)["macro_f1"]
                for train, test in rows
            ]
            print(
                *(f"{x:5.1f}" for x in scores), f" mean {np.mean(scores):.1f}", encoder, flush=True
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=[*ACCURACY, "ynat"])
    parser.add_argument("--ynat-test-rows", type=int, help="test on a random sample of this size")
    parser.add_argument("--candidates", action="store_true", help="compare the candidates for auto")
    given = parser.parse_args()
    if not os.environ.get("GALLAE_DATA"):
        print("Skipped: GALLAE_DATA is not set.")
        return 0
    if given.candidates:
        return compare_candidates(Path(os.environ["GALLAE_DATA"]), given.sets)
    met = []
    for name in given.sets:
        train, test = (Path(os.environ["GALLAE_DATA"], name, f"{x}.tsv") for x in ("train", "test"))
        if name in ACCURACY:
            what, target = "accuracy", ACCURACY[name]
            found = compare(name, read(train), read(test), ENGLISH, "accuracy")[1]
        else:
            what, target, rows = "mean gain in macro-F1", GAIN, read(test, given.ynat_test_rows)
            pairs = [
                compare(
                    f"{name}, seed {s}", read(train, FEW_ROWS, s), rows, MULTILINGUAL, "macro_f1", s
                )
                for s in SEEDS
            ]
            found = np.diff(pairs).mean()
        met.append(found >= target)
        print(f"{name}: {what} {found:.2f}, target {target}: {'met' if met[-1] else 'MISSED'}\n")
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
