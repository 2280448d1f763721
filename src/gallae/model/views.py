"""A view: one way to turn a text into terms, and to trace those terms back to the text."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gallae.features import symbols
from gallae.features.ngrams import LETTER_UNITS, TOKEN_SEPARATOR, Ngrams
from gallae.features.symbols import pack_tokens
from gallae.features.vocabulary import Occurrences, Vocabulary
from gallae.model.batch import TextBatch
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, joined
from gallae.runtime.scratch import NO_SCRATCH
from gallae.text.normalize import normalize_with_origins
from gallae.text.packing import Packed

Tokenizer = Callable[[str], Iterable[str]]

LINGUISTIC = ("morpheme", "lemma", "stem")
ANALYZERS = ("word", *LETTER_UNITS, *LINGUISTIC, "pair")
_UNITS = {
    "word": Message("word"),
    "token": Message("token"),
    "char": Message("char"),
    "char_wb": Message("char_wb"),
    "jamo": Message("jamo"),
    "morpheme": Message("morpheme"),
    "lemma": Message("lemma"),
    "stem": Message("stem"),
    "pair": Message("stem"),
    "skip": Message("word"),
}


@dataclass(frozen=True)
class View:
    """``ngrams`` over the normalised text, or over the tokens of an analysis or of a function.

    ``pos`` keeps only those universal parts of speech. ``crop`` keeps that many characters from
    the start or, if negative, from the end.
    """

    ngrams: Ngrams
    tokens: str | Tokenizer | None = None
    pos: tuple[str, ...] | None = None
    lowercase: bool = True
    crop: int = 0
    # Whether 공부했다 and geese count as 공부하다 and goose, as they don't in format 1.
    whole_lemmas: bool = False

    @property
    def name(self) -> str:
        unit = _UNITS["token" if callable(self.tokens) else self.tokens or self.ngrams.unit]
        lengths = {"shortest": self.ngrams.shortest, "longest": self.ngrams.longest}
        if self.ngrams.unit in ("pair", "skip"):
            name = Message("{unit} pairs", unit=unit)
        else:
            name = Message("{unit} {shortest}-{longest}", unit=unit, **lengths)
        if self.crop > 0:
            return Message("{name} of the first {size}", name=name, size=self.crop)
        if self.crop < 0:
            return Message("{name} of the last {size}", name=name, size=-self.crop)
        return name

    def __str__(self) -> str:
        return self.name

    def read(self, batch: TextBatch) -> Packed:
        """The texts as ``learn_vocabulary`` and ``Vocabulary.count`` take them."""
        if self.tokens is not None:
            rows = self._tokens(batch)
            return pack_tokens(
                map(self._blank_stop_words, rows) if self.ngrams.stop_words else rows
            )
        packed = batch.normalized(self.lowercase)
        return Packed(*symbols.crop(*packed, self.crop, NO_SCRATCH)) if self.crop else packed

    def locate(self, vocabulary: Vocabulary, batch: TextBatch) -> Occurrences:
        """Find the terms of a batch's one text, with positions in that text as it was given."""
        if self.tokens is None:
            packed, origins = normalize_with_origins(batch.texts[0], self.lowercase)
            origins = np.where(packed.values == ord(" "), -1, origins)
            origins = origins[: self.crop] if self.crop > 0 else origins[self.crop :]
        else:
            tokens, starts = self._placed_tokens(batch)
            lengths = [len(token) + 1 for token in self._blank_stop_words(tokens)]
            origins = np.repeat(np.array(starts, np.int64), lengths)
        terms, positions = vocabulary.locate(self.read(batch))
        return Occurrences(terms, np.append(origins, -1)[positions])

    def _tokens(self, batch: TextBatch) -> list[list[str]]:
        if isinstance(self.tokens, str):
            return batch.tokenized(self._unit() in ("word", "lemma")).terms(self._unit(), self.pos)
        return [self._call(text.lower() if self.lowercase else text) for text in batch.texts]

    def _unit(self) -> str:
        return (
            "plain lemma" if self.tokens == "lemma" and not self.whole_lemmas else str(self.tokens)
        )

    def _call(self, text: str) -> list[str]:
        assert callable(self.tokens)
        found = self.tokens(text)
        tokens = list(found) if isinstance(found, Iterable) and not isinstance(found, str) else None
        if tokens is None or not all(isinstance(token, str) for token in tokens):
            raise GallaeValueError(
                Message(
                    "The tokenizer returned {found!r:.60}. It must return a list of strings.",
                    found=found,
                )
            )
        return [token.replace(TOKEN_SEPARATOR, " ") for token in tokens]

    def _placed_tokens(self, batch: TextBatch) -> tuple[list[str], list[int]]:
        if isinstance(self.tokens, str):
            (tokens,), (spans,) = batch.tokenized(True).spans(self._unit(), self.pos)
            return tokens, [start for start, _ in spans]
        tokens, text, starts, cursor = self._tokens(batch)[0], batch.texts[0].lower(), [], 0
        for token in tokens:
            found = text.find(token.lower(), cursor, cursor + len(token) + 1000)
            starts.append(cursor if found < 0 else found)
            cursor = cursor if found < 0 else found + len(token)
        return tokens, starts

    def _blank_stop_words(self, tokens: list[str]) -> list[str]:
        """Ngrams drops the stop words that match a whole token, which form/TAG never does."""
        if self.tokens != "morpheme":
            return tokens
        stop = self.ngrams.stop_set
        return ["" if token.rpartition("/")[0] in stop else token for token in tokens]

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"ngrams": self.ngrams.to_json()}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "View":
        # Only a pickle can hold a function.
        known = callable(saved["tokens"]) or saved["tokens"] in (None, "word", *LINGUISTIC)
        if not known or abs(saved["crop"]) > 2**31:
            raise ValueError(Message("a view has unknown settings"))
        return cls(
            Ngrams.from_json(saved["ngrams"]),
            saved["tokens"],
            None if saved["pos"] is None else tuple(map(str, saved["pos"])),
            bool(saved["lowercase"]),
            int(saved["crop"]),
            saved.get("whole_lemmas") is True,
        )


def view_names(views: Iterable[View]) -> str:
    return joined((view.name for view in views), " + ")


def make_view(
    analyzer: str = "word",
    ngram_range: Any = (1, 1),
    *,
    tokenizer: Tokenizer | None = None,
    stop_words: str | Iterable[str] | None = None,
    pos: str | Iterable[str] | None = None,
    lowercase: bool = True,
    edges: bool = False,
    punctuation: bool = False,
) -> View:
    """Check a user's settings, which have Vectorizer's names, and describe their view."""
    from gallae.text.words import check_pos, stems, stop_word_list

    if analyzer not in ANALYZERS:
        raise GallaeValueError(
            Message(
                "analyzer is {analyzer!r}. Choose one of {names}, or pass a function as tokenizer.",
                analyzer=analyzer,
                names=", ".join(ANALYZERS),
            )
        )
    if not isinstance(ngram_range, tuple | list) or len(ngram_range) != 2:
        raise GallaeValueError(
            Message(
                "ngram_range is {ngram_range!r}. Give two numbers, such as (1, 2).",
                ngram_range=ngram_range,
            )
        )
    if tokenizer is not None and not (callable(tokenizer) and analyzer == "word" and pos is None):
        raise GallaeValueError(
            Message(
                "tokenizer must be a function from a text to its tokens. It needs "
                "analyzer='word', and doesn't go with pos."
            )
        )
    if analyzer in (*LETTER_UNITS, "pair") and (stop_words is not None or pos is not None):
        raise GallaeValueError(
            Message(
                "stop_words and pos filter words, and analyzer is {analyzer!r}. Use word, "
                "morpheme, lemma or stem.",
                analyzer=analyzer,
            )
        )
    tags = (
        None if pos is None else tuple(sorted(check_pos([pos] if isinstance(pos, str) else [*pos])))
    )
    tokens = tokenizer or (analyzer if analyzer in LINGUISTIC or tags is not None else None)
    words = stop_word_list(stop_words, lowercase)
    if analyzer == "stem":
        words = tuple(sorted({*words, *stems(list(words))}))
    shortest, longest = (int(n) if isinstance(n, np.integer) else n for n in ngram_range)
    unit = analyzer if tokens is None else "token"
    ngrams = Ngrams(unit, shortest, longest, bool(edges), bool(punctuation), words)
    return View(ngrams, tokens, tags, bool(lowercase), whole_lemmas=analyzer == "lemma")
