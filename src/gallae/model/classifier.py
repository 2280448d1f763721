"""What a model is made of, and the way from texts to its answers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gallae.classify.decision import Decision
from gallae.evaluation.estimates import USUAL_GOAL, ReviewCurve
from gallae.evaluation.labels import Labels
from gallae.features.checks import check_number
from gallae.model.batch import Columns, TextBatch, check_lengths, checked_columns
from gallae.model.explanation import Evidence, Explanation, gather
from gallae.model.familiarity import Familiarity
from gallae.model.forecast import Forecast, Obstacle
from gallae.model.held_out_sample import HeldOutSample
from gallae.model.network import NetworkScorer
from gallae.model.rules import UserRules, restrict
from gallae.model.scorers import Scorer
from gallae.model.summary import TrainingSummary
from gallae.model.table import TableScorer
from gallae.model.table_sums import TableSums
from gallae.runtime.errors import GallaeTypeError, GallaeValueError
from gallae.runtime.messages import Message, listed
from gallae.runtime.reporter import warn
from gallae.runtime.threads import balanced_ranges
from gallae.text.masking import Masking, mask, unpadded
from gallae.text.packing import as_texts, offsets_of

# Characters scored at a time, which bounds the working memory.
_BLOCK = 2_000_000
# An explanation holds every place of every term at once.
LONGEST_EXPLAINED = 1_000_000


class Outcome(NamedTuple):
    """A model's answers as arrays. ``chosen`` is as in ``Labels``.

    ``unfamiliar`` is empty for answers that were worked out from scores, without their texts.
    """

    logits: np.ndarray
    chosen: np.ndarray
    confidence: np.ndarray
    needs_review: np.ndarray
    unfamiliar: np.ndarray = np.zeros(0, bool)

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
    """All that a model is made of. The public ``Model`` shows the part that never changes.

    ``seen`` holds the sorted hashes of the training texts.
    """

    labels: Labels
    scorers: list[Scorer]
    bias: np.ndarray
    decision: Decision
    familiarity: Familiarity
    seen: np.ndarray
    masking: Masking
    user_words: tuple[Any, ...]
    training: TrainingSummary
    held_out: HeldOutAnswers | None = None
    sample: HeldOutSample | None = None

    @cached_property
    def rules(self) -> UserRules:
        return UserRules(self.training.options.get("rules", ()), self.labels)

    @cached_property
    def columns(self) -> list[str]:
        """The other columns that it reads."""
        return list(dict.fromkeys(name for each in self.scorers for name in each.other_columns))

    def with_test(self, scores: dict[str, Any]) -> "Classifier":
        """The same classifier, which also holds its scores on a test file."""
        return replace(self, training=replace(self.training, test=scores))

    def with_review_below(self, confidence: float) -> "Classifier":
        """The same classifier, which marks for review every row under this confidence."""
        return replace(self, decision=replace(self.decision, review_below=confidence))

    def with_min_confidence(self, confidence: float | None) -> "Classifier":
        """The same classifier with this floor in place of its own. None keeps its own."""
        if confidence is None:
            return self
        check_number("min_confidence", confidence, 0, 1)
        return replace(self, decision=replace(self.decision, min_confidence=float(confidence)))

    def with_forecast(self, forecast: Forecast) -> "Classifier":
        return replace(self, training=replace(self.training, forecast=forecast.to_json()))

    def with_review_goal(self, goal: float) -> "Classifier":
        """The classifier as if it had been trained with ``--auto-accuracy goal``."""
        training = replace(self.training, options=self.training.options | {"auto_accuracy": goal})
        threshold = self.forecast.automation(goal)["threshold"]
        if training.validation is not None and self.held_out is not None:
            found = self._held_out_curve.automation(goal)
            passed = self.held_out.confidence >= threshold
            right = self.labels.correct(self.held_out.truth, self.held_out.chosen)[passed]
            scores = training.validation | {
                "automation": found,
                "coverage": float(passed.mean()),
                "answered_accuracy": float(right.mean()) if len(right) else None,
            }
            training = replace(training, validation=scores)
        return replace(self, training=training).with_review_below(threshold)

    @cached_property
    def forecast(self) -> Forecast:
        """A model from an earlier release has only its held-out answers to go by."""
        if self.training.forecast is not None:
            return Forecast.from_json(self.training.forecast)
        return Forecast(self._held_out_curve, obstacle=Obstacle.NOT_MEASURED)

    @property
    def automation(self) -> dict[str, Any]:
        """What the forecast says at the model's own goal, or what an earlier release said."""
        if self.training.forecast is None and "automation" in (self.training.validation or {}):
            return dict((self.training.validation or {})["automation"])
        return self.forecast.automation(self.training.options["auto_accuracy"] or USUAL_GOAL)

    @property
    def _held_out_curve(self) -> ReviewCurve:
        if (held := self.held_out) is None or not len(held.rows):
            return ReviewCurve([], [], [])
        correct = self.labels.correct(held.truth, held.chosen)
        return ReviewCurve.of_held_out(held.confidence, correct, np.zeros(len(correct), bool))

    def batches(self, texts: Iterable[str], columns: Columns | None = None) -> Iterable[TextBatch]:
        texts, cells = as_texts(texts), None
        if columns is not None or self.columns:
            cells = checked_columns(columns, len(texts))
            self.warn_of_absent(cells if texts else self.columns)
            cells = {name: cells[name] for name in self.columns if name in cells}
        if (len(texts[0]) if len(texts) == 1 else sum(map(len, texts))) <= _BLOCK:
            return (TextBatch.of(texts, self.masking, self.user_words, cells),)
        return self._blocks(texts, cells or {})

    def _blocks(self, texts: list[str], cells: dict[str, list[Any]]) -> Iterator[TextBatch]:
        check_lengths(texts)
        for start, stop in balanced_ranges(offsets_of(texts), _BLOCK):
            own = {name: values[start:stop] for name, values in cells.items()}
            yield TextBatch.of(texts[start:stop], self.masking, self.user_words, own or None)

    def one_text(self, text: str, values: Mapping[str, Any]) -> TextBatch:
        """The batch that ``explain`` takes. ``values`` are the row's other columns."""
        if not isinstance(text, str):
            raise GallaeTypeError(
                Message("explain takes one string, but got {kind}.", kind=type(text).__name__)
            )
        if len(text) > LONGEST_EXPLAINED:
            raise GallaeValueError(
                Message(
                    "The text that starts {text!r} has {length:,} characters, and the limit for an "
                    "explanation is {longest_explained:,}. Explain a part of it.",
                    text=unpadded(mask(text[:200]))[:20],
                    length=len(text),
                    longest_explained=LONGEST_EXPLAINED,
                )
            )
        if isinstance(values, Mapping):
            values = {name: x if isinstance(x, list) else [x] for name, x in values.items()}
        return TextBatch.of([text], self.masking, self.user_words, values)

    def warn_of_absent(self, given: Iterable[str]) -> None:
        if absent := [name for name in self.columns if name not in given]:
            warn(
                Message(
                    "The model also learnt from the columns {names}, which are missing here. It "
                    "does less well without them.",
                    names=listed(absent),
                )
            )

    def scores(self, batch: TextBatch) -> np.ndarray:
        """The logits before any rule."""
        if not batch.shown:
            return np.empty((0, len(self.labels)))
        tables, others = self._joined_scorers
        if tables is not None and not others:
            return tables.scores(batch)
        # The others go first, so that the tables find the texts masked already.
        shares = [scorer.scores(batch) for scorer in others]
        logits = np.tile(self.bias, (len(batch), 1)) if tables is None else tables.scores(batch)
        for share in shares:
            logits += share
        return logits

    @cached_property
    def _joined_scorers(self) -> tuple[TableSums | None, list[Scorer]]:
        """The bias and the tables of all the views, which score in one call, and the rest."""
        own = self.scorers
        if own and isinstance(first := own[0], NetworkScorer):
            return first.table_sums(self.bias), own[1:]
        if tables := [each.term_table for each in own if isinstance(each, TableScorer)]:
            others = [each for each in own if not isinstance(each, TableScorer)]
            return TableSums(tables, bias=self.bias), others
        return None, own

    def logits(self, batch: TextBatch) -> np.ndarray:
        logits, rules = self.scores(batch), self.rules
        return rules.apply(logits, rules.fired(batch.shown)) if rules.rules else logits

    def unfamiliar(self, batch: TextBatch) -> np.ndarray:
        """Which texts are unlike the training texts in their letters, and in their meaning too."""
        return self._familiarity_of(batch)[1]

    def _familiarity_of(self, batch: TextBatch) -> tuple[np.ndarray, np.ndarray]:
        """Each text's share of familiar letters, and whether it is unfamiliar."""
        shares, strange, count = self.familiarity.measure(batch.texts)
        if count:
            texts = batch.take(np.flatnonzero(strange)).normalized()
            strange[strange] = ~np.any([each.understands(texts) for each in self.scorers], axis=0)
        return shares, strange

    def answer(self, batch: TextBatch, within: Sequence[Any] = ()) -> Outcome:
        """``within`` may hold, for each text, the start of its path that is known already."""
        familiar, unfamiliar = self._familiarity_of(batch)
        logits, doubtful = self.scores(batch), unfamiliar.copy()
        if self.rules.rules:
            fired = self.rules.fired(batch.shown)
            logits = self.rules.apply(logits, fired)
            doubtful = (doubtful & ~self.rules.settled(fired)) | self.rules.reviewed(fired)
        for start in set(within) - {None, ""} if len(within) else ():
            rows = np.flatnonzero([each == start for each in within])
            if self.labels.is_branch(start) or self.labels.find(start) is not None:
                restrict(logits, rows, self.labels.under(start, "within"))
            else:
                doubtful[rows] = True
        chosen, confidence = self.decision.judge(logits, familiar, doubtful)
        return Outcome(logits, chosen, confidence, doubtful, unfamiliar)

    def outcome(
        self, texts: Iterable[str], columns: Columns | None = None, within: Sequence[Any] = ()
    ) -> Outcome:
        pieces, start = [], 0
        for batch in self.batches(texts, columns):
            pieces.append(self.answer(batch, within[start : start + len(batch)]))
            start += len(batch)
        return Outcome.join(pieces)

    def explain(self, batch: TextBatch, number: int | None) -> Explanation:
        """The score of a label, by default the predicted one, for a batch of one text."""
        if number is None:
            logits = self.logits(batch)
            members = self.labels.members(self.decision.pick(logits))
            number = int(np.lexsort([logits[0], members[0]])[-1])
        text, contrast = batch.shown[0], self.labels.contrast(number)
        accounts = [scorer.evidence(batch, contrast) for scorer in self.scorers]
        if (fired := self.rules.fired(batch.shown)).any():
            scores = self.scores(batch)
            moved = float((self.rules.apply(scores, fired) - scores)[0] @ contrast)
            accounts.append(Evidence(parts=self.rules.parts(text, fired, moved, number)))
        masked = self.masking.covers_explanations
        return gather(text, self.labels[number], float(self.bias @ contrast), accounts, masked)
