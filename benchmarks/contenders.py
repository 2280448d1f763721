"""The systems that nine_sets.py compares, and the measuring of one of them on one set.

Each is a function from training texts, labels and a scratch folder to ``(predict, save)``.
Importing libraries, loading Kiwi and loading gallae's cached kernels are not timed.
"""

import csv
import json
import multiprocessing
import os
import pickle
import re
import resource
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
Fitted = tuple[Callable[[list[str]], Any], Callable[[Path], Any]]


def read(path: Path) -> tuple[list[str], list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        csv.field_size_limit(1 << 30)
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [row["text"] for row in rows], [row["label"] for row in rows]


def is_korean(texts: list[str]) -> bool:
    sample = texts[:: len(texts) // 200 + 1]
    return sum(bool(re.search("[가-힣]", text)) for text in sample) > len(sample) / 2


@cache
def kiwi() -> Any:
    from kiwipiepy import Kiwi

    return Kiwi(num_workers=CORES)


def morphemes(texts: list[str]) -> list[str]:
    analyses = kiwi().tokenize(texts) if len(texts) > 1 else [kiwi().tokenize(texts[0])]
    return [" ".join(f"{token.form}/{token.tag}" for token in tokens) for tokens in analyses]


def pickler(*objects: Any) -> Callable[[Path], Any]:
    return lambda path: path.write_bytes(pickle.dumps(objects))


def compiled() -> Any:
    """A small job would otherwise leave the kernels to be loaded during the timed one."""
    from gallae.runtime.kernels import running

    return running("compiled")


def gallae_at(effort: str, texts: list[str], labels: list[str], _: Path) -> Fitted:
    import gallae

    model = gallae.train(texts, labels, effort=effort)
    return model.predict, model.save


def sklearn_default(texts: list[str], labels: list[str], _: Path) -> Fitted:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    pipeline = make_pipeline(TfidfVectorizer(), LinearSVC(random_state=0)).fit(texts, labels)
    return pipeline.predict, pickler(pipeline)


def sklearn_tuned(texts: list[str], labels: list[str], _: Path) -> Fitted:
    """The texts are vectorised once and the search runs on all cores, which favours this peer."""
    from joblib import parallel_config
    from scipy.sparse import hstack
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
    from sklearn.svm import LinearSVC

    korean = is_korean(texts)
    cut = morphemes if korean else list
    pattern = r"\S+" if korean else r"(?u)\b\w\w+\b"
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=pattern)
    sizes = (1, 4) if korean else (2, 5)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=sizes, sublinear_tf=True, min_df=2)
    matrix = hstack([words.fit_transform(cut(texts)), letters.fit_transform(texts)], "csr")
    splitter = StratifiedKFold if np.unique(labels, return_counts=True)[1].max() >= 3 else KFold
    search = GridSearchCV(
        LinearSVC(random_state=0),
        {"C": [0.1, 0.3, 1]},
        scoring="f1_macro",
        cv=splitter(3, shuffle=True, random_state=0),
        n_jobs=CORES,
    )
    # LIBLINEAR releases the GIL, and threads keep the memory in the process that is measured.
    with parallel_config("threading"):
        svm = search.fit(matrix, labels).best_estimator_
    # In this order the product with a sparse row needs no copy of the weights.
    svm.coef_ = np.asfortranarray(svm.coef_)

    def predict(new: list[str]) -> Any:
        return svm.predict(hstack([words.transform(cut(new)), letters.transform(new)], "csr"))

    return predict, pickler(words, letters, svm)


def _fasttext(lines: list[str], labels: list[str], folder: Path, **settings: Any) -> Fitted:
    import fasttext

    names = sorted(set(labels))
    numbers = {name: number for number, name in enumerate(names)}
    order = np.random.default_rng(0).permutation(len(lines))
    path = folder / "train.txt"
    path.write_text("".join(f"__label__{numbers[labels[i]]} {lines[i]}\n" for i in order), "utf-8")
    # With under 11 threads fastText leaves part of its matrix uninitialised, and can meet NaN.
    usual = {"lr": 0.5, "dim": 50, "thread": max(CORES, 12), "verbose": 0}
    model = fasttext.train_supervised(str(path), **usual | settings)

    def predict(new: list[str]) -> list[str]:
        return [names[int(found[0][9:])] if found else names[0] for found in model.predict(new)[0]]

    return predict, lambda target: model.save_model(str(target))


def fasttext_searched(texts: list[str], labels: list[str], folder: Path) -> Fitted:
    from sklearn.metrics import f1_score
    from sklearn.model_selection import train_test_split

    def plain(new: list[str]) -> list[str]:
        return [" ".join(re.findall(r"\w+|[^\w\s]", text.lower())) for text in new]

    cut = morphemes if is_korean(texts) else plain
    lines = cut(texts)
    train, held, known, truth = train_test_split(lines, labels, test_size=0.1, random_state=0)

    def validate(settings: dict[str, int]) -> float:
        return f1_score(
            truth, _fasttext(train, known, folder, **settings)[0](held), average="macro"
        )

    six = [{"epoch": epochs, "wordNgrams": size} for epochs in (5, 10, 40) for size in (1, 2)]
    predict, save = _fasttext(lines, labels, folder, **max(six, key=validate))
    return lambda new: predict(cut(new)), save


def fasttext_subwords(texts: list[str], labels: list[str], folder: Path) -> Fitted:
    """The quickest way to use fastText on Korean: raw text, and small vectors."""
    epochs = int(np.clip(500_000 / len(texts), 5, 50))
    return _fasttext(texts, labels, folder, minn=1, maxn=4, wordNgrams=2, dim=16, epoch=epochs)


SYSTEMS = {
    "gallae fast": partial(gallae_at, "fast"),
    "gallae normal": partial(gallae_at, "normal"),
    "gallae best": partial(gallae_at, "best"),
    "scikit-learn default": sklearn_default,
    "scikit-learn tuned": sklearn_tuned,
    "fastText": fasttext_searched,
    "fastText subwords": fasttext_subwords,
}


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def one_row_seconds(predict: Callable[[list[str]], Any], texts: list[str]) -> float:
    """The median call in a stream of different texts, as a busy caller meets it.

    One text over and over would stay in the processor's cache. A few hundred calls are over before
    the caches have recovered from whatever ran before them, so the calls go on for a second.
    """
    times: list[float] = []
    began = time.perf_counter()
    for text in cycle(texts):
        start = time.perf_counter()
        predict([text])
        times.append(time.perf_counter() - start)
        if start > began + 1 and len(times) >= 300:
            break
    return statistics.median(times)


def peak_megabytes() -> float:
    """This process's own peak. On Linux, ``ru_maxrss`` starts at the peak of its parent."""
    if sys.platform == "linux":
        status = Path("/proc/self/status").read_text("utf-8")
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def warm(system: str, texts: list[str], scratch: Path) -> None:
    if system == "fastText":
        import sklearn.model_selection  # noqa: F401

        _ = is_korean(texts) and morphemes(texts[:2])
    else:
        with compiled() if system.startswith("gallae") else nullcontext():
            few = [text[:400] for text in texts[:30]]
            SYSTEMS[system](few * 2, [*"abc"] * 20, scratch)[0](few)
            if system.startswith("gallae"):
                # The blend keeps its kernel for many rows and labels.
                SYSTEMS[system](
                    [text[:40] for text in few] * 4, [*map(str, range(30))] * 4, scratch
                )


def measure_training(system: str, folder: Path, runs: int) -> dict[str, Any]:
    """The seconds of each run. The peers' slow predictions are left out."""
    (texts, labels), (new, _) = read(folder / "train.tsv"), read(folder / "test.tsv")
    with tempfile.TemporaryDirectory() as name:
        warm(system, texts, Path(name))
        train = partial(timed, partial(SYSTEMS[system], texts, labels, Path(name)))
        # Each further run has a copy of this process, so none reuses the memory of another.
        forking = multiprocessing.get_context("fork")
        times = forking.SimpleQueue()
        for _ in range(runs - 1):
            child = forking.Process(target=lambda: times.put(train()[1]))
            child.start()
            child.join()
            if child.exitcode:
                sys.exit(child.exitcode)
        (predict, _), seconds = train()
        result: dict[str, Any] = {"seconds": [*(times.get() for _ in range(runs - 1)), seconds]}
        if system.startswith("gallae"):
            result["predicted"] = [str(label) for label in predict(new)]
    return result


def measure(system: str, folder: Path) -> dict[str, Any]:
    (texts, labels), (new, _) = read(folder / "train.tsv"), read(folder / "test.tsv")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        warm(system, texts, scratch)
        (predict, save), seconds = timed(lambda: SYSTEMS[system](texts, labels, scratch))
        peak = peak_megabytes()
        predict(new[:2])
        predicted, batch = timed(lambda: predict(new))
        # A short batch is at the mercy of the machine, so it is repeated for about three seconds.
        again = [timed(lambda: predict(new))[1] for _ in range(int(3 / batch))]
        batch = statistics.median([batch, *again])
        shuffled = [new[row] for row in np.random.default_rng(0).permutation(len(new))]
        save(scratch / "model")
        result = {
            "predicted": [str(label) for label in predicted],
            "train_seconds": seconds,
            "rows_a_second": len(new) / batch,
            "one_row_us": one_row_seconds(predict, shuffled) * 1e6,
            "peak_mb": peak,
            "model_mb": (scratch / "model").stat().st_size / 1e6,
        }
    if system == "gallae fast":
        from gallae.runtime.threads import limit_threads

        with limit_threads(1):
            alone = statistics.median(timed(lambda: predict(new))[1] for _ in range(5))
            result["rows_a_second_on_one_core"] = len(new) / alone
    return result


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    system, folder, target, *runs = sys.argv[1:]
    work = partial(measure_training, runs=int(runs[0])) if runs else measure
    Path(target).write_text(json.dumps(work(system, Path(folder))), "utf-8")
