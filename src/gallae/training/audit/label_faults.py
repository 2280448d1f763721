"""Faults of whole labels: two spellings of one, and terms that all but state one."""

import re
import unicodedata
from collections import defaultdict
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gallae.evaluation.labels import Labels
from gallae.features.counting import learn_vocabulary
from gallae.features.ngrams import Ngrams
from gallae.files.tables.cells import is_number
from gallae.training.dataset import Dataset

# Slips are looked for in labels of this many letters or jamo.
_LENGTHS = range(4, 81)
# A label one slip from another is suspect if it is this much rarer, or this often taken for it.
_RARER, _CONFUSED = 0.2, 0.25


def find_spellings(
    labels: list[Any], counts: np.ndarray, confusion: np.ndarray
) -> list[tuple[int, int]]:
    """Pairs of class numbers: a doubtful spelling, and the commoner one that it may stand for.

    ``confusion[a, b]`` is the number of rows labelled ``a`` that were held out and taken for ``b``.
    """
    holders: dict[str, list[int]] = defaultdict(list)
    folded = [_fold(str(label)) for label in labels]
    rank = np.argsort(np.argsort(-counts, kind="stable")).tolist()
    found: dict[int, int] = {}
    for label in sorted(range(len(labels)), key=rank.__getitem__):
        forms = _forms(folded[label])
        for other in sorted({x for form in forms for x in holders[form]}, key=rank.__getitem__):
            mixed = confusion[label, other] >= _CONFUSED * counts[label]
            slip = mixed or counts[label] <= _RARER * counts[other]
            if folded[label] == folded[other] or slip:
                found[label] = found.get(other, other)
                break
        for form in forms:
            holders[form].append(label)
    return list(found.items())


def find_strays(labels: Labels, counts: np.ndarray, confusion: np.ndarray) -> list[tuple[int, int]]:
    """As ``find_spellings``, for a leaf that a few rows put under an unusual parent."""
    namesakes: dict[str, list[int]] = defaultdict(list)
    for number, path in enumerate(labels.paths):
        namesakes[path[-1]].append(number)
    return [
        (odd, usual)
        for numbers in namesakes.values()
        for odd, usual in permutations(numbers, 2)
        if 0 < counts[odd] <= _RARER * counts[usual] and 2 * confusion[odd, usual] >= counts[odd]
    ]


def _fold(label: str) -> str:
    """Signs that tell labels apart, as in C++ and A-, stay. Hangul becomes jamo."""
    text = unicodedata.normalize("NFKD", label).casefold().strip()
    if is_number(text):
        return text if text.lstrip("+-").startswith("00") else repr(float(text))
    return re.sub(r"[\s_]|(?<=\D)[-./·&,](?=.)|[.!?]+$", "", text)


def _forms(folded: str) -> set[str]:
    """Two labels have a form in common if one letter is added, changed or moved."""
    if len(folded) not in _LENGTHS or is_number(folded):
        return {folded}
    return {folded, *(folded[:i] + folded[i + 1 :] for i, c in enumerate(folded) if c.isalpha())}


_LEAST_ROWS = 10
_PRECISION, _RECALL = 0.95, 0.8
# In a class that has nearly all the rows, any common word would reach the precision.
_MOST_ELSEWHERE = 0.05


class Giveaway(NamedTuple):
    """``precision`` of the rows with the term have the label, and ``recall`` is the converse."""

    label: Any
    term: str
    precision: float
    recall: float


def find_giveaways(dataset: Dataset) -> list[Giveaway]:
    """For each label that has one, the word, mark or pair of them that best gives it away."""
    ngrams = Ngrams("word", 1, 2, punctuation=True)
    learnt = learn_vocabulary(ngrams, dataset.batch.normalized(), _LEAST_ROWS)
    rows, sizes = len(dataset.truth), dataset.counts
    _, indices, indptr = learnt.count(presence=True)
    present = sparse.csr_matrix(
        (np.ones(len(indices), np.int32), indices, indptr), (rows, learnt.vocabulary.size)
    )
    cells = dataset.labels.cells(dataset.truth)
    classes = sparse.csr_matrix((np.ones(len(cells[0]), np.int32), cells[::-1]), (len(sizes), rows))
    both = (classes @ present).tocoo()
    holders = learnt.document_frequencies[both.col]
    precision, recall = both.data / holders, both.data / sizes[both.row]
    rare_elsewhere = holders - both.data < _MOST_ELSEWHERE * (rows - sizes[both.row])
    telling = np.flatnonzero((precision >= _PRECISION) & (recall >= _RECALL) & rare_elsewhere)
    terms = learnt.vocabulary.terms(both.col[telling])
    found = [
        Giveaway(dataset.labels[both.row[at]], term, float(precision[at]), float(recall[at]))
        for at, term in zip(telling, terms, strict=True)
    ]
    found.sort(key=lambda x: (-x.precision * x.recall, -sum(map(str.isalnum, x.term)), len(x.term)))
    best: dict[Any, Giveaway] = {}
    for giveaway in found:
        best.setdefault(giveaway.label, giveaway)
    return list(best.values())
