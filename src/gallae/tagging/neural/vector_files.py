"""Word vectors in the text format of word2vec, GloVe and fastText."""

import codecs
import gzip
import unicodedata
import zlib
from collections.abc import Container, Iterator
from itertools import chain

import numpy as np

from gallae.files.decoding import open_binary
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.reporter import warn

MAX_WIDTH = 4096
MAX_LINE_BYTES = 1 << 20

_OTHER_FORMATS = {
    (b"PK\x03\x04",): "is a zip archive. Unzip it, and give one of the text files inside",
    (b"\xba\x16\x4f\x2f",): "is a binary fastText model. Give the .vec file that goes with it",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "is UTF-16 text. Save it as UTF-8",
}


def _fault(path: str, line: int, cause: str) -> GallaeValueError:
    return GallaeValueError(
        f"{path}, line {line}: {cause}. Each line must be a word and then its numbers, as text. "
        "Mend the line, or if the file is binary, export it as text."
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
                    raise GallaeValueError(f"{path} {refusal}.")
            for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES), b""), 1):
                if len(line) == MAX_LINE_BYTES:
                    raise _fault(path, number, f"it reaches the limit of {MAX_LINE_BYTES:,} bytes")
                if fields := (line.removeprefix(codecs.BOM_UTF8) if number == 1 else line).split():
                    yield number, fields
        except (EOFError, OSError, zlib.error) as error:
            raise GallaeValueError(
                f"{path} is damaged or cut short: {error}. Copy it again."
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
    raise _fault(path, line, f"{culprit[:20].decode(errors='replace')!r} is not a usable number")


def read_vectors(path: str, wanted: Container[str], first: int) -> dict[str, np.ndarray]:
    """The vectors of the file's ``first`` words, and of the ``wanted`` ones wherever they are."""
    lines = _lines(path)
    empty = GallaeValueError(f"{path} holds no vectors. Give a file with a word on each line.")
    if not (opening := next(lines, None)):
        raise empty
    number, fields = opening
    promised, width = None, len(fields) - 1
    if len(fields) == 2 and all(field.isdigit() and len(field) < 20 for field in fields):
        promised, width = map(int, fields)
    if not 1 <= width <= MAX_WIDTH:
        raise _fault(path, number, f"a vector has {width:,} numbers, not 1 to {MAX_WIDTH:,}")

    vectors: dict[str, np.ndarray] = {}
    count, unreadable = 0, []
    for number, fields in chain([opening] if promised is None else [], lines):
        count += 1
        # GloVe has a few words with spaces in them, such as ". . .".
        if len(fields) <= width or (len(fields) > width + 1 and _is_number(fields[-width - 1])):
            raise _fault(path, number, f"it has {len(fields) - 1:,} numbers, not {width:,}")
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
            f"{path} has {len(unreadable):,} word(s) that are not UTF-8, the first on line "
            f"{unreadable[0]}, and they are left out. To use them, save the file as UTF-8."
        )
    if promised not in (None, count):
        warn(
            f"{path} has {count:,} vectors, but its first line says {promised:,}. "
            "Unless you edited it, copy it again."
        )
    return vectors
