"""A sparse table of weights from features to states."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gallae.runtime.kernels import kernel
from gallae.runtime.lanes import LANES, aligned_zeros, load, prefetch, store
from gallae.tagging.hashing import KeyTable, frequent_keys
from gallae.tagging.method import Arrays, Setting, Settings, Stored

SIZE_SETTINGS = {"min_count": Setting(1, 1, 1000), "prune": Setting(0.03, 0, 10)}
# Training holds a float32 for each feature and state: this keeps that table to 512 MiB.
MAX_CELLS = 1 << 27
_GRAIN = 256


def weighted_features(keys: np.ndarray, width: int, settings: Settings) -> KeyTable:
    """The features that get weights: those seen often enough, as many as memory allows."""
    # The constant feature occurs once for each token, so at least that one is kept.
    return frequent_keys(keys, min(settings["min_count"], keys.shape[1]), MAX_CELLS // width)


@kernel
def _add_rows(
    features: np.ndarray,
    scales: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    blocks: np.ndarray,
    out: np.ndarray,
) -> None:
    """Feature ``f`` has blocks ``starts[f + 1]`` to ``starts[f + 2]``, so feature -1 has none."""
    templates, tokens = features.shape
    for token in range(tokens):
        row, ahead = token * out.shape[1], min(token + 1, tokens - 1)
        for template in range(templates):
            prefetch(blocks, starts[np.uint32(features[template, ahead] + 1)] * LANES)
            feature = np.uint32(features[template, token] + 1)
            scale = scales[template, token] if len(scales) else np.float32(1)
            for block in range(np.uint64(starts[feature]), np.uint64(starts[feature + 1])):
                at = row + places[block]
                store(out, at, load(out, at) + load(blocks, np.int64(block) * LANES) * scale)


_UNSCALED = np.empty((0, 0), np.float32)


@dataclass(frozen=True)
class Weights:
    """Feature ``f`` of ``table`` has the entries from ``starts[f]`` to ``starts[f + 1]``."""

    table: KeyTable
    starts: np.ndarray
    states: np.ndarray
    values: np.ndarray
    width: int

    @classmethod
    def from_entries(
        cls, keys: np.ndarray, states: np.ndarray, values: np.ndarray, width: int
    ) -> Self:
        """Gather ``(key, state, value)`` entries, given in any order."""
        order = np.lexsort((states, keys))
        distinct, first = np.unique(keys[order], return_index=True)
        return cls(
            KeyTable(distinct),
            np.append(first, len(keys)).astype(np.uint32),
            states[order].astype(np.uint16),
            values[order].astype(np.float32),
            width,
        )

    @classmethod
    def pruned(cls, keys: np.ndarray, dense: np.ndarray, smallest: float) -> Self:
        """The large entries of ``dense[features, states]``, rounded so that they compress well."""
        smallest = max(smallest, 0.5 / _GRAIN)
        features, states = np.nonzero((dense > smallest) | (dense < -smallest))
        values = np.round(dense[features, states] * _GRAIN) / _GRAIN
        return cls.from_entries(keys[features], states, values, dense.shape[1])

    @cached_property
    def _blocks(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The entries gathered into vectors of neighbouring states, which are added in one step."""
        features = np.repeat(np.arange(len(self.table)), np.diff(self.starts))
        places = self.states // LANES * LANES
        first = np.diff(features << 16 | places, prepend=-1) != 0
        block = np.cumsum(first) - 1
        blocks = aligned_zeros(int(first.sum()), LANES)
        blocks[block, self.states % LANES] = self.values
        sizes = np.bincount(features[first] + 2, minlength=len(self.table) + 2)
        return np.cumsum(sizes, dtype=np.uint32), places[first], blocks

    def total(self, features: np.ndarray, scales: np.ndarray = _UNSCALED) -> np.ndarray:
        """For each token (column of ``features``), the sum of its features' weights by state."""
        out = aligned_zeros(features.shape[1], self.width + -self.width % LANES)
        _add_rows(features, scales, *self._blocks, out)
        return out[:, : self.width]

    def arrays(self) -> Arrays:
        return {
            "keys": self.table.keys,
            "sizes": np.diff(self.starts).astype(np.uint16),
            "states": self.states,
            "values": self.values,
        }

    @classmethod
    def restore(cls, stored: Stored, width: int) -> Self:
        keys = stored.array("keys", np.uint64)
        sizes = stored.array("sizes", np.uint16, (len(keys),), (1, width + 1))
        starts = np.append(0, np.cumsum(sizes, dtype=np.int64))
        shape = (int(starts[-1]),)
        states = stored.array("states", np.uint16, shape, (0, width))
        values = stored.array("values", np.float32, shape, (-1e12, 1e12))
        return cls(KeyTable(keys), starts.astype(np.uint32), states, values, width)
