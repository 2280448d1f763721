"""From the texts and labels that a user gives to the rows that are trained on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gallae.evaluation.metrics import encode_label_sets, encode_labels
from gallae.evaluation.splits import group_ids, merge_groups
from gallae.model.batch import TextBatch, check_lengths
from gallae.model.familiarity import text_hashes
from gallae.model.labels import as_labels, rename
from gallae.runtime.errors import GallaeTypeError, GallaeValueError
from gallae.runtime.messages import listed
from gallae.runtime.reporter import warn
from gallae.text.masking import mask
from gallae.text.packing import as_texts, is_missing
from gallae.training.options import Options

MOST_LABELS = 2000
# A class with fewer rows is named in a warning.
RARE = 5


@dataclass(eq=False)
class Dataset:
    """The usable rows. ``rows`` holds their positions among those that were given.

    ``truth`` holds class numbers, or a 0/1 matrix when rows have several labels. Rows that share a
    number in ``groups`` share a fold. ``skipped`` maps each reason to the positions it left out.
    """

    batch: TextBatch
    truth: np.ndarray
    labels: list[Any]
    rows: np.ndarray
    hashes: np.ndarray
    groups: np.ndarray
    times: list[Any] | None
    skipped: dict[str, list[int]]

    @property
    def multilabel(self) -> bool:
        return self.truth.ndim == 2

    @property
    def counts(self) -> np.ndarray:
        """The number of rows with each label."""
        if self.multilabel:
            return self.truth.sum(axis=0)
        return np.bincount(self.truth, minlength=len(self.labels))

    def warn_of_skipped(self) -> None:
        for reason, rows in self.skipped.items():
            warn(f"Skipped the rows with {reason}: {len(rows):,}, the first at index {rows[0]}.")


def prepare(
    texts: Iterable[str],
    labels: Iterable[Any],
    options: Options,
    group: Iterable[Any] | None = None,
    time: Iterable[Any] | None = None,
) -> Dataset:
    texts = as_texts(texts)
    check_lengths(texts)
    truths, multilabel = as_labels(labels, len(texts))
    _warn_of_unused(options.label_map, truths, multilabel)
    truths = rename(truths, options.label_map, multilabel)
    batch = TextBatch(list(map(mask, texts)) if options.mask else texts, options.user_words)
    empty = np.diff(batch.normalized().offsets) == 0
    unlabelled = np.array([label is None for label in truths], bool)
    reasons = {"no text": empty, "no label": unlabelled & ~empty}
    skipped = {why: np.flatnonzero(which).tolist() for why, which in reasons.items() if which.any()}
    rows = np.flatnonzero(~empty & ~unlabelled)
    if skipped:
        batch = TextBatch([batch.texts[row] for row in rows], options.user_words)
        truths = [truths[row] for row in rows]
    names = label_names((x for row in truths for x in row) if multilabel else truths, multilabel)
    truth = (encode_label_sets if multilabel else encode_labels)(truths, names)[0]
    hashes = text_hashes(batch.normalized())
    groups = group_ids(hashes.tolist())
    if group is not None:
        keys = _column("group", group, len(texts), rows)
        # A row without a group belongs with no other.
        groups = merge_groups(groups, group_ids(object() if is_missing(k) else k for k in keys))
    times = None if time is None else _column("time", time, len(texts), rows)
    dataset = Dataset(batch, truth, names, rows, hashes, groups, times, skipped)
    warn_of_rare(names, dataset.counts)
    return dataset


def label_names(labels: Iterable[Any], multilabel: bool) -> list[Any]:
    """The distinct labels in a fixed order, if a classifier can be trained on so many."""
    names = sorted(set(labels), key=lambda label: (isinstance(label, str), label))
    if not names:
        raise GallaeValueError("No row has both a text and a label. Check the chosen columns.")
    if len(names) == 1 and not multilabel:
        raise GallaeValueError(
            f"Every row has the label {names[0]!r}, so there is only one class. Add rows of "
            "another class, or name another column with --label."
        )
    if len(names) > MOST_LABELS:
        raise GallaeValueError(
            f"There are {len(names):,} different labels, and the limit is {MOST_LABELS:,}. Check "
            "that --label names the right column, or merge classes with --label-map."
        )
    return names


def warn_of_rare(labels: list[Any], counts: np.ndarray) -> None:
    if rare := [str(label) for label, n in zip(labels, counts, strict=True) if n < RARE]:
        warn(
            f"Too few rows (under {RARE}) to learn and validate {listed(rare, 10)}. Add examples, "
            "or merge classes with --label-map."
        )


def _warn_of_unused(pairs: Iterable[Any], truths: list[Any], multilabel: bool) -> None:
    if mapped := dict(pairs):
        present = {x for row in truths for x in row or ()} if multilabel else set(truths)
        if unused := [str(old) for old in mapped if old not in present]:
            warn(f"The label map names {listed(unused, 10)}, which no row has. Check the spelling.")


def _column(name: str, values: Iterable[Any], size: int, rows: np.ndarray) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise GallaeTypeError(f"{name} is {values!r:.60}. Pass a list with a value for each text.")
    if len(cells := list(values)) != size:
        raise GallaeValueError(f"There are {size:,} texts but {len(cells):,} values of {name}.")
    return [cells[row] for row in rows]
