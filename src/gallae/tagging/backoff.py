"""The probability of each state given one word, known or not: the suffix model.

As in TnT (Brants 2000), the estimate from each suffix is smoothed with that from the next shorter
one, and only rare words are counted, since unknown words resemble those. The word itself is the
last link of the same chain.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gallae.tagging import hashing as h
from gallae.tagging.batch import TokenBatch
from gallae.tagging.features import Template, as_array
from gallae.tagging.hashing import frequent_keys
from gallae.tagging.method import Arrays, Setting, Settings, Stored
from gallae.tagging.weights import Weights

SUFFIX_SETTINGS = {"suffix": Setting(4, 0, h.AFFIX_LENGTH), "rare": Setting(10, 1, 1_000_000)}

# Saved keys depend on each link's place, so a change to this list needs a new format version.
_SPELLING: list[Template] = [
    [(h.INITIAL, 0)],
    [(h.SHAPE, 0)],
    [(h.SHAPE, 0), (h.CODA, 0)],
    *([(h.SHAPE, 0), (h.SUFFIX + n, 0)] for n in range(h.AFFIX_LENGTH)),
]
_LINKS = as_array([*_SPELLING, [(h.LOWER, 0)], [(h.WORD, 0)]])
_FIRST_SUFFIX, _FIRST_WORD = len(_SPELLING) - h.AFFIX_LENGTH, len(_SPELLING)
# How many tokens the link before is worth, for each state that a key has been seen with.
_STRENGTH = np.array([5.0] * len(_SPELLING) + [0.3, 0.5], np.float32)[:, None]


def word_keys(batch: TokenBatch) -> np.ndarray:
    """The key of each link (row) at each token (column), from the vaguest to the word itself."""
    return h.combine(batch.attributes, batch.offsets, _LINKS)


def count_states(keys: np.ndarray, states: np.ndarray, size: int) -> Weights:
    """How often each of ``keys[links, tokens]`` goes with each state. Key 0 is not counted."""
    table = frequent_keys(keys)
    found = table.find(keys).astype(np.int64)
    pairs, counts = np.unique((found * size + states)[found >= 0], return_counts=True)
    return Weights.from_entries(table.keys[pairs // size], pairs % size, counts, size)


@dataclass(frozen=True)
class Backoff:
    counts: Weights
    # Each state's share of the training tokens.
    prior: np.ndarray

    @classmethod
    def fit(cls, keys: np.ndarray, states: np.ndarray, size: int, settings: Settings) -> Self:
        """``keys`` is from ``word_keys``. Any further rows are counted as they are."""
        keys = keys.copy()
        _, words, uses = np.unique(keys[_FIRST_WORD], return_inverse=True, return_counts=True)
        keys[:_FIRST_WORD, uses[words] > settings["rare"]] = 0
        keys[_FIRST_SUFFIX + settings["suffix"] : _FIRST_WORD] = 0
        # A fold may lack a state, which must still have a share.
        shares = np.maximum(np.bincount(states, minlength=size), 0.5)
        return cls(count_states(keys, states, size), (shares / shares.sum()).astype(np.float32))

    @cached_property
    def _sizes(self) -> np.ndarray:
        """Each key's tokens and distinct states. The last column is for a key not in the table."""
        starts = self.counts.starts.astype(np.int64)
        tokens = np.diff(np.append(0, np.cumsum(self.counts.values, dtype=np.float64))[starts])
        return np.array([np.append(tokens, 0), np.append(np.diff(starts), 1)], np.float32)

    def chances(self, keys: np.ndarray, strength: np.ndarray | float = _STRENGTH) -> np.ndarray:
        """``P(state | keys)`` for each token, by Witten-Bell smoothing along the links."""
        found = self.counts.table.find(keys)
        tokens, kinds = self._sizes[:, found]
        totals = tokens + strength * kinds
        # What each link and those after it leave to the links before.
        left = np.cumprod((strength * kinds / totals)[::-1], axis=0)[::-1]
        scales = np.vstack([left[1:], np.ones_like(left[:1])]) / totals
        return self.counts.total(found, scales) + left[0][:, None] * self.prior

    def knows(self, keys: np.ndarray) -> np.ndarray:
        """Whether each token's word was counted, in any case."""
        return self.counts.table.find(keys[_FIRST_WORD]) >= 0

    def arrays(self) -> Arrays:
        return self.counts.arrays() | {"prior": self.prior}

    @classmethod
    def restore(cls, stored: Stored, size: int) -> Self:
        counts = Weights.restore(stored, size)
        stored.require((counts.values >= 1).all(), "values")
        return cls(counts, stored.array("prior", np.float32, (size,), (1e-15, 1.001)))
