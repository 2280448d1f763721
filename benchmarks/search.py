"""A 16-point grid with 5 folds on ynat: gallae.tune against GridSearchCV, in the same run.

    GALLAE_DATA=FOLDER python benchmarks/search.py

Both sides do the same work on every core: set a fifth of train.tsv aside, search the rest, score
the winner on that fifth, and refit it on all rows. The pipeline is sublinear TF-IDF of character
n-grams with a linear SVM. The "plain" peer has scikit-learn's defaults. The "tuned" one caches each
fold's fitted vectorizer, and stops its solver at LIBLINEAR's own, looser tolerance.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC

import gallae

RANGES = [(1, 2), (1, 3), (2, 3), (1, 4)]
COSTS = [0.1, 0.3, 1.0, 3.0]
FOLDS = 5


def run_gallae(texts, labels):
    tuned = gallae.tune(
        texts,
        labels,
        search="grid",
        space={"ngram_range": RANGES, "C": COSTS},
        folds=FOLDS,
        method="svm",
        analyzer="char",
        weighting="sklearn-sublinear",
        min_df=2,
        max_features=None,
    )
    best = tuned.trials[0]
    winner = best["settings"]["ngram_range"], best["settings"]["C"]
    return tuned.model, winner, best["validation"], tuned.model.validation["macro_f1"]


def run_peer(texts, labels, tuned):
    searched, aside, searched_labels, aside_labels = train_test_split(
        texts, labels, test_size=0.2, stratify=labels, random_state=0
    )
    with tempfile.TemporaryDirectory() as cache:
        steps = [
            ("terms", TfidfVectorizer(analyzer="char", sublinear_tf=True, min_df=2)),
            ("svm", LinearSVC(tol=0.1 if tuned else 1e-4, random_state=0)),
        ]
        search = GridSearchCV(
            Pipeline(steps, memory=cache if tuned else None),
            {"terms__ngram_range": RANGES, "svm__C": COSTS},
            scoring="f1_macro",
            cv=StratifiedKFold(FOLDS, shuffle=True, random_state=0),
            n_jobs=-1,
        ).fit(searched, searched_labels)
        held = search.score(aside, aside_labels)
        model = clone(search.best_estimator_).set_params(memory=None).fit(texts, labels)
    winner = search.best_params_["terms__ngram_range"], search.best_params_["svm__C"]
    return model, winner, search.best_score_, held


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peers", nargs="*", choices=["plain", "tuned"], help="default: both")
    parser.add_argument("--every", type=int, default=1, help="use every Nth row (default 1)")
    options = parser.parse_args()
    if not os.environ.get("GALLAE_DATA"):
        print("Skipped: set GALLAE_DATA to the folder that holds ynat.", file=sys.stderr)
        return
    folder = Path(os.environ["GALLAE_DATA"]) / "ynat"
    train, test = (gallae.read_documents(folder / name) for name in ("train.tsv", "test.tsv"))
    texts, labels = train.texts[:: options.every], train.labels[:: options.every]
    run_gallae(train.texts[::100], train.labels[::100])  # compiles or loads the kernels

    print(f"ynat, {len(texts):,} rows, {len(RANGES) * len(COSTS)} points, {FOLDS} folds\n")
    print("| side | seconds | times gallae's | winner | folds' F1 | set-aside F1 | test F1 |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    ours = None
    for side in ["gallae", *(["plain", "tuned"] if options.peers is None else options.peers)]:
        start = time.perf_counter()
        model, (ngrams, cost), folds, aside = (
            run_gallae(texts, labels)
            if side == "gallae"
            else run_peer(texts, labels, side == "tuned")
        )
        seconds = time.perf_counter() - start
        ours = ours or seconds
        tested = f1_score(test.labels, model.predict(test.texts), average="macro")
        print(
            f"| {side} | {seconds:.1f} | {seconds / ours:.1f} | {ngrams}, C={cost} | {folds:.4f} "
            f"| {aside:.4f} | {tested:.4f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
