"""From packed texts to the symbols of which n-grams are made: code points, or numbered words."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache

import numpy as np

from gallae.features import units
from gallae.features.hashing import build_table, look_up
from gallae.features.ngrams import PAIR_REACH, TOKEN_SEPARATOR, TOKEN_UNITS, Ngrams
from gallae.runtime.threads import balanced_ranges, parallel_map
from gallae.text.normalize import LETTER, SPACE, character_kinds
from gallae.text.packing import Packed, join, pack, unpack

# Characters handled at a time: few enough that the kernels' arrays stay in the cache.
CHUNK = 50_000
# The word that stands for a text's start and end.
EDGE = "<edge>"

MODES = {"char": units.CHARACTERS, "char_wb": units.WITHIN_WORDS, "jamo": units.JAMO}


@cache
def _token_kinds() -> np.ndarray:
    kinds = np.full(0x110000, LETTER, np.uint8)
    kinds[ord(TOKEN_SEPARATOR)] = SPACE
    return kinds


def pack_tokens(rows: Iterable[Iterable[str]]) -> Packed:
    """Pack texts that are already cut, for the unit "token"."""
    return pack([TOKEN_SEPARATOR.join(tokens) for tokens in rows])


def _hash_words(words: Sequence[str]) -> np.ndarray:
    hashes, offsets, _ = units.split_words(*pack(words), _token_kinds(), True, False, False)
    return hashes[offsets[:-1]]


_hash_stop_words = lru_cache(maxsize=8)(_hash_words)


def split(ngrams: Ngrams, texts: Packed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the hashes of the texts' words, their row offsets and their spans."""
    kinds = _token_kinds() if ngrams.unit in TOKEN_UNITS else character_kinds()
    hashes, offsets, spans = units.split_words(
        *texts, kinds, ngrams.punctuation, ngrams.edges, ngrams.unit == "pair"
    )
    if not ngrams.stop_words:
        return hashes, offsets, spans
    kept = ~np.isin(hashes, _hash_stop_words(ngrams.stop_words)) | (hashes == units.BREAK_HASH)
    return hashes[kept], np.concatenate([[0], np.cumsum(kept)])[offsets], spans[kept]


def spell(ngrams: Ngrams, texts: Packed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the texts' letters, their row offsets and the position that each came from."""
    return units.spell(*texts, MODES[ngrams.unit], ngrams.edges)


def pair_up(ngrams: Ngrams, numbers: Packed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a stream of pairs, its row offsets and the word that each symbol came from."""
    return units.pair_up(*numbers, PAIR_REACH[ngrams.unit], ngrams.unit == "skip")


class Lexicon:
    """Numbered words. Number 0 is the edge of a text, and the others are in sorted order."""

    def __init__(self, words: list[str]) -> None:
        self.words = words

    @cached_property
    def _table(self) -> np.ndarray:
        hashes = _hash_words(self.words)
        hashes[0] = units.EDGE_HASH
        return build_table(hashes)[0]

    def number(self, hashes: np.ndarray) -> np.ndarray:
        """Each word's number. An unknown word is -1, and so breaks n-grams like a row's end."""
        numbers = np.empty(len(hashes), np.int32)
        look_up(self._table, hashes, numbers)
        return numbers


def learn_words(ngrams: Ngrams, texts: Packed, least: int) -> tuple[Lexicon, Packed]:
    """Number the words that occur at least ``least`` times, and rewrite the texts in numbers."""

    def distinct(rows: tuple[int, int]) -> tuple[np.ndarray, ...]:
        hashes, offsets, spans = split(ngrams, texts.take(*rows))
        first = build_table(hashes)[1]
        new = first == np.arange(len(first))
        local = (np.cumsum(new, dtype=np.int32) - 1)[first]
        return hashes[new], spans[new] + texts.offsets[rows[0]], np.bincount(local), local, offsets

    chunks = parallel_map(distinct, balanced_ranges(texts.offsets, 8 * CHUNK))
    hashes, spans, counts = (np.concatenate([chunk[i] for chunk in chunks]) for i in range(3))
    totals = np.bincount(build_table(hashes)[1], counts, len(hashes))
    starts, ends = spans[(totals >= least) & (spans[:, 1] > spans[:, 0])].T
    offsets = np.concatenate([[0], np.cumsum(ends - starts)])
    positions = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], ends - starts)
    lexicon = Lexicon([EDGE, *sorted(unpack(Packed(texts.values[positions], offsets)))])
    parts = [Packed(lexicon.number(chunk[0])[chunk[3]], chunk[4]) for chunk in chunks]
    if ngrams.unit in PAIR_REACH:
        parts = [Packed(*pair_up(ngrams, part)[:2]) for part in parts]
    return lexicon, join(parts)


def learn_letters(ngrams: Ngrams, texts: Packed) -> Packed:
    def letters(rows: tuple[int, int]) -> Packed:
        return Packed(*spell(ngrams, texts.take(*rows))[:2])

    return join(parallel_map(letters, balanced_ranges(texts.offsets, 8 * CHUNK)))
