"""Terms that all but state a row's label, such as a tag that was added after sorting."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gallae.features.counting import learn_vocabulary
from gallae.features.ngrams import Ngrams
from gallae.training.dataset import Dataset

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
    cells = np.nonzero(dataset.truth) if dataset.multilabel else (np.arange(rows), dataset.truth)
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
