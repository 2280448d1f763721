"""Texts with whatever has been worked out from them, so that no view repeats another's work."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from gallae.files.limits import LONGEST_TEXT
from gallae.runtime.errors import GallaeTypeError, GallaeValueError
from gallae.runtime.messages import Message
from gallae.text.masking import Masking, mask, mask_texts, unpadded
from gallae.text.normalize import normalize
from gallae.text.packing import Packed

if TYPE_CHECKING:
    from gallae.analysis.terms import TokenizedTexts

#: Other columns of the rows, by name, each with a value for every text.
Columns = Mapping[str, Iterable[Any]]
# The only masking under which a model's rules see other texts than its scorers do.
_USUAL_MASKING = Masking.LEARNING


def check_lengths(texts: list[str]) -> None:
    if (longest := max(map(len, texts), default=0)) > LONGEST_TEXT:
        position = [len(text) for text in texts].index(longest)
        raise GallaeValueError(
            Message(
                "The text that starts {texts!r} has {longest:,} characters, and the limit is "
                "{longest_text:,}. Split it into parts.",
                texts=unpadded(mask(texts[position][:200]))[:20],
                longest=longest,
                longest_text=LONGEST_TEXT,
            )
        )


def row_values(name: str, values: Iterable[Any], size: int) -> list[Any]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise GallaeTypeError(
            Message(
                "{name} is {values!r:.60}. Pass a list with a value for each text.",
                name=name,
                values=values,
            )
        )
    if len(cells := list(values)) != size:
        raise GallaeValueError(
            Message(
                "There are {size:,} texts but {cells:,} values of {name}.",
                size=size,
                cells=len(cells),
                name=name,
            )
        )
    return cells


def checked_columns(
    columns: Columns | None, size: int, what: str = "columns"
) -> dict[str, list[Any]]:
    if columns is None:
        return {}
    if not isinstance(columns, Mapping) and not hasattr(columns, "columns"):
        raise GallaeTypeError(
            Message(
                "{what} is {columns!r:.60}. Pass a dict from each column's name to its values.",
                what=what,
                columns=columns,
            )
        )
    names = getattr(columns, "columns", columns)
    return {str(name): row_values(str(name), columns[name], size) for name in names}


class TextBatch:
    """``texts`` are what a model reads. ``shown`` are what its rules and explanations see.

    ``masked`` holds the ``texts``, or is None until someone asks for them. A scorer that masks
    ``shown`` by itself may do so in parts, beside its other work.
    """

    def __init__(
        self,
        texts: list[str] | None,
        user_words: tuple[Any, ...] = (),
        columns: dict[str, list[Any]] | None = None,
        shown: list[str] | None = None,
    ) -> None:
        self.columns = columns or {}
        self.masked = texts
        self.shown = (texts or []) if shown is None else shown
        self.user_words = user_words
        self._normalized: dict[bool, Packed] = {}
        self._tokenized: TokenizedTexts | None = None
        self._has_positions = False

    @staticmethod
    def of(
        texts: list[str],
        masking: Masking,
        user_words: tuple[Any, ...] = (),
        columns: Columns | None = None,
    ) -> "TextBatch":
        cells = None if columns is None else checked_columns(columns, len(texts))
        if masking is _USUAL_MASKING:
            return TextBatch(None, user_words, cells, texts)
        return TextBatch(masking.apply(texts), user_words, cells)

    @property
    def texts(self) -> list[str]:
        if self.masked is None:
            self.masked = mask_texts(self.shown)
        return self.masked

    def __len__(self) -> int:
        return len(self.shown)

    def take(self, places: np.ndarray) -> "TextBatch":
        if np.array_equal(places, np.arange(len(self))):
            return self
        rows = places.tolist()
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        texts, shown = ([each[row] for row in rows] for each in (self.texts, self.shown))
        return TextBatch(texts, self.user_words, columns, shown)

    def followed_by(self, other: "TextBatch") -> "TextBatch":
        blank = [None] * len(other)
        columns = {name: own + other.columns.get(name, blank) for name, own in self.columns.items()}
        return TextBatch(
            self.texts + other.texts, self.user_words, columns, self.shown + other.shown
        )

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
