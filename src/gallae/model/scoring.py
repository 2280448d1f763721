"""A model's answers beside the true labels: what scores, reports and audits are made from."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gallae.classify.decision import probabilities_of
from gallae.evaluation.bootstrap import correct_rows
from gallae.evaluation.metrics import encode_label_sets, encode_labels, score
from gallae.model.familiarity import text_hashes
from gallae.model.labels import as_labels, rename
from gallae.model.model import Classifier, Outcome
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import listed
from gallae.runtime.reporter import warn
from gallae.text.packing import as_texts


@dataclass(eq=False)
class ScoredRows:
    """One entry a scored row. ``rows`` are their positions among the texts that were given.

    ``texts`` are masked if the model masks. ``labels`` are the model's, followed by true labels
    that it lacks, and ``truth`` numbers them as ``outcome.chosen`` does.
    """

    texts: list[str]
    rows: np.ndarray
    labels: list[Any]
    truth: np.ndarray
    outcome: Outcome
    beta: float = 1.0
    areas: bool = False
    #: How many of the texts were also among the training texts.
    seen: int = 0
    #: The row numbers of all the texts that were given, if they came from one table.
    file_rows: list[int] | None = None

    @cached_property
    def probabilities(self) -> np.ndarray:
        return probabilities_of(self.outcome.logits, self.truth.ndim == 2)

    @cached_property
    def correct(self) -> np.ndarray:
        chosen = self.outcome.chosen
        if chosen.ndim == 2:
            chosen = np.pad(chosen, ((0, 0), (0, len(self.labels) - chosen.shape[1])))
        return correct_rows(self.truth, chosen)

    @cached_property
    def scores(self) -> dict[str, Any]:
        answered = ~self.outcome.needs_review
        chosen, chances = self.outcome.chosen, self.probabilities
        scores = score(self.truth, chosen, self.labels, chances, beta=self.beta, areas=self.areas)
        return scores | {
            "coverage": float(answered.mean()),
            "answered_accuracy": float(self.correct[answered].mean()) if answered.any() else None,
            "seen_in_training": self.seen,
            "unknown_labels": self.labels[chances.shape[1] :],
        }


def score_rows(
    parts: Classifier, texts: Iterable[str], labels: Iterable[Any], *, beta: float = 1.0
) -> ScoredRows:
    """Run the model on labelled texts, and warn of whatever would make its scores mislead."""
    texts = as_texts(texts)
    truths, several = as_labels(labels, len(texts))
    if several and not parts.decision.multilabel:
        raise GallaeValueError(
            "These rows have several labels each, and the model gives one. Give one label a row."
        )
    truths = rename(truths, parts.about["options"]["label_map"], several)
    rows = [row for row, label in enumerate(truths) if label is not None]
    if not rows:
        raise GallaeValueError("No row has a label, so there is nothing to score. Add labels.")
    if len(rows) < len(texts):
        warn(f"Left out {len(texts) - len(rows):,} of {len(texts):,} rows, which have no label.")
    texts = [texts[row] for row in rows]
    # A file's labels are strings, also where the model was given numbers.
    own = {str(label): label for label in parts.labels}
    if parts.decision.multilabel:
        lists = [truths[row] if several else [truths[row]] for row in rows]
        named = [[own.get(str(label), label) for label in labels] for labels in lists]
        truth, names = encode_label_sets(named, parts.labels)
    else:
        values = (own.get(str(truths[row]), truths[row]) for row in rows)
        truth, names = encode_labels(values, parts.labels)
    if unknown := names[len(parts.labels) :]:
        warn(
            f"The model doesn't know {listed(list(map(str, unknown)))}. Such rows count as errors."
        )
    batches = list(parts.batches(texts))
    hashes = np.concatenate([text_hashes(batch.normalized()) for batch in batches])
    if seen := int(np.isin(hashes, parts.seen).sum()):
        warn(
            f"{seen:,} of the {len(rows):,} texts were also in the training data, which flatters "
            "the scores."
        )
    shown = [text for batch in batches for text in batch.texts]
    return ScoredRows(shown, np.array(rows), names, truth, parts.outcome(texts), beta, True, seen)
