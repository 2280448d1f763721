"""Cosine kNN on ynat: gallae.KNN against scikit-learn's KNeighborsClassifier, in the same run.

    GALLAE_DATA=FOLDER python benchmarks/neighbors.py

Each time is the best of several for fitting and predicting the test file. Both sides get the same
TF-IDF matrices, and the peer gets its fastest mix of precision, threads and block size.
"""

import argparse
import os
import sys
import time
from itertools import product
from pathlib import Path

import numpy as np
from sklearn import config_context
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import KNeighborsClassifier

from gallae import KNN

VIEWS = {
    "words 1-2": {"analyzer": "word", "ngram_range": (1, 2)},
    "characters 1-4": {"analyzer": "char", "ngram_range": (1, 4)},
}
# The peer's settings are tried on this many test rows, and the fastest is timed on them all.
TRIAL_ROWS = 1000


def read(path):
    rows = [line.split("\t") for line in path.read_text("utf-8").rstrip("\n").split("\n")[1:]]
    return [text for text, _ in rows], np.array([label for _, label in rows])


def timed(model, train, labels, test, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        predicted = model.fit(train, labels).predict(test)
        times.append(time.perf_counter() - start)
    return min(times), predicted


def timed_peer(setting, k, train, labels, test, repeats):
    dtype, jobs, megabytes = setting
    peer = KNeighborsClassifier(k, metric="cosine", algorithm="brute", n_jobs=jobs)
    with config_context(working_memory=megabytes):
        return timed(peer, train.astype(dtype), labels, test.astype(dtype), repeats)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("-k", type=int, default=15, help="neighbours (default 15)")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each side (default 3)")
    options = parser.parse_args()
    if not os.environ.get("GALLAE_DATA"):
        print("Skipped: set GALLAE_DATA to the folder that holds ynat.", file=sys.stderr)
        return
    folder = Path(os.environ["GALLAE_DATA"]) / "ynat"
    (texts, labels), (test_texts, truth) = read(folder / "train.tsv"), read(folder / "test.tsv")
    print("| TF-IDF of | gallae | scikit-learn | ratio | accuracies | peer's dtype, n_jobs, MB |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, view in VIEWS.items():
        vectorizer = TfidfVectorizer(**view, min_df=2, sublinear_tf=True, dtype=np.float32)
        train, test = vectorizer.fit_transform(texts), vectorizer.transform(test_texts)
        KNN(options.k).fit(train, labels).predict(test[:1])  # compiles or loads the kernels
        ours, predicted = timed(KNN(options.k), train, labels, test, options.repeats)
        trials = {
            setting: timed_peer(setting, options.k, train, labels, test[:TRIAL_ROWS], 1)[0]
            for setting in product(["float32", "float64"], [1, -1], [32, 128, 1024])
        }
        best = min(trials, key=trials.get)
        theirs, expected = timed_peer(best, options.k, train, labels, test, options.repeats)
        print(
            f"| {name} | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f} | "
            f"{np.mean(predicted == truth):.4f}, {np.mean(expected == truth):.4f} | "
            f"{', '.join(map(str, best))} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
