"""Tiny jobs that between them call every kernel, with the types that real jobs use."""

import atexit
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

from gallae.analysis.analyzer import analyze
from gallae.classify.neighbors import METRICS
from gallae.jobs.discovering import discover
from gallae.jobs.tagging import train_tagger
from gallae.jobs.training import train
from gallae.model.answers import warm
from gallae.model.model import load
from gallae.runtime.kernels import running
from gallae.runtime.messages import Message
from gallae.runtime.reporter import Reporter, progress, reporting
from gallae.syntax.grammar import Grammar
from gallae.syntax.treebank import read_trees
from gallae.syntax.treebank_grammar import learn_grammar
from gallae.tagging.tagger import METHODS as TAGGERS
from gallae.tagging.tagger import is_neural
from gallae.text.normalize import normalize
from gallae.training.audit.duplicates import similar_groups
from gallae.training.options import METHODS

_SUBJECTS = ("My parcel 택배가", "The refund 환불이", "A login 계정이")
_ENDS = ("is late 늦어요.", "failed 안 돼요!", "is fine 좋아요", "is gone 없어요?")
_TEXTS = [f"{s} {end} {n}" for s, end, n in product(_SUBJECTS, _ENDS, range(3))]
_LABELS = [text.split()[1] for text in _TEXTS]


def _train(texts: list[str], labels: list[Any], **options: Any) -> None:
    model = train(texts, labels, **options)
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        for each in (model, load(Path(folder, "model"))):
            warm(each)
            each.evaluate(texts, labels)


def _default_classifier() -> None:
    _train(_TEXTS, _LABELS)
    # The blend calls its kernel only on many rows, so a larger job follows.
    _train([f"{text} {n}" for text in _TEXTS for n in range(8)], list(range(24)) * 12)


def _other_classifiers() -> None:
    _train(_TEXTS, [label == "parcel" for label in _LABELS], effort="best")
    _train(_TEXTS, [text.split()[1:4:2] for text in _TEXTS])
    for method in METHODS[1:]:
        _train(_TEXTS, _LABELS, method=method)
    for metric in METRICS:
        _train(_TEXTS, _LABELS, method="knn", metric=metric, validation="loo")


def _taggers() -> None:
    words = [text.split() for text in _TEXTS]
    # A tag follows from the word before, so that Brill's method has rules to learn.
    tags = [["O", *("B-X" if len(word) > 3 else "O" for word in row[:-1])] for row in words]
    columns = [[(word, word[0]) for word in row] for row in words]
    for method in TAGGERS:
        for sentences in () if is_neural(method) else (words, columns):
            train_tagger(sentences, tags, method).tag(sentences)


def _analysis() -> None:
    for text in ("The parcel reached Seoul on Monday.", "택배가 월요일에 서울에 왔어요."):
        analyze(text)
    trees = read_trees("(S (NP (DT the) (NN parcel)) (VP (VBD came)))\n" * 3, "the sample")
    Grammar(learn_grammar(trees)).best(["the", "parcel", "came"])


def warm_everything(estimators: Callable[[list[str], list[str]], None]) -> None:
    """``estimators`` runs those on a sample. They are a front door, which no job may import."""
    jobs = {
        Message("Warming the default classifier"): _default_classifier,
        Message("Warming the other classifiers"): _other_classifiers,
        Message("Warming the estimators"): lambda: estimators(_TEXTS, _LABELS),
        Message("Warming the audit"): lambda: similar_groups(normalize(_TEXTS)),
        Message("Warming the search for groups"): lambda: discover(_TEXTS, groups=3),
        Message("Warming the taggers"): _taggers,
        Message("Warming analysis and parsing"): _analysis,
    }
    for stage, job in jobs.items():
        progress(stage)
        with reporting(_Silence()), running("compiled"):
            job()


def warm_in_background() -> "subprocess.Popen[bytes]":
    """Start to compile the default classifier's kernels in another process, and return at once.

    A thread would hold the interpreter's lock for seconds. The process ends with this one at the
    latest, and whatever it has compiled by then stays in the cache.
    """
    quiet = subprocess.DEVNULL
    # -P keeps files in the user's folder from being imported in place of a library.
    command = [sys.executable, "-P", "-m", __name__]
    process = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
    atexit.register(process.terminate)
    return process


class _Silence(Reporter):
    """The sample's own warnings are no concern of the user's."""

    def warn(self, message: str) -> None:
        pass


if __name__ == "__main__":
    # A small job comes first, since it compiles just the kernels that no job can do without.
    train(_TEXTS, _LABELS)
    with running("compiled"):
        _default_classifier()
