"""Train and score the taggers on public corpora: GALLAE_DATA=FOLDER python benchmarks/taggers.py

Every tagger has its default settings and one thread. The exit status is 1 if a target is missed.
"""

import argparse
import os
import random
import sys
import time
from functools import cache
from pathlib import Path

from gallae.files.corpora.source import TaggedCorpus
from gallae.files.corpora.tagged import read_corpus
from gallae.jobs.tagging import train_tagger
from gallae.runtime.threads import limit_threads
from gallae.tagging.tagger import bundled_tagger
from gallae.tagging.train import score_tagger

# Accuracy for parts of speech and span F1 for the rest, as percentages.
TARGETS = {
    "ud_en_ewt": {"crf": 95, "maxent": 93.9, "svm": 93.9, "hmm": 92, "brill": 91.5, "tree": 89},
    "ud_ko_gsd": {"crf": 94.3, "hmm": 85},
    "conll2000": {"crf": 93.8},
    "klue_ner": {"crf": 78},
    "ewt_nner": {"crf": 66},
}
SPEED_TARGET = 10


@cache
def corpus(name: str, part: str) -> TaggedCorpus:
    ending = "conllu" if name.startswith("ud_") else "iob2"
    return read_corpus(Path(os.environ["GALLAE_DATA"], name, f"{part}.{ending}"))


def verdict(value: float, target: float | None) -> str:
    return "" if target is None else f"target {target:g}: {'met' if value >= target else 'MISSED'}"


def quality(name: str, method: str, vectors: str | None) -> bool:
    training, test = corpus(name, "train"), corpus(name, "test")
    start = time.process_time()
    tagger = train_tagger(training.sentences, training.tags, method, vectors=vectors)
    seconds = time.process_time() - start
    scores = score_tagger(tagger, test.sentences, test.tags)
    measure = "span_f1" if "span_f1" in scores else "accuracy"
    value, target = 100 * scores[measure], TARGETS[name].get(method)
    print(
        f"{name:10} {method:7} {measure:8} {value:.2f}  unknown words "
        f"{100 * scores['unknown_accuracy']:.2f}  trained in {seconds:4.1f} s  "
        + verdict(value, target),
        flush=True,
    )
    return target is None or value >= target


def speed() -> bool:
    """Lists of strings in, lists of tags out. The best of three turns each, taken alternately."""
    from nltk.tag import PerceptronTagger

    training, test = corpus("ud_en_ewt", "train"), corpus("ud_en_ewt", "test")
    # One pass and only the 17 universal tags keep NLTK's model small, which favours its speed.
    random.seed(0)
    peer = PerceptronTagger(load=False)
    pairs = zip(training.sentences, training.tags, strict=True)
    peer.train([list(zip(*pair, strict=True)) for pair in pairs], nr_iter=1)
    taggers = {"gallae en_pos": bundled_tagger("en_pos").tag, "NLTK perceptron": peer.tag_sents}
    best = dict.fromkeys(taggers, float("inf"))
    for _ in range(3):
        for name, tag in taggers.items():
            start = time.perf_counter()
            tag(test.sentences)
            best[name] = min(best[name], time.perf_counter() - start)
    tokens = sum(map(len, test.sentences))
    for name, seconds in best.items():
        print(f"{name}: {tokens / seconds:,.0f} tokens/s")
    ratio = best["NLTK perceptron"] / best["gallae en_pos"]
    print(f"Speed: {ratio:.1f} times NLTK's  {verdict(ratio, SPEED_TARGET)}")
    return ratio >= SPEED_TARGET


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=[*TARGETS, "speed"], action="append")
    parser.add_argument(
        "--method",
        choices=TARGETS["ud_en_ewt"],
        action="append",
        help="default: those with a target on each corpus",
    )
    parser.add_argument("--vectors", help="builtin, or a file; not for hmm and brill")
    options = parser.parse_args()
    if not os.environ.get("GALLAE_DATA"):
        sys.exit("Set GALLAE_DATA to the folder that holds the corpora.")
    met = []
    with limit_threads(1):
        for name in options.only or [*TARGETS, "speed"]:
            if name == "speed":
                met.append(speed())
            else:
                methods = options.method or TARGETS[name]
                met += [quality(name, method, options.vectors) for method in methods]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
