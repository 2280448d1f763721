"""A task's labels, and every question whose answer depends on their shape.

Rows are labelled in arrays called ``truth`` and ``chosen``: class numbers when a row has one label,
and a 0/1 matrix ``[row, label]`` when it may have several.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from gallae.classify.decision import reported_probabilities, separate_probabilities
from gallae.evaluation.themes import Themes
from gallae.files.tables.spelling import label_key, usual_spellings
from gallae.runtime.errors import GallaeTypeError, GallaeValueError
from gallae.runtime.messages import Message, listed
from gallae.sheets.levels import PATH_SEPARATOR
from gallae.text.packing import is_missing

MOST_LABELS = 2000

_LISTS = (list, tuple, set, frozenset, np.ndarray)


@dataclass(frozen=True, eq=False)
class Labels(Sequence[Any]):
    """The names of the classes, in the order of their numbers, of which a row has one.

    In a hierarchy, ``levels`` names the levels, the broadest first. Each class is then a leaf, and
    its name is its entry in ``paths``, joined by `` > ``.
    """

    multilabel: ClassVar[bool] = False

    names: list[Any]
    descriptions: dict[Any, str] = field(default_factory=dict)
    levels: tuple[str, ...] = ()
    paths: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def of(cls, found: Iterable[Any], several: bool = False) -> "Labels":
        """The classes in a fixed order, if a classifier can be trained on so many.

        ``found`` has a label for each use, or is a Counter. The commonest spelling names a class.
        """
        usual = usual_spellings(found).values()
        names = sorted(usual, key=lambda label: (isinstance(label, str), label))
        if not names:
            raise GallaeValueError(
                Message("No row has both a text and a label. Check the chosen columns.")
            )
        if len(names) == 1 and not several:
            raise GallaeValueError(
                Message(
                    "Every row has the label {names!r}, so there is only one class. Add rows of "
                    "another class, or name another column with --label.",
                    names=names[0],
                )
            )
        if len(names) > MOST_LABELS:
            raise GallaeValueError(
                Message(
                    "There are {names:,} different labels, and the limit is {most_labels:,}. "
                    "Check that --label names the right column, or merge classes with "
                    "--label-map.",
                    names=len(names),
                    most_labels=MOST_LABELS,
                )
            )
        return labels_named(names, several)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, number: Any) -> Any:
        return self.names[number]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.names)

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def _keys(self) -> dict[str, int]:
        ends = [label_key(path[-1]) for path in self.paths]
        uses = Counter(ends)
        leaves = {end: number for number, end in enumerate(ends) if uses[end] == 1}
        return leaves | {label_key(name): number for number, name in enumerate(self.names)}

    def find(self, label: Any) -> int | None:
        """A label's number, in any of its spellings. An old model may have two of them as classes.

        A leaf is also found by its own name, unless another leaf shares it.
        """
        number = self._numbers.get(label)
        return self._keys.get(label_key(label)) if number is None else number

    def number(self, label: Any, where: str) -> int:
        """As ``find``, for a label that the user named in ``where``, and that must exist."""
        if (number := self.find(label)) is None:
            raise GallaeValueError(
                Message(
                    "{where} names {label!r}, which is not in the data. Its labels are {labels}.",
                    where=where,
                    label=label,
                    labels=listed(list(map(str, self.names))),
                )
            )
        return number

    def each(self, row: Any) -> list[Any]:
        """One row's labels as a list."""
        return row if isinstance(row, list) else [row]

    def including(self, rows: Iterable[Any]) -> "Labels":
        """These labels, followed by those of ``rows`` that they lack."""
        found = usual_spellings(label for row in rows for label in self.each(row))
        new = [label for label in found.values() if self.find(label) is None]
        paths = tuple(split_path(label, len(self.levels)) for label in new if self.levels)
        return replace(self, names=[*self.names, *new], paths=self.paths + paths)

    def encode(self, rows: Sequence[Any]) -> np.ndarray:
        return np.array(list(map(self.find, rows)), np.int64)

    def decode(self, chosen: np.ndarray) -> list[Any]:
        """Each row's label, or list of labels."""
        if chosen.ndim == 1:
            return self._name_array[chosen].tolist()
        return [[self.names[number] for number in np.flatnonzero(row)] for row in chosen]

    @cached_property
    def _name_array(self) -> np.ndarray:
        return np.fromiter(self.names, object, len(self.names))

    def joined(self, rows: list[Any], separator: str) -> list[Any]:
        """Decoded labels as values that fit a cell."""
        return rows

    def compact(self, truth: np.ndarray) -> np.ndarray:
        """In the smallest type, as a model's file holds it."""
        return truth.astype(np.int16)

    def is_encoding(self, truth: np.ndarray, rows: int) -> bool:
        """Whether an array from a file holds the labels of so many rows."""
        whole = truth.dtype.kind == "i" and truth.shape == (rows,)
        return whole and bool(((truth >= 0) & (truth < len(self))).all())

    def widen(self, chosen: np.ndarray) -> np.ndarray:
        """Answers from a model that has only the first of these labels."""
        return chosen

    def members(self, truth: np.ndarray) -> np.ndarray:
        """Whether each row has each label."""
        return truth[:, None] == np.arange(len(self))

    def has(self, truth: np.ndarray, number: int) -> np.ndarray:
        return truth == number

    def cells(self, truth: np.ndarray) -> tuple[np.ndarray, ...]:
        """The rows and the label numbers at which ``members`` is true."""
        return np.arange(len(truth)), truth

    def counts(self, truth: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The number of rows with each label, or the sum of their weights."""
        rows, numbers = self.cells(truth)
        return np.bincount(numbers, None if weights is None else weights[rows], len(self))

    def hits(self, truth: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, ...]:
        """As ``cells``, for the labels that were rightly chosen."""
        rows = np.flatnonzero(truth == chosen)
        return rows, truth[rows]

    def tally(
        self, truth: np.ndarray, chosen: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each label, the rows that rightly got it, that have it, and that got it."""
        rows, numbers = self.hits(truth, chosen)
        hits = np.bincount(numbers, None if weights is None else weights[rows], len(self))
        return hits, self.counts(truth, weights), self.counts(chosen, weights)

    def correct(self, truth: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Which rows are right."""
        return truth == chosen

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return reported_probabilities(logits)

    def logits(self, chances: np.ndarray) -> np.ndarray:
        return np.log(chances)

    def chances_of(self, chosen: np.ndarray, chances: np.ndarray) -> np.ndarray:
        """The probability of each entry of ``chosen``."""
        return chances[np.arange(len(chosen)), chosen]

    def plain_choice(self, scores: np.ndarray) -> np.ndarray:
        """What raw scores choose, with no threshold or offset."""
        return scores.argmax(axis=1)

    def centred(self, scores: np.ndarray, axis: int = -1) -> np.ndarray:
        """The scores less their mean. This changes no answer, as only their differences count."""
        return scores - scores.mean(axis=axis, keepdims=True)

    def contrast(self, number: int) -> np.ndarray:
        """The factors of the logits that give a label's score."""
        return self.centred((np.arange(len(self)) == number).astype(np.float64))

    @property
    def binary(self) -> bool:
        return len(self) == 2

    @property
    def many_exclusive(self) -> bool:
        """Whether these are three or more classes that exclude each other."""
        return not self.binary

    @property
    def problems(self) -> np.ndarray:
        """The labels that are each set against the rest. Two classes are one problem."""
        return np.arange(int(self.binary), len(self))

    def by_label(self, by_problem: np.ndarray, axis: int = -1) -> np.ndarray:
        """Turn a number for each of the ``problems`` into one for each label.

        Two classes are one problem, whose number they share as minus a half and plus a half.
        """
        halves = (-by_problem / 2, by_problem / 2) if self.binary else ()
        return np.concatenate(halves, axis) if halves else by_problem

    def tasks(self, truth: np.ndarray) -> list[tuple[np.ndarray, int]]:
        """The questions that a method must answer, each as class numbers and their count."""
        return [(truth, len(self))]

    def from_tasks(self, results: list[np.ndarray]) -> np.ndarray:
        """Join the ``tasks``' arrays ``[..., class]`` into one ``[..., label]``."""
        return results[0]

    @cached_property
    def themes(self) -> Themes:
        """Each label as a theme and a tone. A label that has no tone is a theme of its own."""
        return Themes.of(self.names)

    @property
    def toned(self) -> bool:
        """Whether a row has several themes, and those differ in tone."""
        return False

    def level(self, depth: int) -> tuple["Labels", np.ndarray]:
        """The labels of the first ``depth`` levels, and each leaf's number among them."""
        cut = [path[:depth] for path in self.paths]
        numbers = {path: number for number, path in enumerate(dict.fromkeys(cut))}
        names = list(map(PATH_SEPARATOR.join, numbers))
        above = Labels(names, levels=self.levels[:depth], paths=tuple(numbers))
        return above, np.array([numbers[path] for path in cut])

    @cached_property
    def branches(self) -> dict[str, np.ndarray]:
        """For each path that stops above the leaves, which leaves lie under it."""
        found: dict[str, np.ndarray] = {}
        for number, path in enumerate(self.paths):
            for depth in range(1, len(path)):
                name = PATH_SEPARATOR.join(path[:depth])
                found.setdefault(name, np.zeros(len(self), bool))[number] = True
        return found

    @cached_property
    def _branch_keys(self) -> dict[str, np.ndarray]:
        return {label_key(name): leaves for name, leaves in self.branches.items()}

    def is_branch(self, label: Any) -> bool:
        return bool(self.paths) and label_key(label) in self._branch_keys

    def under(self, label: Any, where: str) -> np.ndarray:
        """Which classes a label that the user named stands for: itself, or a branch's leaves."""
        if self.is_branch(label):
            return self.branches.get(label, self._branch_keys[label_key(label)])
        return np.arange(len(self)) == self.number(label, where)


class LabelSets(Labels):
    """Labels of which a row may have any number. Each is a question of yes or no."""

    multilabel = True
    binary = many_exclusive = False

    def encode(self, rows: Sequence[Any]) -> np.ndarray:
        truth = np.zeros((len(rows), len(self)), bool)
        for own, row in zip(truth, rows, strict=True):
            own[np.array(list(map(self.find, self.each(row))), np.int64)] = True
        return truth

    def joined(self, rows: list[Any], separator: str) -> list[Any]:
        return [separator.join(map(str, row)) for row in rows]

    def compact(self, truth: np.ndarray) -> np.ndarray:
        return truth.astype(bool)

    def is_encoding(self, truth: np.ndarray, rows: int) -> bool:
        return truth.shape == (rows, len(self)) and bool(np.isin(truth, (0, 1)).all())

    def widen(self, chosen: np.ndarray) -> np.ndarray:
        return np.pad(chosen, ((0, 0), (0, len(self) - chosen.shape[-1])))

    def members(self, truth: np.ndarray) -> np.ndarray:
        return truth

    def has(self, truth: np.ndarray, number: int) -> np.ndarray:
        return truth[:, number].astype(bool)

    def cells(self, truth: np.ndarray) -> tuple[np.ndarray, ...]:
        return np.nonzero(truth)

    def hits(self, truth: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, ...]:
        return np.nonzero(np.logical_and(truth, chosen))

    def correct(self, truth: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """A row is right if it is right in every label."""
        return (truth == chosen).all(axis=1)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return separate_probabilities(logits)

    def logits(self, chances: np.ndarray) -> np.ndarray:
        return np.log(chances / (1 - chances))

    def chances_of(self, chosen: np.ndarray, chances: np.ndarray) -> np.ndarray:
        return np.where(chosen[:, : chances.shape[1]], chances, 1 - chances)

    def plain_choice(self, scores: np.ndarray) -> np.ndarray:
        return scores > 0

    def centred(self, scores: np.ndarray, axis: int = -1) -> np.ndarray:
        return scores

    def tasks(self, truth: np.ndarray) -> list[tuple[np.ndarray, int]]:
        return [(column.astype(np.int64), 2) for column in truth.T]

    def from_tasks(self, results: list[np.ndarray]) -> np.ndarray:
        return np.stack([pair[..., 1] - pair[..., 0] for pair in results], axis=-1)

    @property
    def toned(self) -> bool:
        return len(self.themes.tones) > 1


def labels_named(names: list[Any], several: bool) -> Labels:
    return LabelSets(names) if several else Labels(names)


def split_path(label: Any, levels: int) -> tuple[str, ...]:
    return tuple(str(label).split(PATH_SEPARATOR, levels - 1))


def as_labels(labels: Iterable[Any], rows: int) -> tuple[list[Any], bool]:
    """Plain labels, with None for a missing one, and whether each row has a list of them."""
    if isinstance(labels, str | bytes | Mapping) or not isinstance(labels, Iterable):
        raise GallaeTypeError(
            Message(
                "Expected a list of labels, but got {kind}. Pass one for each text.",
                kind=type(labels).__name__,
            )
        )
    if len(shape := getattr(labels, "shape", ())) > 1:
        if shape[1:] != (1,):
            raise GallaeTypeError(
                Message(
                    "The labels are a table of shape {shape}. Pass one label, or one list of "
                    "labels, for each text.",
                    shape=shape,
                )
            )
        labels = np.asarray(labels, dtype=object).ravel()
    values = list(labels)
    if len(values) != rows:
        raise GallaeValueError(
            Message(
                "There are {rows:,} texts but {values:,} labels. Pass one label for each text.",
                rows=rows,
                values=len(values),
            )
        )
    kinds = set(map(type, values))
    if kinds <= {str}:
        return [value or None for value in values], False
    if any(issubclass(kind, _LISTS) for kind in kinds):
        _refuse_indicators([row for row in values if isinstance(row, _LISTS)])
        return list(map(_plain_list, values)), True
    values = list(map(plain_label, values))
    if {int, float} <= set(map(type, values)):
        values = [int(x) if isinstance(x, float) and x.is_integer() else x for x in values]
    return values, False


def plain_label(label: Any) -> Any:
    if is_missing(label):
        return None
    label = label.item() if isinstance(label, np.generic) else label
    if not isinstance(label, str | int | float) or label in (np.inf, -np.inf):
        raise GallaeTypeError(
            Message("The label {label!r:.60} is not a string, a number or a boolean.", label=label)
        )
    return None if label == "" else label


def _plain_list(row: Any) -> list[Any] | None:
    if not isinstance(row, _LISTS):
        return None if plain_label(row) is None else [plain_label(row)]
    return [label for label in dict.fromkeys(map(plain_label, row)) if label is not None]


def _refuse_indicators(rows: list[Any]) -> None:
    """Equally long rows of 0 and 1 mark columns. As lists of labels they would all be alike."""
    width = len(rows[0])
    if width > 1 and all(
        len(row) == width and all(plain_label(x) in (0, 1, "0", "1") for x in row) for row in rows
    ):
        raise GallaeTypeError(
            Message(
                "The labels are rows of {width} zeros and ones. Pass each row's label, or its "
                "list of labels, by name or by number.",
                width=width,
            )
        )


def rename(labels: list[Any], label_map: Iterable[Any], levels: Sequence[str] = ()) -> list[Any]:
    """Apply the (old, new) pairs of a label map: with ``levels``, to each step of a path too.

    A pair holds for every spelling of its old label that has no pair of its own.
    """
    if not (exact := dict(label_map)):
        return labels
    by_key = {label_key(old): name for old, name in exact.items()}

    def new(label: Any) -> Any:
        return label if label is None else exact.get(label, by_key.get(label_key(label), label))

    if levels:
        steps = {x: split_path(x, len(levels)) for x in set(labels) - {None}}
        paths = {x: PATH_SEPARATOR.join(str(new(y)) for y in steps[x]) for x in steps}
        labels = list(map(paths.get, labels))
    return [list(dict.fromkeys(map(new, x))) if isinstance(x, list) else new(x) for x in labels]
