"""What a model is made of, and the way from texts to its answers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gallae.classify.decision import Decision
from gallae.evaluation.labels import Labels
from gallae.model.batch import Columns, TextBatch, check_lengths, checked_columns
from gallae.model.explanation import Explanation, gather
from gallae.model.familiarity import Familiarity
from gallae.model.scorers import Scorer
from gallae.model.table import TableScorer
from gallae.model.table_sums import TableSums
from gallae.runtime.threads import balanced_ranges
from gallae.text.packing import as_texts

# Characters scored at a time, which bounds the working memory.
_BLOCK = 2_000_000


class Outcome(NamedTuple):
    """A model's answers as arrays. ``chosen`` is as in ``Labels``."""

    logits: np.ndarray
    chosen: np.ndarray
    confidence: np.ndarray
    needs_review: np.ndarray

    @classmethod
    def join(cls, pieces: Sequence["Outcome"]) -> "Outcome":
        if len(pieces) == 1:
            return pieces[0]
        return cls(*map(np.concatenate, zip(*pieces, strict=True)))


class HeldOutAnswers(NamedTuple):
    """For each validated row, by its position, the answer of a fit that never saw it."""

    rows: np.ndarray
    folds: np.ndarray
    truth: np.ndarray
    chosen: np.ndarray
    confidence: np.ndarray


@dataclass(frozen=True, eq=False)
class Classifier:
    """All that a model is made of. The public ``Model`` shows the part that is kept for ever.

    ``seen`` holds the sorted hashes of the training texts. ``about`` is JSON: the ``options`` of
    the training run, its ``validation`` scores, its ``columns`` and the like.
    """

    labels: Labels
    scorers: list[Scorer]
    bias: np.ndarray
    decision: Decision
    familiarity: Familiarity
    seen: np.ndarray
    mask: bool
    user_words: tuple[Any, ...]
    about: dict[str, Any]
    held_out: HeldOutAnswers | None = None

    def batches(self, texts: Iterable[str], columns: Columns | None = None) -> Iterator[TextBatch]:
        texts = as_texts(texts)
        if sum(map(len, texts)) <= _BLOCK:
            yield TextBatch.of(texts, self.mask, self.user_words, columns)
            return
        check_lengths(texts)
        cells = checked_columns(columns, len(texts))
        for start, stop in balanced_ranges(np.cumsum([0, *map(len, texts)]), _BLOCK):
            own = {name: values[start:stop] for name, values in cells.items()}
            yield TextBatch.of(texts[start:stop], self.mask, self.user_words, own or None)

    def logits(self, batch: TextBatch) -> np.ndarray:
        if not batch.texts:
            return np.empty((0, len(self.labels)))
        tables, others = self._joined_scorers
        logits = np.tile(self.bias, (len(batch), 1)) if tables is None else tables.scores(batch)
        for scorer in others:
            logits += scorer.scores(batch)
        return logits

    def quick_logits(self, texts: Any) -> np.ndarray | None:
        """The logits of one short text that only tables score, without the cost of a batch."""
        tables, others = self._joined_scorers
        if tables is None or others or self.mask or type(texts) is not list or len(texts) != 1:
            return None
        short = type(texts[0]) is str and len(texts[0]) <= _BLOCK
        return tables.fused_scores(texts[0]) if short else None

    @cached_property
    def _joined_scorers(self) -> tuple[TableSums | None, list[Scorer]]:
        """The bias and the tables of all the views, which score in one call, and the rest."""
        own = self.scorers
        if tables := [scorer for scorer in own if isinstance(scorer, TableScorer)]:
            return TableSums(tables, bias=self.bias), [x for x in own if x not in tables]
        return None, own

    def answer(self, batch: TextBatch) -> Outcome:
        logits = self.logits(batch)
        chosen, confidence = self.decision.choose(logits)
        doubtful = self.familiarity.unfamiliar(batch.normalized())
        doubtful |= confidence < self.decision.review_below
        return Outcome(logits, chosen, confidence, doubtful)

    def outcome(self, texts: Iterable[str], columns: Columns | None = None) -> Outcome:
        return Outcome.join(list(map(self.answer, self.batches(texts, columns))))

    def explain(self, batch: TextBatch, number: int | None) -> Explanation:
        """The score of a label, by default the predicted one, for a batch of one text."""
        if number is None:
            logits = self.logits(batch)
            members = self.labels.members(self.decision.pick(logits))
            number = int(np.lexsort([logits[0], members[0]])[-1])
        contrast = self.labels.contrast(number)
        accounts = [scorer.evidence(batch, contrast) for scorer in self.scorers]
        bias = float(self.bias @ contrast)
        return gather(batch.texts[0], self.labels[number], bias, accounts, self.mask)
