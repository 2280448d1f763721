"""Train and score the neural taggers: GALLAE_DATA=FOLDER python benchmarks/neural_taggers.py

Each has its default settings and no pretrained vectors, stops early by the development file and is
scored on the test file. The exit status is 1 if a target is missed.
"""

import argparse
import os
import sys
import time
from pathlib import Path

from gallae.files.corpora.source import TaggedCorpus
from gallae.files.corpora.tagged import read_corpus
from gallae.jobs.tagging import train_tagger
from gallae.tagging.train import score_tagger

# The least UPOS accuracy in percent, and the most seconds of training, on the whole of ud_en_ewt.
TARGETS = {
    "window": (92.0, 300),
    "sentence": (92.0, 300),
    "rnn": (92.0, 300),
    "bilstm-cnn-crf": (94.0, 1200),
}


def corpus(name: str, part: str) -> TaggedCorpus:
    return read_corpus(Path(os.environ["GALLAE_DATA"], name, f"{part}.conllu"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", choices=TARGETS, action="append", help="default: all four")
    parser.add_argument("--corpus", choices=["ud_en_ewt", "ud_ko_gsd"], default="ud_en_ewt")
    parser.add_argument("--every", type=int, default=1, help="train on every nth sentence only")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if not os.environ.get("GALLAE_DATA"):
        sys.exit("Set GALLAE_DATA to the folder that holds the corpora.")
    training, dev, test = (corpus(options.corpus, part) for part in ("train", "dev", "test"))
    sentences, tags = training.sentences[:: options.every], training.tags[:: options.every]
    # PyTorch's imports and the kernels' compilation would otherwise count against the first method.
    train_tagger(sentences[:2], tags[:2], "window", epochs=1).tag(sentences[:2])

    missed = False
    for method in options.method or TARGETS:
        start, cpu_start = time.perf_counter(), time.process_time()
        tagger = train_tagger(
            sentences, tags, method, dev=(dev.sentences, dev.tags), seed=options.seed
        )
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
        start = time.perf_counter()
        tagger.tag(test.sentences)
        speed = sum(map(len, test.sentences)) / (time.perf_counter() - start)
        scores = score_tagger(tagger, test.sentences, test.tags)
        accuracy, verdict = 100 * scores["accuracy"], ""
        if options.corpus == "ud_en_ewt" and options.every == 1:
            least, most = TARGETS[method]
            met = accuracy >= least and seconds <= most
            missed |= not met
            verdict = f"  target {least:g} in {most} s: {'met' if met else 'MISSED'}"
        print(
            f"{method:14} accuracy {accuracy:.2f}  unknown words "
            f"{100 * scores['unknown_accuracy']:.2f}  trained in {seconds:.0f} s "
            f"({cpu:.0f} s of CPU)  tags {speed:,.0f} tokens/s{verdict}",
            flush=True,
        )
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
