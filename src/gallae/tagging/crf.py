"""A linear-chain conditional random field (Lafferty, McCallum and Pereira 2001)."""

from typing import ClassVar, Self

import numpy as np

from gallae.tagging.crf_descent import descend
from gallae.tagging.features import Extractor
from gallae.tagging.iob import marks_spans
from gallae.tagging.linear import Linear
from gallae.tagging.method import Choice, Lesson, Setting, Settings
from gallae.tagging.viterbi import FORBIDDEN, Chain, forbidden_moves
from gallae.tagging.weights import SIZE_SETTINGS, Weights, weighted_features


def _states(lesson: Lesson) -> tuple[np.ndarray, np.ndarray]:
    """Each token's state and each state's tag.

    A span's last token gets a state of its own, so that what ends a span is learnt as directly as
    what begins one.
    """
    targets = lesson.targets
    last = np.zeros(len(targets), bool)
    if marks_spans(lesson.tags):
        continues = np.array([tag.startswith("I-") for tag in lesson.tags])[targets]
        continues[lesson.batch.offsets[:-1]] = False
        inside = np.array([tag != "O" for tag in lesson.tags])[targets]
        last = inside & ~np.append(continues[1:], False)
    codes, states = np.unique(2 * targets + last, return_inverse=True)
    return states, codes // 2


class CRF(Linear):
    SETTINGS: ClassVar = {
        "trainer": Choice(("adagrad", "crfsuite")),
        "epochs": Setting(20, 1, 1000, only_with="adagrad"),
        "rate": Setting(0.2, 0.001, 2, only_with="adagrad"),
        "dropout": Setting(0.25, 0, 0.9, only_with="adagrad"),
        "margin": Setting(3.0, 0, 10, only_with="adagrad"),
        "c1": Setting(0.02, 0, 1000, only_with="crfsuite"),
        "c2": Setting(0.1, 0, 1000, only_with="crfsuite"),
        "iterations": Setting(60, 1, 10_000, only_with="crfsuite"),
        **SIZE_SETTINGS,
    }

    @classmethod
    def fit(cls, lesson: Lesson, settings: Settings) -> Self:
        extractor, keys = Extractor.fit(lesson)
        states, state_tags = _states(lesson)
        table = weighted_features(keys, len(state_tags), settings)
        names = [lesson.tags[tag] for tag in state_tags]
        forbidden = forbidden_moves(names, lesson.transition_counts(states, len(names)))
        transitions = np.where(forbidden, FORBIDDEN, 0).astype(np.float32)
        if settings["trainer"] == "crfsuite":
            from gallae.tagging.crfsuite import run_crfsuite as train
        else:
            train = descend
        dense = train(table.find(keys), states, transitions, lesson, settings)
        weights = Weights.pruned(table.keys, dense, settings["prune"])
        return cls(extractor, weights, Chain(transitions, state_tags))
