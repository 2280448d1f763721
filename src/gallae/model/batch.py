"""Texts with whatever has been worked out from them, so that no view repeats another's work."""

from typing import TYPE_CHECKING, Any

from gallae.runtime.errors import GallaeValueError
from gallae.text.normalize import normalize
from gallae.text.packing import Packed

if TYPE_CHECKING:
    from gallae.analysis.terms import TokenizedTexts

LONGEST_TEXT = 5_000_000


def check_lengths(texts: list[str]) -> None:
    if (longest := max(map(len, texts), default=0)) > LONGEST_TEXT:
        position = [len(text) for text in texts].index(longest)
        raise GallaeValueError(
            f"The text that starts {texts[position][:20]!r} has {longest:,} characters, and the "
            f"limit is {LONGEST_TEXT:,}. Split it into parts."
        )


class TextBatch:
    def __init__(self, texts: list[str], user_words: tuple[Any, ...] = ()) -> None:
        self.texts = texts
        self.user_words = user_words
        self._normalized: dict[bool, Packed] = {}
        self._tokenized: TokenizedTexts | None = None
        self._has_positions = False

    def __len__(self) -> int:
        return len(self.texts)

    def normalized(self, lowercase: bool = True) -> Packed:
        if lowercase not in self._normalized:
            self._normalized[lowercase] = normalize(self.texts, lowercase)
        return self._normalized[lowercase]

    def tokenized(self, positions: bool = False) -> "TokenizedTexts":
        """Ask with ``positions`` first if any later call will, or Kiwi runs twice."""
        from gallae.analysis.terms import TokenizedTexts

        if self._tokenized is None or positions > self._has_positions:
            self._tokenized = TokenizedTexts(
                self.texts, user_words=self.user_words, positions=positions
            )
            self._has_positions = positions
        return self._tokenized

    @property
    def used_kiwi(self) -> bool:
        return self._tokenized is not None and self._tokenized.used_kiwi
