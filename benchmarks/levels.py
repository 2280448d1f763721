"""Levels against a flat model and against a separate model for each level, in the same run.

    GALLAE_DATA=FOLDER python benchmarks/levels.py [--rows 1000 --seeds 3] [--top-only 0.5]

clinc150's top level is its domains, and 20ng's is the start of a group's name. The scores are
macro-F1 on the test file. With --top-only, that share of the training rows keeps only its top
label, which the flat model cannot use.
"""

import argparse
import json
import os
import warnings
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

import gallae


def parents_of(folder, labels):
    if folder.name == "20ng":
        return {label: label.split(".")[0] for label in labels}
    domains = json.loads((folder / "domains.json").read_text("utf-8"))
    return {intent: domain for domain, intents in domains.items() for intent in intents}


def measure(folder, arguments, seed):
    train, test = (gallae.read_documents(folder / name) for name in ("train.tsv", "test.tsv"))
    parent, random = parents_of(folder, train.labels), np.random.default_rng(seed)
    rows = np.sort(random.permutation(len(train))[: arguments.rows])
    texts, tops = [train.texts[n] for n in rows], [parent[train.labels[n]] for n in rows]
    leaves = [None if random.random() < arguments.top_only else train.labels[n] for n in rows]

    flat = gallae.train(texts, leaves).predict(test.texts)
    paths = gallae.train(texts, levels={"top": tops, "leaf": leaves}).predict(test.texts)
    paths = [path.split(" > ") for path in paths]
    answers = {
        "flat": ([parent[leaf] for leaf in flat], flat),
        "levels": ([path[0] for path in paths], [path[-1] for path in paths]),
    }
    if not arguments.no_separate:
        answers["separate"] = gallae.train(texts, tops).predict(test.texts), flat
    truth = [parent[label] for label in test.labels], test.labels
    return {
        name: [
            *(f1_score(*pair, average="macro") for pair in zip(truth, found, strict=True)),
            np.mean([parent.get(leaf, leaf) != top for top, leaf in zip(*found, strict=True)]),
        ]
        for name, found in answers.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*", default=["clinc150", "20ng"])
    parser.add_argument("--rows", type=int, help="train on so many random rows")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--top-only", type=float, default=0)
    parser.add_argument("--no-separate", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", gallae.GallaeWarning)
    print("| set | model | top | leaf | contradictions |\n| --- | --- | --- | --- | --- |")
    for name in arguments.sets:
        folder = Path(os.environ["GALLAE_DATA"], name)
        runs = [measure(folder, arguments, seed) for seed in range(arguments.seeds)]
        for model in runs[0]:
            top, leaf, clashes = 100 * np.mean([run[model] for run in runs], axis=0)
            print(f"| {name} | {model} | {top:.2f} | {leaf:.2f} | {clashes:.1f}% |", flush=True)


if __name__ == "__main__":
    main()
