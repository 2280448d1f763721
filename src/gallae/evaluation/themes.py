"""What several labels a row have to do with each other: shared themes, tones, and exclusions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gallae.files.tables.spelling import label_key, usual_spellings
from gallae.files.tables.tones import split_tone

# Two themes exclude each other if no row has both, though chance would give this many such rows.
_EXPECTED_TOGETHER = 6.0
# A theme excludes all others if it stands alone in at least so many rows, and in every one.
_ALONE_ROWS, _EXPECTED_IN_COMPANY = 10, 2.0


class Themes(NamedTuple):
    """``parts[0]`` has each label's number in ``names``, and ``parts[1]`` in ``tones``, or -1."""

    names: list[Any]
    tones: list[str]
    parts: np.ndarray

    @classmethod
    def of(cls, labels: Sequence[Any]) -> "Themes":
        names, parts = [], []
        for words in zip(*map(split_tone, labels), strict=True):
            usual = usual_spellings(word for word in words if word is not None)
            numbers = {key: number for number, key in enumerate(usual)}
            names.append(list(usual.values()))
            parts.append([-1 if word is None else numbers[label_key(word)] for word in words])
        return cls(names[0], names[1], np.array(parts, np.int64))

    def mentioned(self, members: np.ndarray) -> np.ndarray:
        """From whether each row has each label to whether it has each theme, in any tone."""
        order = np.argsort(self.parts[0], kind="stable")
        firsts = np.searchsorted(self.parts[0, order], np.arange(len(self.names)))
        return np.logical_or.reduceat(members[:, order], firsts, axis=1)

    def exclusions(self, members: np.ndarray) -> np.ndarray:
        """``[label, label]``: the tones of one theme, and the themes that these rows keep apart."""
        mentioned = self.mentioned(members).astype(np.float32)
        together = mentioned.T @ mentioned
        counts, different = together.diagonal(), ~np.eye(len(together), dtype=bool)
        expected = np.outer(counts, counts) / max(len(members), 1) * different
        # Where rows seldom have two themes, it says little that two were never seen together.
        expected *= min(together[different].sum() / max(expected.sum(), 1e-9), 1)
        apart = (together == 0) & (expected >= _EXPECTED_TOGETHER)
        alone = ~(together * different).any(axis=1) & (counts >= _ALONE_ROWS)
        alone &= expected.sum(axis=1) >= _EXPECTED_IN_COMPANY
        apart |= alone | alone[:, None] | ~different
        return apart[np.ix_(self.parts[0], self.parts[0])] & ~np.eye(members.shape[1], dtype=bool)
