"""The sentences by which training decides when to stop."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from gallae.tagging.iob import marks_spans
from gallae.tagging.method import Lesson
from gallae.tagging.neural.lexicon import Lexicon
from gallae.tagging.neural.network import Network
from gallae.tagging.scoring import span_scores

# With fewer sentences, a tenth is too few to judge by and too many to go without.
MIN_SENTENCES = 200
MAX_HELD_OUT = 1000


def held_out(lesson: Lesson) -> np.ndarray:
    """Marks the training sentences that stand in for a development set."""
    offsets = lesson.batch.offsets
    marks = np.zeros(len(offsets) - 1, bool)
    if lesson.dev is None and len(marks) >= MIN_SENTENCES:
        # Each tag's first sentence stays, or a rare tag might never be taught.
        firsts = np.unique(lesson.targets, return_index=True)[1]
        free = np.setdiff1d(np.arange(len(marks)), np.searchsorted(offsets, firsts, "right") - 1)
        count = min(len(marks) // 10, MAX_HELD_OUT)
        marks[np.random.default_rng(lesson.seed).permutation(free)[:count]] = True
    if marks.any():
        lesson.progress(f"Holding out {marks.sum():,} of {len(marks):,} sentences to stop early by")
    elif lesson.dev is None:
        lesson.progress("Too few sentences to hold any out, so every epoch runs")
    return marks


def judge(
    lesson: Lesson, lexicon: Lexicon, held: np.ndarray
) -> Callable[[Network], tuple[str, float]] | None:
    """A function that gives the name and value of a network's score on the development set."""
    if lesson.dev is None and not held.any():
        return None
    batch, targets = lesson.dev or (lesson.batch, lesson.targets)
    text = lexicon.encode(batch)
    chosen = held if lesson.dev is None else np.ones(len(text.lengths), bool)
    tokens = np.repeat(chosen, text.lengths)
    offsets = np.concatenate([[0], np.cumsum(text.lengths[chosen])])
    gold = targets[tokens]
    # A tag that training never saw has the number -1.
    names = np.array([*lesson.tags, "O"], object)

    def named(numbers: np.ndarray) -> list[list[str]]:
        return [names[numbers[start:end]].tolist() for start, end in pairwise(offsets)]

    def score(network: Network) -> tuple[str, float]:
        found = network.chain().decode(
            network.scores(text, np.flatnonzero(chosen))[tokens], offsets
        )
        if marks_spans(names[np.unique(gold)]):
            return "span F1", span_scores(named(gold), named(found))["f1"]
        return "accuracy", float((found == gold).mean())

    return score
