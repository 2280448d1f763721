"""The fitted classifier, as its users see it."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from gallae.evaluation.labels import labels_named
from gallae.files.archive import Archive
from gallae.files.atomic import PathLike
from gallae.model import storage
from gallae.model.batch import Columns
from gallae.model.classifier import Classifier
from gallae.model.explanation import Explanation
from gallae.model.scorers import Term
from gallae.model.scoring import score_rows
from gallae.model.summary import TrainingSummary
from gallae.runtime.errors import GallaeTypeError, GallaeValueError
from gallae.runtime.messages import Message
from gallae.text.masking import Masking


class Prediction(NamedTuple):
    label: Any
    confidence: float
    needs_review: bool


class Model:
    """A trained classifier. Make one with ``gallae.train`` or ``gallae.load``.

    A model that learnt from other ``columns`` takes them again, by name, beside the texts.
    """

    __module__ = "gallae"

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier

    def __repr__(self) -> str:
        return f"<gallae model of {len(self.labels)} labels>"

    def __getstate__(self) -> dict[str, Any]:
        """What its file would hold, so that a pickle names no class that may move."""
        settings, arrays = storage.to_data(self._classifier)
        return {"format": storage.FORMAT, "settings": settings, "arrays": arrays}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "format" in state:
            archive = Archive("pickle", state["format"], state["settings"], state["arrays"])
            self._classifier = storage.from_data(archive)
            return
        # The first release pickled the objects themselves.
        old = vars(state["_parts"])
        own = {each.name: old[each.name] for each in fields(Classifier) if each.name in old}
        saved = vars(old["decision"])
        own["decision"] = storage.restore_decision(saved, {}, len(old["labels"]))
        own["labels"] = labels_named(old["labels"], saved["thresholds"] is not None)
        own["masking"] = Masking(old["mask"])
        self._classifier = Classifier(**own, training=TrainingSummary.from_json(old["about"], {}))

    @property
    def labels(self) -> list[Any]:
        """The labels, in the order of ``predict_proba``'s columns."""
        return list(self._classifier.labels)

    @property
    def multilabel(self) -> bool:
        """Whether a text gets a list of labels."""
        return self._classifier.labels.multilabel

    @property
    def validation(self) -> dict[str, Any] | None:
        """The scores on rows that were held out during training, as ``evaluate`` gives them."""
        return self._classifier.training.validation

    @property
    def estimate(self) -> dict[str, Any] | None:
        """How right the guesses are for the rows that had no label in training.

        It has ``accuracy``, the ``low`` and ``high`` ends of its 95% interval, and the ``basis``
        and number of ``rows`` that it rests on. If it is None, ``estimate_withheld`` says why.
        """
        estimate = self._classifier.forecast.estimate
        return None if estimate is None else estimate._asdict()

    @property
    def estimate_withheld(self) -> str | None:
        """Why there is no ``estimate``, and what would give one."""
        return self._classifier.forecast.withheld

    def held_out(self) -> dict[str, list[Any]]:
        """The answers behind ``validation``, each from a fit that never saw its row.

        The columns are ``row``, a position among the training texts from 0, ``fold``, ``label``,
        ``predicted`` and ``confidence``.
        """
        labels, held = self._classifier.labels, self._classifier.held_out
        if held is None:
            raise GallaeValueError(
                Message(
                    "This model holds no held-out predictions. Train it again on labelled rows."
                )
            )
        return {
            "row": held.rows.tolist(),
            "fold": held.folds.tolist(),
            "label": labels.decode(held.truth),
            "predicted": labels.decode(held.chosen),
            "confidence": held.confidence.astype(float).round(3).tolist(),
        }

    def predict(self, texts: Iterable[str], *, columns: Columns | None = None) -> list[Any]:
        """Each text's label, or list of labels."""
        own, labels = self._classifier, []
        for batch in own.batches(texts, columns):
            labels += own.labels.decode(own.decision.pick(own.logits(batch)))
        return labels

    def predict_proba(self, texts: Iterable[str], *, columns: Columns | None = None) -> np.ndarray:
        """Calibrated probabilities, as ``[text, label]``."""
        own = self._classifier
        logits = list(map(own.logits, own.batches(texts, columns)))
        return own.labels.probabilities(np.concatenate(logits))

    def classify(self, texts: Iterable[str], *, columns: Columns | None = None) -> list[Prediction]:
        """Each text's label, that label's probability, and whether a person should check it."""
        _, chosen, confidence, doubtful, _ = self._classifier.outcome(texts, columns)
        labels = self._classifier.labels.decode(chosen)
        return list(map(Prediction, labels, confidence.tolist(), doubtful.tolist()))

    def explain(
        self, text: str, label: Any = None, *, columns: dict[str, Any] | None = None
    ) -> Explanation:
        """Share out the score of ``label``, by default the predicted one, among the words.

        ``columns`` holds this one row's value of each column.
        """
        own = self._classifier
        if label is not None and label not in own.labels:
            raise GallaeValueError(
                Message("The model has no label {label!r}. See model.labels.", label=label)
            )
        batch = own.one_text(text, columns or {})
        own.warn_of_absent(batch.columns)
        return own.explain(batch, None if label is None else own.labels.find(label))

    def strongest_terms(self, count: int = 10) -> dict[Any, list[Term]]:
        """For each label, the words and phrases that speak most for it, each with its weight."""
        from gallae.model.telling_words import strongest_terms

        return dict(zip(self.labels, strongest_terms(self._classifier, count), strict=True))

    def uncalibrated(self) -> "Model":
        """This naive Bayes or kNN model, giving the textbook's probabilities and choices."""
        from gallae.model.working import uncalibrated

        return Model(uncalibrated(self._classifier))

    def steps(self, text: str) -> dict[str, Any] | None:
        """How a named method works out a text: its terms' weights, and its own probabilities."""
        from gallae.model.working import steps

        return steps(self._classifier, self._classifier.one_text(text, {}))

    def evaluate(
        self,
        texts: Iterable[str],
        labels: Iterable[Any],
        *,
        beta: float = 1.0,
        columns: Columns | None = None,
        weights: Iterable[float] | None = None,
    ) -> dict[str, Any]:
        """Score the model on labelled texts: ``accuracy``, ``macro_f1``, ``classes`` and more."""
        own = self._classifier
        return score_rows(own, texts, labels, beta=beta, columns=columns, weights=weights).scores

    def info(self) -> dict[str, Any]:
        """What ``gallae info`` prints: labels, settings, views, thresholds and validation."""
        return storage.describe(self._classifier)

    def save(self, path: PathLike) -> None:
        """Write the model to one file, atomically."""
        storage.save(self._classifier, path)


def load(path: PathLike, *, min_confidence: float | None = None) -> Model:
    """Open a model that ``Model.save`` or ``gallae train`` wrote. No code in the file is run.

    With ``min_confidence``, the model marks for review every row under that confidence.
    """
    return from_archive(storage.read_model_archive(path), min_confidence)


def from_archive(archive: Archive, min_confidence: float | None = None) -> Model:
    return Model(storage.from_data(archive).with_min_confidence(min_confidence))


def classifier_of(model: Model) -> Classifier:
    """For gallae's own modules. The classifier is not part of the public interface."""
    if not isinstance(model, Model):
        raise GallaeTypeError(
            Message("Expected a gallae model, but got {kind}.", kind=type(model).__name__)
        )
    return model._classifier


# The first release's pickles name the classifier so.
Parts = Classifier
