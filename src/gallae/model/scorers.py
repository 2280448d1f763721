"""What a model asks of each of its scorers, whose scores it adds up."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

import numpy as np

from gallae.features.vocabulary import Occurrences
from gallae.model.batch import TextBatch
from gallae.model.explanation import Evidence
from gallae.runtime.messages import Message
from gallae.text.packing import Packed

Data = tuple[dict[str, Any], dict[str, np.ndarray]]

# The only classes that a model file can name.
_KINDS = {
    "table": ("table", "TableScorer"),
    "network": ("network", "NetworkScorer"),
    "linear": ("linear", "LinearScorer"),
    "bayes": ("working", "BayesScorer"),
    "neighbors": ("neighbors", "NeighborScorer"),
    "columns": ("columns", "ColumnScorer"),
    "parent": ("parents", "ParentScorer"),
    "tones": ("themes", "ToneScorer"),
    "empty answers": ("themes", "EmptyAnswerScorer"),
    "answered texts": ("answered_texts", "AnsweredTextScorer"),
    "encoder": ("encoder", "EncoderScorer"),
    "word vectors": ("word_vectors", "WordVectorScorer"),
}


class Term(NamedTuple):
    text: str
    weight: float


class Scorer(ABC):
    #: Its name in a model file, which ``_KINDS`` maps to its class.
    kind: ClassVar[str]

    @abstractmethod
    def scores(self, batch: TextBatch) -> np.ndarray:
        """Its share of the logits, as ``[text, label]``."""

    @abstractmethod
    def evidence(self, batch: TextBatch, contrast: np.ndarray) -> Evidence:
        """Where ``scores(batch)[0] @ contrast`` comes from, for a batch of one text."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Its ``name``, its number of ``terms`` if it has any, and any ``credit`` that it owes."""

    @abstractmethod
    def to_data(self) -> Data:
        """The settings and the arrays that ``from_data`` takes."""

    @classmethod
    @abstractmethod
    def from_data(
        cls, settings: dict[str, Any], arrays: dict[str, np.ndarray], labels: int
    ) -> "Scorer":
        """Raises ValueError for anything that its kernels could not trust."""

    @property
    def other_columns(self) -> Sequence[str]:
        """The columns that it reads beside the text."""
        return ()

    @property
    def is_slow(self) -> bool:
        """Whether even one short text may take it milliseconds."""
        return False

    def strongest_terms(self, count: int) -> list[list[Term]] | None:
        """For each label the terms that speak most for it, or None if it has no readable terms."""
        return None

    def understands(self, texts: Packed) -> np.ndarray:
        """Which of these normalised texts mean something like a training text."""
        return np.zeros(texts.rows, bool)


def load_scorer(settings: dict[str, Any], arrays: dict[str, np.ndarray], labels: int) -> Scorer:
    if settings["kind"] not in _KINDS:
        raise ValueError(
            Message("it has a scorer of the unknown kind {kind!r:.40}", kind=settings["kind"])
        )
    module, name = _KINDS[settings["kind"]]
    return getattr(import_module(f"gallae.model.{module}"), name).from_data(
        settings, arrays, labels
    )


def by_owner(arrays: dict[str, np.ndarray], owners: int) -> list[dict[str, np.ndarray]]:
    """Sort out the arrays whose names start with ``0/``, ``1/`` and so on."""
    grouped: dict[str, dict[str, np.ndarray]] = {}
    for name, array in arrays.items():
        owner, _, rest = name.partition("/")
        grouped.setdefault(owner, {})[rest] = array
    return [grouped.get(str(number), {}) for number in range(owners)]


def term_evidence(found: Occurrences, terms: np.ndarray, shares: np.ndarray) -> Evidence:
    """Spread the share of each of the sorted ``terms`` evenly over its places and their symbols."""
    term = np.searchsorted(terms, found.terms)
    visible = found.positions >= 0
    symbols = np.bincount(term, visible.sum(axis=1), len(terms))
    each = np.broadcast_to((shares / np.maximum(symbols, 1))[term, None], visible.shape)
    return Evidence(found.positions[visible], each[visible], float(shares[symbols == 0].sum()))


def top_terms(weights: np.ndarray, count: int, spell: Any) -> list[list[Term]]:
    """The terms with the largest ``weights[term, label]``. ``spell`` turns numbers to strings."""
    lists = []
    for column in weights.T:
        best = np.flatnonzero(column > 0)
        if len(best) > count:
            best = best[np.argpartition(-column[best], count)[:count]]
        best = best[np.argsort(-column[best], kind="stable")]
        lists.append(list(map(Term, spell(best), column[best].tolist())))
    return lists
