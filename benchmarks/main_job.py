"""The main job's figures that nine_sets.py doesn't give.

GALLAE_DATA=FOLDER python benchmarks/main_job.py [--only confidence counting]
"""

import argparse
import os
import tempfile
import warnings
from functools import cache
from pathlib import Path

from contenders import read, timed
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import roc_auc_score
from waiting import process

import gallae


def corpus(name: str, file: str = "train.tsv") -> tuple[list[str], list[str]]:
    return read(Path(os.environ["GALLAE_DATA"], name, file))


@cache
def trained(name: str) -> gallae.Model:
    return gallae.train(*corpus(name), auto_accuracy=0.98 if name == "banking77" else None)


def counting(folder: Path) -> None:
    data = Path(os.environ["GALLAE_DATA"], "nsmc", "train.tsv")
    ours = process("-m", "gallae", "train", data, "-o", folder / "nsmc.gallae")
    texts = corpus("nsmc")[0]
    peer = timed(lambda: CountVectorizer(analyzer="char", ngram_range=(1, 4)).fit_transform(texts))[
        1
    ]
    print(f"nsmc: gallae train {ours:.1f} s, CountVectorizer {peer:.1f} s, ratio {ours / peer:.2f}")


def confidence(_: Path) -> None:
    for name in ("nsmc", "3i4k", "banking77", "clinc150"):
        scores = trained(name).evaluate(*corpus(name, "test.tsv"))
        print(f"{name}: expected calibration error {scores['calibration_error']:.3f}")
        if name == "banking77":
            share, right = scores["coverage"], scores["answered_accuracy"]
            print(f"{name}: --auto-accuracy 0.98 answers {share:.1%}, with {right:.1%} right")
    inside, outside = (corpus("clinc150", file)[0] for file in ("test.tsv", "oos_test.tsv"))
    sureness = [each.confidence for each in trained("clinc150").classify(inside + outside)]
    area = roc_auc_score([1] * len(inside) + [0] * len(outside), sureness)
    print(f"clinc150: confidence separates texts that are out of scope with an AUC of {area:.3f}")


def several_labels(_: Path) -> None:
    train, test = (
        gallae.read_documents(Path(os.environ["GALLAE_DATA"], "unsmile", file), label_separator="|")
        for file in ("train.tsv", "test.tsv")
    )
    scores = gallae.train(train.texts, train.labels).evaluate(test.texts, test.labels)
    print(f"unsmile: macro-F1 {100 * scores['macro_f1']:.2f}")


PARTS = {part.__name__.replace("_", "-"): part for part in (counting, confidence, several_labels)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS))
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in parser.parse_args().only:
            PARTS[chosen](Path(scratch))
