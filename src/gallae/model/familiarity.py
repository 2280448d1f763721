"""Whether a text resembles the training texts at all, and whether it was one of them."""

from dataclasses import dataclass

import numpy as np

from gallae.features.symbols import FIRST_WIDE
from gallae.runtime.kernels import kernel
from gallae.text.normalize import compose, encode_composed, fold, folding
from gallae.text.packing import Packed, encode

SLOTS = 1 << 21
# At most this many slots count as known, which leaves gibberish few to hit by chance.
_MOST_KNOWN = SLOTS // 20
# A text is unfamiliar below this fraction of the share that is usual for new texts of its kind.
_USUAL_FRACTION = 0.25
_ONE_TEXT = np.empty(0, np.int64)


@kernel(pace=3e-6)
def _windows(
    codes: np.ndarray, offsets: np.ndarray, table: np.ndarray, least: int
) -> tuple[np.ndarray, np.ndarray]:
    """Hash each run of four letters or two syllables, with a space at either end of a text.

    Returns each text's share of runs whose slot in ``table`` holds at least ``least``, and a hash
    of the whole text. If ``least`` is 0, the runs are counted into ``table``.
    """
    shares = np.empty(len(offsets) - 1)
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(shares)):
        start, stop = offsets[row], offsets[row + 1]
        whole, recent = np.uint64(0xCBF29CE484222325), np.uint64(32)
        runs = known = 0
        for position in range(start, stop + (stop > start)):
            code = np.uint64(codes[position] if position < stop else 32)
            whole = (whole ^ code) * np.uint64(0x9E3779B97F4A7C15)
            whole ^= whole >> np.uint64(29)
            # ``recent`` is a 64-bit queue, in which a letter takes 16 bits and a syllable 32.
            recent = recent << np.uint64(32 if code >= FIRST_WIDE else 16) | code
            if (
                recent >> np.uint64(48) == 0
                and code < FIRST_WIDE
                and position < min(start + 2, stop)
            ):
                continue
            slot = recent * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(43)
            if least == 0:
                table[slot] += table[slot] < 255
            runs += 1
            known += table[slot] >= least
        shares[row] = known / runs if runs else -1.0
        hashes[row] = whole
    return shares, hashes


@kernel(pace=3e-6)
def _measure(
    codes: np.ndarray,
    encoded: bytes,
    offsets: np.ndarray,
    folded: np.ndarray,
    known: np.ndarray,
    threshold: float,
    shares: np.ndarray,
    strange: np.ndarray,
) -> int:
    """Normalise composed texts, fill ``shares`` and ``strange``, and count the strange ones.

    One text needs no ``offsets``, which take Python longer to make than the text takes here.
    """
    if not len(offsets):
        offsets = np.empty(2, np.int64)
        offsets[0], offsets[1] = 0, len(codes)
    fold(codes, encoded, offsets, folded, offsets[:0])
    # A literal 1 would compile a second copy of the other kernel.
    found, count = _windows(codes, offsets, known, min(len(known), 1))[0], 0
    for row in range(len(found)):
        shares[row], strange[row] = found[row], found[row] < threshold
        count += int(strange[row])
    return count


def text_hashes(texts: Packed) -> np.ndarray:
    """A 64-bit hash of each normalised text."""
    return _windows(*texts, np.zeros(SLOTS, np.uint8), 1)[1]


@dataclass(frozen=True, eq=False)
class Familiarity:
    """``known`` has a 1 for the hash of each run of letters that training texts often had.

    A text whose share of known runs is under the ``threshold`` is unfamiliar, as an empty one is.
    """

    known: np.ndarray
    threshold: float

    def measure(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray, int]:
        """Each text's share of known runs, which are under the threshold, and how many are."""
        if len(texts) == 1:
            encoded, offsets = encode(compose(texts[0])), _ONE_TEXT
        else:
            encoded, offsets = encode_composed(texts)
        codes = np.empty(len(encoded) // 4, np.int32)
        shares, strange = np.empty(len(texts)), np.empty(len(texts), bool)
        count = _measure(
            codes, encoded, offsets, folding(True), self.known, self.threshold, shares, strange
        )
        return shares, strange, count

    @classmethod
    def learn(cls, texts: Packed) -> "Familiarity":
        return cls.learn_with_shares(texts)[0]

    @classmethod
    def learn_with_shares(cls, texts: Packed) -> tuple["Familiarity", np.ndarray]:
        """Also give the share that each of these texts would have if it were new."""
        counts = np.zeros(SLOTS, np.uint8)
        _windows(*texts, counts, 0)
        reaching = np.cumsum(np.bincount(counts, minlength=256)[::-1])[::-1]
        least = min(int(np.count_nonzero(reaching > _MOST_KNOWN)), 254)
        # One more than the least leaves out a text's own runs, as for a new text.
        shares = _windows(*texts, counts, least + 1)[0]
        threshold = max(_USUAL_FRACTION * float(np.median(shares)), 1e-9)
        return cls((counts >= least).view(np.uint8), threshold), shares
