"""gallae.Vectorizer against scikit-learn's TfidfVectorizer: time and peak memory, in the same run.

    GALLAE_DATA=FOLDER python benchmarks/vectorizer.py

Each side runs fit_transform on the training file in a process of its own, after a warm-up on a few
rows. Both use float32, the peer's faster and smaller type, and the same weights. The peer's word
pattern is widened to keep one-letter words, as gallae does. Times are the best of several runs,
and memory is the whole process's peak in the first.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from contenders import peak_megabytes

CASES = {
    "nsmc": {"analyzer": "char", "ngram_range": (1, 4)},
    "20ng": {"analyzer": "word", "ngram_range": (1, 2)},
}


def make(side, settings):
    import numpy as np

    if side == "gallae":
        from gallae import Vectorizer

        return Vectorizer(**settings, weighting="sklearn", dtype=np.float32)
    from sklearn.feature_extraction.text import TfidfVectorizer

    pattern = r"\w+" if settings["analyzer"] == "word" else None
    return TfidfVectorizer(**settings, token_pattern=pattern, dtype=np.float32)


def measure(side, corpus, min_df, repeats):
    path = Path(os.environ["GALLAE_DATA"], corpus, "train.tsv")
    with path.open(encoding="utf-8", newline="\n") as lines:
        texts = [line.split("\t")[0] for line in lines][1:]
    settings = CASES[corpus] | {"min_df": min_df}
    make(side, settings).fit_transform(texts[:50])
    runs = []
    for _ in range(repeats):
        start, cpu = time.perf_counter(), time.process_time()
        terms = make(side, settings).fit_transform(texts).shape[1]
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
        runs.append((seconds, cpu, peak_megabytes()))
    seconds, cpu, _ = min(runs)
    return {"seconds": seconds, "cpu": cpu, "megabytes": runs[0][2], "terms": terms}


def in_own_process(side, corpus, options):
    command = [sys.executable, __file__, "--side", side, "--corpus", corpus]
    command += ["--min-df", str(options.min_df), "--repeats", str(options.repeats)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpus", choices=CASES, help="only this one")
    parser.add_argument("--min-df", type=int, default=1, help="for both sides (default 1)")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each side (default 3)")
    parser.add_argument("--side", choices=["gallae", "peer"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not os.environ.get("GALLAE_DATA"):
        print("Skipped: set GALLAE_DATA to the folder that holds nsmc and 20ng.", file=sys.stderr)
        return
    if options.side:
        print(json.dumps(measure(options.side, options.corpus, options.min_df, options.repeats)))
        return
    print("| n-grams | gallae | scikit-learn | ratio | ratio in CPU time | peak MB | terms |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for corpus in [options.corpus] if options.corpus else CASES:
        # Compiling takes memory, so a process before the measured one fills the kernels' cache.
        warm_up = f"import gallae; gallae.Vectorizer(**{CASES[corpus]}, dtype='float32')"
        subprocess.run([sys.executable, "-c", f"{warm_up}.fit_transform(['a', 'b'])"], check=True)
        ours, theirs = (in_own_process(side, corpus, options) for side in ("gallae", "peer"))
        shortest, longest = CASES[corpus]["ngram_range"]
        print(
            f"| {corpus}, {CASES[corpus]['analyzer']} {shortest}-{longest} | "
            f"{ours['seconds']:.2f} s | {theirs['seconds']:.2f} s | "
            f"{theirs['seconds'] / ours['seconds']:.1f} | {theirs['cpu'] / ours['cpu']:.1f} | "
            f"{ours['megabytes']:.0f}, {theirs['megabytes']:.0f} | "
            f"{ours['terms']:,}, {theirs['terms']:,} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
