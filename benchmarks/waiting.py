"""What a caller waits for, each time beside a peer in the same run.

    GALLAE_DATA=FOLDER python benchmarks/waiting.py [--only predicting] [--set mr] [--rows 20000]

The first two parts use the Korean example and need no corpus. The others use nsmc or another --set,
and --rows trains on that many of its rows. The models are kept in benchmarks/.cache, for --reuse.
Each ratio is the median of five rounds, with the lowest and the highest.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from contenders import compiled, fasttext_subwords, one_row_seconds, read, timed

HERE = Path(__file__).parent
EXAMPLE = HERE.parent / "examples" / "support_ko.csv"
TEXT = "택배가 아직 안 왔어요"
ROUNDS = 5

FIT = """
import csv, pickle, sys
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
texts, labels = zip(*list(csv.reader(open(sys.argv[1], encoding="utf-8-sig")))[1:])
pipeline = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(texts, labels)
pickle.dump(pipeline, open(sys.argv[2], "wb"))
"""
SAY = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).predict([sys.argv[2]]))"


def process(*words: object, **variables: str) -> float:
    command, environment = [sys.executable, *map(str, words)], os.environ | variables
    return timed(lambda: subprocess.run(command, env=environment, check=True, capture_output=True))[
        1
    ]


def compare(title: str, ours: Callable[[], float], peer: Callable[[], float], unit: str) -> None:
    """The two take turns, so that a machine whose speed wanders slows both."""
    rounds = [(ours(), peer()) for _ in range(ROUNDS)]
    own, other = map(statistics.median, zip(*rounds, strict=True))
    ratios = [mine / theirs for mine, theirs in rounds]
    print(
        f"{title}: {own:,.2f} against {other:,.2f} {unit}, ratio {statistics.median(ratios):.2f} "
        f"({min(ratios):.2f} to {max(ratios):.2f})",
        flush=True,
    )


def first_run(folder: Path, _: Any) -> None:
    def train() -> float:
        words = "-m", "gallae", "train", EXAMPLE, "-o", folder / "example.gallae"
        return process(*words, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder))

    compare("first training", train, lambda: process("-c", FIT, EXAMPLE, folder / "pickle"), "s")


def say(folder: Path, _: Any) -> None:
    model, pipeline = folder / "example.gallae", folder / "pickle"
    process("-m", "gallae", "train", EXAMPLE, "-o", model)
    process("-c", FIT, EXAMPLE, pipeline)
    compare(
        "predict --say",
        lambda: process("-m", "gallae", "predict", model, "--say", TEXT),
        lambda: process("-c", SAY, pipeline, TEXT),
        "s",
    )


def corpus(file: str, asked: Any) -> tuple[list[str], list[str]]:
    return read(Path(os.environ["GALLAE_DATA"], asked.set, file))


def model_file(name: str, asked: Any) -> Path:
    """The file of gallae at an effort, or of fastText. Each is trained once in a run."""
    import gallae

    file = HERE / ".cache" / f"{asked.set} {asked.rows or 'all'} {name}"
    if not (file.exists() and (asked.reuse or file.stat().st_mtime > asked.began)):
        file.parent.mkdir(exist_ok=True)
        texts, labels = (column[: asked.rows] for column in corpus("train.tsv", asked))
        if name == "fastText":
            fasttext_subwords(texts, labels, file.parent)[1](file)
        else:
            gallae.train(texts, labels, effort=name).save(file)
    return file


def rows_a_second(predict: Any, texts: list[str], threads: int | None = None) -> float:
    """The median of as many batches as fit in half a second."""
    from gallae.runtime.threads import limit_threads

    times: list[float] = []
    with limit_threads(threads):
        while sum(times) < 0.5:
            times.append(timed(partial(predict, texts))[1])
    return len(texts) / statistics.median(times)


def predicting(_: Path, asked: Any) -> None:
    """fastText predicts on one core, so a batch is also timed with gallae held to one."""
    import fasttext

    import gallae

    new = corpus("test.tsv", asked)[0]
    peer = fasttext.load_model(str(model_file("fastText", asked))).predict
    for effort in ("fast", "normal"):
        ours = gallae.load(model_file(effort, asked)).predict
        with compiled():
            for predict in (ours, peer):
                predict(new)
        for title, unit, measure in (
            ("one text", "µs", lambda predict: 1e6 * one_row_seconds(predict, new)),
            ("a batch", "rows a second", partial(rows_a_second, texts=new)),
            ("a batch on one core", "rows a second", partial(rows_a_second, texts=new, threads=1)),
        ):
            compare(f"{title} at {effort}", partial(measure, ours), partial(measure, peer), unit)


def ways_to_time(_: Path, asked: Any) -> None:
    """One text's time depends on what the processor did just before."""
    import fasttext

    import gallae

    def median(predict: Any, texts: list[str], pause: float = 0) -> float:
        times = []
        for text in texts:
            if pause:
                time.sleep(pause)
            times.append(timed(partial(predict, [text]))[1])
        return 1e6 * statistics.median(times)

    new = corpus("test.tsv", asked)[0]
    peer = fasttext.load_model(str(model_file("fastText", asked)))
    few = new[:: len(new) // 300 + 1]
    for name, model in {"fastText": peer, "gallae": gallae.load(model_file("fast", asked))}.items():
        predict = model.predict
        predict(new)
        print(
            f"{name}, in µs: after a batch {median(predict, few):.1f}, one text repeated "
            f"{median(predict, few[3:4] * 2000):.1f}, a stream {median(predict, new[:10000]):.1f}, "
            f"with pauses {median(predict, few[:100], 0.002):.1f}"
        )


def best(folder: Path, asked: Any) -> None:
    from sklearn.metrics import f1_score

    data = Path(os.environ["GALLAE_DATA"], asked.set)
    process(HERE / "contenders.py", "gallae best", data, folder / "best.json")
    found = json.loads((folder / "best.json").read_text("utf-8"))
    score = 100 * f1_score(corpus("test.tsv", asked)[1], found["predicted"], average="macro")
    print(f"best: peak {found['peak_mb']:,.0f} MB, file {found['model_mb']:.1f} MB, F1 {score:.2f}")


PARTS = {x.__name__.replace("_", "-"): x for x in (first_run, say, predicting, ways_to_time, best)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--set", default="nsmc", help="a folder with train.tsv and test.tsv")
    parser.add_argument("--rows", type=int, help="for predicting")
    parser.add_argument("--reuse", action="store_true", help="keep the models of the last run")
    parser.set_defaults(began=time.time())
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in given.only:
            PARTS[chosen](Path(scratch), given)
