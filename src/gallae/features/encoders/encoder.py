"""An encoder that works out each text's vector once."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from gallae.features.encoders.cache import VectorCache, text_key
from gallae.features.encoders.fingerprint import (
    encoder_files,
    settings_fingerprint,
    weights_fingerprint,
)
from gallae.features.encoders.network import EncoderNetwork
from gallae.runtime.threads import balanced_ranges
from gallae.text.packing import Packed, unpack

# A change to the cutting or pooling of texts needs a new number, which retires the caches.
_RECIPE = 1
# Characters between two writes to the cache, which is all that an interrupted run loses.
_BLOCK = 40_000
# Explaining a text asks for its vector again just after predicting.
_RECENT = 4096


class Encoder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.fingerprint = weights_fingerprint(folder)
        self._cache_name = f"{self.fingerprint}-{settings_fingerprint(folder)}-{_RECIPE}"
        self._recent: OrderedDict[bytes, np.ndarray] = OrderedDict()
        # A tokenizer can't be used by two threads at once.
        self._lock = threading.Lock()

    @cached_property
    def _network(self) -> EncoderNetwork:
        return EncoderNetwork(self.folder)

    def encode(self, texts: list[str]) -> np.ndarray:
        """Run the network, whatever is cached."""
        with self._lock:
            return self._network.encode(texts)

    def vectors(
        self, normalized: Packed, *, keep: bool, progress: Callable[[float], None] | None = None
    ) -> np.ndarray:
        """``[text, dimension]``. New vectors go to the disk cache only with ``keep``."""
        texts = [text.encode(errors="replace").decode() for text in unpack(normalized)]
        keys = list(map(text_key, texts))
        distinct, cache = dict(zip(keys, texts, strict=True)), VectorCache(self._cache_name)
        with self._lock:
            known = {} if keep else {k: self._recent[k] for k in distinct if k in self._recent}
        known |= cache.read([key for key in distinct if key not in known])
        # Texts of like length waste no time on padding.
        new = sorted(distinct.keys() - known.keys(), key=lambda key: (len(distinct[key]), key))
        ends = np.cumsum([0, *(len(distinct[key]) for key in new)])
        for start, stop in balanced_ranges(ends, _BLOCK) if new else []:
            if progress:
                progress(ends[start] / max(ends[-1], 1))
            block = new[start:stop]
            found = self.encode([distinct[key] for key in block])
            known.update(zip(block, found, strict=True))
            if keep:
                cache.write(block, found)
            else:
                self._remember(block, found)
        return np.stack([known[key] for key in keys])

    def _remember(self, keys: list[bytes], vectors: np.ndarray) -> None:
        with self._lock:
            self._recent.update(zip(keys, map(np.copy, vectors), strict=True))
            while len(self._recent) > _RECENT:
                self._recent.popitem(last=False)


def open_encoder(folder: Path) -> Encoder:
    """Models that use the same files share one network, also across a server's swaps."""
    stats = ((file.name, file.stat()) for file in encoder_files(folder))
    return _shared(folder, tuple((name, s.st_size, s.st_mtime_ns) for name, s in stats))


@lru_cache(maxsize=2)
def _shared(folder: Path, state: tuple[tuple[str, int, int], ...]) -> Encoder:
    return Encoder(folder)
