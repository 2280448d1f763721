"""The default model's scorer: every learner of one view, folded into one table of term weights."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gallae.classify.quantized import add_present, restore
from gallae.features.symbols import CHUNK, EDGE, MODES, spell_letters
from gallae.features.trie import tally, walk
from gallae.features.vocabulary import Vocabulary
from gallae.model.batch import TextBatch
from gallae.model.explanation import Evidence
from gallae.model.scorers import Data, Term, term_evidence, top_terms
from gallae.model.views import View
from gallae.runtime.kernels import kernel
from gallae.runtime.threads import balanced_ranges, parallel_map
from gallae.text.packing import Packed


class TableScorer:
    """Adds the weights of a text's distinct terms, and divides by the root of their number."""

    kind = "table"

    def __init__(self, view: View, vocabulary: Vocabulary, table: np.ndarray) -> None:
        self.view = view
        self.vocabulary = vocabulary
        self.table = table
        self.columns = table.shape[1] - 1

    def scores(self, batch: TextBatch) -> np.ndarray:
        return score_in_parts([self], batch, lambda texts: add_tables([self], texts, self.columns))

    def add_part(self, texts: Packed, scores: np.ndarray) -> None:
        ngrams, trie = self.view.ngrams, self.vocabulary.index
        mode, lengths = MODES.get(ngrams.unit, -1), (ngrams.shortest, ngrams.longest)
        values, offsets = texts if mode >= 0 else self.vocabulary.encode(texts)
        score_units(values, offsets, mode, ngrams.edges, *trie, *lengths, self.table, scores)

    def evidence(self, batch: TextBatch, contrast: np.ndarray) -> Evidence:
        found = self.view.locate(self.vocabulary, batch)
        terms = np.unique(found.terms)
        shares = restore(self.table[terms]) @ contrast / np.sqrt(max(len(terms), 1))
        return term_evidence(found, terms, shares)

    def strongest_terms(self, count: int, mix: np.ndarray | None = None) -> list[list[Term]] | None:
        """``mix[column, label]`` is for a table whose columns are not just the labels."""
        if self.view.ngrams.unit not in ("word", "token"):
            return None

        def spell(terms: np.ndarray) -> list[str]:
            return [term.replace(EDGE, "").strip() for term in self.vocabulary.terms(terms)]

        weights = restore(self.table)
        return top_terms(weights if mix is None else weights @ mix, count, spell)

    def describe(self) -> dict[str, Any]:
        return {"name": str(self.view), "terms": self.vocabulary.size}

    def to_data(self) -> Data:
        settings, arrays = self.vocabulary.to_data()
        return settings | {"view": self.view.to_json()}, arrays | {"weights": self.table}

    @classmethod
    def from_data(
        cls, settings: dict[str, Any], arrays: dict[str, np.ndarray], labels: int
    ) -> "TableScorer":
        view, table = View.from_json(settings["view"]), arrays["weights"]
        vocabulary = Vocabulary.from_data(view.ngrams, settings, arrays)
        if table.dtype != np.int8 or table.shape != (vocabulary.size, labels + 1):
            raise ValueError("a table of weights doesn't match its terms and labels")
        return cls(view, vocabulary, table)


def add_tables(tables: list[TableScorer], readings: list[Packed], columns: int) -> np.ndarray:
    """The tables' scores added up. A narrower table adds to the last columns."""
    sums = np.zeros((readings[0].rows, columns), np.float32)
    for table, texts in zip(tables, readings, strict=True):
        table.add_part(texts, sums)
    return sums


def score_in_parts(
    tables: list[TableScorer], batch: TextBatch, score: Callable[[list[Packed]], np.ndarray]
) -> np.ndarray:
    """Apply ``score`` to each table's reading of a few rows at a time, on all cores."""
    readings = [table.view.read(batch) for table in tables]
    if len(batch) == 1:
        return score(readings)
    for table in tables:
        _ = table.vocabulary.index  # built once, before the threads start
    # A row costs about as much as ten characters, even if it is empty.
    costs = max(readings, key=lambda texts: len(texts.values)).offsets + 10 * np.arange(
        len(batch) + 1
    )
    ranges = balanced_ranges(costs, CHUNK // 6)
    return np.concatenate(
        parallel_map(lambda rows: score([x.take(*rows) for x in readings]), ranges)
    )


@kernel
def score_units(
    values: np.ndarray,
    offsets: np.ndarray,
    mode: int,
    edges: bool,
    firsts: np.ndarray,
    trie: np.ndarray,
    shortest: int,
    longest: int,
    table: np.ndarray,
    scores: np.ndarray,
) -> None:
    """``values`` are code points to be spelt in ``mode`` or, if that is -1, numbered words."""
    if mode >= 0:
        values, offsets, _ = spell_letters(values, offsets, mode, edges)
    _, indices, indptr = tally(walk(values, firsts, trie, longest), offsets, shortest, len(table))
    add_present(indices, indptr, table, scores)
