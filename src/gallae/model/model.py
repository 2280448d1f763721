"""The fitted classifier."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gallae.classify.decision import Decision, probabilities_of
from gallae.files.atomic import PathLike
from gallae.model.batch import TextBatch, check_lengths
from gallae.model.explanation import Explanation, gather
from gallae.model.familiarity import Familiarity
from gallae.model.scorers import Scorer, Term
from gallae.runtime.errors import GallaeTypeError, GallaeValueError
from gallae.runtime.old_paths import old_class
from gallae.runtime.threads import balanced_ranges
from gallae.text.masking import mask
from gallae.text.packing import as_texts

# Characters scored at a time, which bounds the working memory.
_BLOCK = 2_000_000
# An explanation holds every place of every term at once.
LONGEST_EXPLAINED = 1_000_000


class Prediction(NamedTuple):
    label: Any
    confidence: float
    needs_review: bool


class Outcome(NamedTuple):
    """A model's answers as arrays. ``chosen`` is as in ``Choice``."""

    logits: np.ndarray
    chosen: np.ndarray
    confidence: np.ndarray
    needs_review: np.ndarray


@dataclass(eq=False)
class Classifier:
    """All that a model is made of.

    ``seen`` holds the sorted hashes of the training texts. ``about`` is JSON: the ``options`` of
    the training run, its ``validation`` scores, its ``columns`` and the like.
    """

    labels: list[Any]
    scorers: list[Scorer]
    bias: np.ndarray
    decision: Decision
    familiarity: Familiarity
    seen: np.ndarray
    mask: bool = False
    user_words: tuple[Any, ...] = ()
    about: dict[str, Any] = field(default_factory=dict)

    def batches(self, texts: Iterable[str]) -> Iterator[TextBatch]:
        texts = as_texts(texts)
        ranges = [(0, len(texts))]
        if sum(map(len, texts)) > _BLOCK:
            check_lengths(texts)
            ranges = balanced_ranges(np.cumsum([0, *map(len, texts)]), _BLOCK)
        for start, stop in ranges:
            part = texts[start:stop]
            yield TextBatch(list(map(mask, part)) if self.mask else part, self.user_words)

    def logits(self, batch: TextBatch) -> np.ndarray:
        if not batch.texts:
            return np.empty((0, len(self.labels)))
        logits = self.bias + self.scorers[0].scores(batch)
        for scorer in self.scorers[1:]:
            logits += scorer.scores(batch)
        return logits

    def outcome(self, texts: Iterable[str]) -> Outcome:
        pieces = []
        for batch in self.batches(texts):
            logits = self.logits(batch)
            chosen, confidence = self.decision.choose(logits)
            doubtful = self.familiarity.unfamiliar(batch.normalized())
            doubtful |= confidence < self.decision.review_below
            pieces.append(Outcome(logits, chosen, confidence, doubtful))
        return (
            pieces[0]
            if len(pieces) == 1
            else Outcome(*map(np.concatenate, zip(*pieces, strict=True)))
        )

    def name(self, chosen: np.ndarray) -> list[Any]:
        """The labels that ``chosen`` stands for."""
        if chosen.ndim == 1:
            return [self.labels[number] for number in chosen.tolist()]
        return [
            [label for label, has in zip(self.labels, row, strict=True) if has]
            for row in chosen.tolist()
        ]


class Model:
    """A trained classifier. Make one with ``gallae.train`` or ``gallae.load``."""

    def __init__(self, parts: Classifier) -> None:
        self._parts = parts

    def __repr__(self) -> str:
        return f"<gallae model of {len(self.labels)} labels>"

    @property
    def labels(self) -> list[Any]:
        """The labels, in the order of ``predict_proba``'s columns."""
        return list(self._parts.labels)

    @property
    def multilabel(self) -> bool:
        """Whether a text gets a list of labels."""
        return self._parts.decision.multilabel

    @property
    def validation(self) -> dict[str, Any]:
        """The scores on rows that were held out during training, as ``evaluate`` gives them."""
        return self._parts.about["validation"]

    def predict(self, texts: Iterable[str]) -> list[Any]:
        """Each text's label, or list of labels."""
        parts, labels = self._parts, []
        for batch in parts.batches(texts):
            labels += parts.name(parts.decision.pick(parts.logits(batch)))
        return labels

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Calibrated probabilities, as ``[text, label]``."""
        logits = [self._parts.logits(batch) for batch in self._parts.batches(texts)]
        return probabilities_of(np.concatenate(logits), self.multilabel)

    def classify(self, texts: Iterable[str]) -> list[Prediction]:
        """Each text's label, that label's probability, and whether a person should check it."""
        _, chosen, confidence, doubtful = self._parts.outcome(texts)
        return list(
            map(Prediction, self._parts.name(chosen), confidence.tolist(), doubtful.tolist())
        )

    def explain(self, text: str, label: Any = None) -> Explanation:
        """Share out the score of ``label``, by default the predicted one, among the words."""
        if not isinstance(text, str):
            raise GallaeTypeError(f"explain takes one string, but got {type(text).__name__}.")
        if len(text) > LONGEST_EXPLAINED:
            raise GallaeValueError(
                f"The text that starts {text[:20]!r} has {len(text):,} characters, and the limit "
                f"for an explanation is {LONGEST_EXPLAINED:,}. Explain a part of it."
            )
        parts = self._parts
        (batch,) = parts.batches([text])
        if label is None:
            logits = parts.logits(batch)
            chosen = parts.decision.pick(logits)[0]
            number = int(np.lexsort([logits[0], chosen])[-1] if self.multilabel else chosen)
        elif label in parts.labels:
            number = parts.labels.index(label)
        else:
            raise GallaeValueError(f"The model has no label {label!r}. See model.labels.")
        contrast = np.full(len(parts.labels), 0.0 if self.multilabel else -1 / len(parts.labels))
        contrast[number] += 1
        accounts = [scorer.evidence(batch, contrast) for scorer in parts.scorers]
        bias = float(parts.bias @ contrast)
        return gather(batch.texts[0], parts.labels[number], bias, accounts, parts.mask)

    def strongest_terms(self, count: int = 10) -> dict[Any, list[Term]]:
        """For each label, the terms that speak most for it, each with its weight."""
        for scorer in self._parts.scorers:
            if (lists := scorer.strongest_terms(2 * count)) is not None:
                distinct = ({term.text: term for term in reversed(terms)} for terms in lists)
                ranked = (sorted(terms.values(), key=lambda t: -t.weight) for terms in distinct)
                return {
                    label: terms[:count] for label, terms in zip(self.labels, ranked, strict=True)
                }
        return {label: [] for label in self.labels}

    def evaluate(
        self, texts: Iterable[str], labels: Iterable[Any], *, beta: float = 1.0
    ) -> dict[str, Any]:
        """Score the model on labelled texts: ``accuracy``, ``macro_f1``, ``classes`` and more."""
        from gallae.model.scoring import score_rows

        return score_rows(self._parts, texts, labels, beta=beta).scores

    def info(self) -> dict[str, Any]:
        """What ``gallae info`` prints: labels, settings, views, thresholds and validation."""
        from gallae.model.storage import describe

        return describe(self._parts)

    def save(self, path: PathLike) -> None:
        """Write the model to one file, atomically."""
        from gallae.model.storage import save_parts

        save_parts(self._parts, path)


def classifier_of(model: Model) -> Classifier:
    """For gallae's own modules. The parts are not part of the public interface."""
    if not isinstance(model, Model):
        raise GallaeTypeError(f"Expected a gallae model, but got {type(model).__name__}.")
    return model._parts


def __getattr__(name: str) -> Any:
    return old_class(__name__, name)
