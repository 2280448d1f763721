"""The word vectors that a tagger carries: gallae's own, or from a file in word2vec's format."""

import codecs
import gzip
import unicodedata
import zlib
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from gallae.files.decoding import open_binary
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import progress, warn
from gallae.tagging import hashing
from gallae.tagging.batch import TokenBatch, describe, fold
from gallae.tagging.hashing import KeyTable
from gallae.tagging.method import Arrays, Stored, TrainingCorpus
from gallae.text.sentences import has_hangul

BUILT_IN = "builtin"
MAX_WIDTH = 4096
MAX_LINE_BYTES = 1 << 20

_OTHER_FORMATS = {
    (b"PK\x03\x04",): Message("is a zip archive. Unzip it, and give one of the text files inside"),
    (b"\xba\x16\x4f\x2f",): Message(
        "is a binary fastText model. Give the .vec file that goes with it"
    ),
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): Message("is UTF-16 text. Save it as UTF-8"),
}


def _fault(path: str, line: int, cause: str) -> GallaeValueError:
    return GallaeValueError(
        Message(
            "{path}, line {line}: {cause}. Each line must be a word and then its numbers, as "
            "text. Mend the line, or if the file is binary, export it as text.",
            path=path,
            line=line,
            cause=cause,
        )
    )


def _lines(path: str) -> Iterator[tuple[int, list[bytes]]]:
    """Each filled line's number and fields.

    They are split as bytes, because a word may hold what Unicode calls a space.
    """
    with open_binary(path) as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        try:
            start = stream.peek(4)
            for marks, refusal in _OTHER_FORMATS.items():
                if start.startswith(marks):
                    raise GallaeValueError(Message("{path} {refusal}.", path=path, refusal=refusal))
            for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES), b""), 1):
                if len(line) == MAX_LINE_BYTES:
                    raise _fault(
                        path,
                        number,
                        Message("it reaches the limit of {limit:,} bytes", limit=MAX_LINE_BYTES),
                    )
                if fields := (line.removeprefix(codecs.BOM_UTF8) if number == 1 else line).split():
                    yield number, fields
        except (EOFError, OSError, zlib.error) as error:
            raise GallaeValueError(
                Message(
                    "{path} is damaged or cut short: {error}. Copy it again.",
                    path=path,
                    error=error,
                )
            ) from None


def _is_number(field: bytes) -> bool:
    try:
        return abs(float(field)) <= 1e38
    except ValueError:
        return False


def _numbers(path: str, line: int, fields: list[bytes]) -> np.ndarray:
    try:
        values = np.array(fields, np.float64)
        if np.abs(values).max() <= 1e38:
            return values.astype(np.float32)
    except ValueError:
        pass
    culprit = next(field for field in fields if not _is_number(field))
    raise _fault(
        path,
        line,
        Message(
            "{culprit!r} is not a usable number", culprit=culprit[:20].decode(errors="replace")
        ),
    )


def read_vectors(path: str, wanted: Container[str], first: int) -> dict[str, np.ndarray]:
    """The vectors of the file's ``first`` words, and of the ``wanted`` ones wherever they are."""
    lines = _lines(path)
    empty = GallaeValueError(
        Message("{path} holds no vectors. Give a file with a word on each line.", path=path)
    )
    if not (opening := next(lines, None)):
        raise empty
    number, fields = opening
    promised, width = None, len(fields) - 1
    if len(fields) == 2 and all(field.isdigit() and len(field) < 20 for field in fields):
        promised, width = map(int, fields)
    if not 1 <= width <= MAX_WIDTH:
        raise _fault(
            path,
            number,
            Message(
                "a vector has {width:,} numbers, not 1 to {limit:,}", width=width, limit=MAX_WIDTH
            ),
        )

    vectors: dict[str, np.ndarray] = {}
    count, unreadable = 0, []
    for number, fields in chain([opening] if promised is None else [], lines):
        count += 1
        # GloVe has a few words with spaces in them, such as ". . .".
        if len(fields) <= width or (len(fields) > width + 1 and _is_number(fields[-width - 1])):
            raise _fault(
                path,
                number,
                Message(
                    "it has {count:,} numbers, not {width:,}", count=len(fields) - 1, width=width
                ),
            )
        try:
            word = unicodedata.normalize("NFC", b" ".join(fields[:-width]).decode())
        except UnicodeDecodeError:
            # word2vec cuts long words in the middle of a character.
            unreadable.append(number)
            continue
        if (count <= first or word in wanted) and word not in vectors:
            vectors[word] = _numbers(path, number, fields[-width:])
    if not count:
        raise empty
    if unreadable:
        warn(
            Message(
                "{path} has {count:,} word(s) that are not UTF-8, the first on line {unreadable}, "
                "and they are left out. To use them, save the file as UTF-8.",
                path=path,
                count=len(unreadable),
                unreadable=unreadable[0],
            )
        )
    if promised not in (None, count):
        warn(
            Message(
                "{path} has {count:,} vectors, but its first line says {promised:,}. Unless you "
                "edited it, copy it again.",
                path=path,
                count=count,
                promised=promised,
            )
        )
    return vectors


def _built_in(words: set[str], first: int) -> dict[str, np.ndarray]:
    """The commonest words of gallae's table for the language that most of ``words`` are in."""
    from gallae.features.word_table import bundled_table

    table = bundled_table("ko" if 2 * sum(map(has_hangul, words)) > len(words) else "en")
    forms = [(form, row) for form, row in table.words() if form.isalpha()][:first]
    vectors = table.vectors(np.array([row for _, row in forms], np.int64))
    return {form: vector for (form, _), vector in zip(forms, vectors, strict=True)}


def find_words(words: KeyTable, batch: TokenBatch, stems: bool = True) -> np.ndarray:
    """Each token's number in ``words``, or -1: as spelt, or else in lower case.

    With ``stems``, a Korean word that is not there takes its longest beginning that is.
    """
    exact = words.find(batch.attributes[hashing.WORD])
    found = np.where(exact >= 0, exact, words.find(batch.attributes[hashing.LOWER]))
    korean = np.flatnonzero((found < 0) & (batch.attributes[hashing.INITIAL] == hashing.HANGUL))
    if stems and len(korean):
        for starts in words.find(batch.attributes[hashing.PREFIX : hashing.SUFFIX, korean]):
            found[korean[starts >= 0]] = starts[starts >= 0]
    return found


@dataclass(frozen=True)
class Pretrained:
    """Row 0 of ``vectors`` is zeros, for the words that have none. The rest have length 1."""

    words: KeyTable
    vectors: np.ndarray
    # Whether a Korean word falls back on its beginning, as it doesn't in files of format 1.
    stems: bool = False

    @classmethod
    def read(cls, path: str, corpus: TrainingCorpus, first: int) -> Self:
        words = {*corpus.batch.words, *(corpus.dev[0].words if corpus.dev else ())}
        words = {unicodedata.normalize("NFC", word) for word in words}
        if path == BUILT_IN:
            found = _built_in(words, first)
        else:
            progress(Message("Reading {path}", path=path))
            found = read_vectors(path, words | set(map(fold, words)), first)
        width = len(next(iter(found.values()), ()))
        vectors = np.zeros((len(found) + 1, width), np.float16)
        # Files differ in scale a hundredfold, and one learning rate has to suit them all.
        for row, vector in enumerate(found.values(), 1):
            vectors[row] = vector / (np.linalg.norm(vector.astype(np.float64)) or 1)
        pretrained = cls(KeyTable(describe(list(found))[hashing.WORD].copy()), vectors, True)
        covered = (pretrained.rows(corpus.batch) > 0).mean()
        if not covered:
            raise GallaeValueError(
                Message(
                    "{path} has no word of the corpus. Give vectors for the corpus's language and "
                    "kind of token.",
                    path=path,
                )
            )
        progress(
            Message(
                "Kept {count:,} vectors of {width} numbers, for {covered:.1%} of the tokens",
                count=len(found),
                width=width,
                covered=covered,
            )
        )
        return pretrained

    @property
    def width(self) -> int:
        return self.vectors.shape[1]

    def rows(self, batch: TokenBatch) -> np.ndarray:
        return find_words(self.words, batch, self.stems) + 1

    def arrays(self) -> Arrays:
        return {"vector_words": self.words.keys, "vectors": self.vectors}

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        words = stored.array("vector_words", np.uint64)
        vectors = stored.array("vectors", np.float16, (len(words) + 1, None))
        stored.require(1 <= vectors.shape[1] <= MAX_WIDTH, "vectors")
        return cls(KeyTable(words), vectors, stored.settings.get("vector_stems") is True)
