"""Bytes to text, a chunk at a time, and JSON within a limit on its nesting."""

import codecs
import io
import json
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, Any

from gallae.files.atomic import PathLike, as_path, system_cause
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import collecting_notes, note

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp949", "cp1252"]
MAX_LINE = 50_000_000
_CHUNK = 1 << 20
MAX_DEPTH = 64


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """The whole of a text file, in whichever encoding it was saved."""
    with open_binary(path) as stream, collecting_notes():
        return "".join(decode(stream, str(path), encoding))


def open_binary(path: PathLike) -> io.BufferedReader:
    if sys.platform == "win32" and '"' in str(path):
        raise GallaeValueError(
            Message(
                "{path} can't be a name on Windows. A backslash before a closing quotation mark "
                "joins the words that follow to the name, so leave that backslash out.",
                path=path,
            )
        )
    try:
        return as_path(path).open("rb")
    except FileNotFoundError:
        raise GallaeValueError(
            Message("{path} does not exist. Check its name and folder.", path=path)
        ) from None
    except PermissionError as error:
        raise GallaeValueError(
            Message(
                "{path} can't be read: {cause}. Close it if another program has it open.",
                path=path,
                cause=system_cause(error),
            )
        ) from error
    except OSError as error:
        cause = system_cause(error)
        raise GallaeValueError(
            Message("{path} can't be read: {cause}.", path=path, cause=cause)
        ) from error


def decode(stream: IO[bytes], name: str, encoding: str | None) -> Iterator[str]:
    """Yield text. The encoding is settled at the first chunk that is more than plain ASCII."""
    decoder = _decoder(encoding) if encoding else None
    line, first = 1, True
    while True:
        data = _read(stream, name)
        if decoder is None and _tells_encoding(data):
            encoding = _detect(data)
            decoder = _decoder(encoding)
            if not encoding.lower().startswith("utf-8"):
                note(Message("{name} is read as {encoding}.", name=name, encoding=encoding))
        try:
            text = decoder.decode(data, not data) if decoder else data.decode("ascii")
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise GallaeValueError(
                Message(
                    "{name}, line {line}: this is not {encoding} text. Name the encoding with "
                    "--encoding, or save the file as CSV UTF-8.",
                    name=name,
                    line=line,
                    encoding=encoding,
                )
            ) from None
        yield text.removeprefix("\ufeff") if first else text
        if not data:
            return
        line, first = line + text.count("\n"), False


def decode_whole(data: bytes, name: str, encoding: str | None) -> tuple[str, str]:
    """Text that ``decode`` has accepted, with any byte-order mark, and its exact codec."""
    if encoding is None:
        chunks = iter(partial(_read, io.BytesIO(data), name), b"")
        encoding = next(map(_detect, filter(_tells_encoding, chunks)), "ascii")
    codec = _codec(encoding).removesuffix("-sig")
    if codec in ("utf-16", "utf-32"):
        codec += "-be" if data.lstrip(b"\0").startswith(codecs.BOM_UTF16_BE) else "-le"
    return data.decode(codec), codec


def split_lines(chunks: Iterable[str], name: str) -> Iterator[str]:
    """Lines with their ends. Only CR and LF end a line, unlike in ``str.splitlines``."""
    pieces: list[str] = []
    for chunk in chunks:
        pieces.append(chunk)
        if "\n" in chunk or "\r" in chunk:
            lines = io.StringIO("".join(pieces), newline="").readlines()
            # A final CR may be half of a CRLF.
            pieces = [] if lines[-1].endswith("\n") else [lines.pop()]
            yield from lines
        elif sum(map(len, pieces)) > MAX_LINE:
            raise GallaeValueError(
                Message(
                    "{name} has a line longer than the limit of {limit:,} characters. Put each "
                    "text on a line of its own.",
                    name=name,
                    limit=MAX_LINE,
                )
            )
    yield from io.StringIO("".join(pieces), newline="")


def _tells_encoding(data: bytes) -> bool:
    return not data.isascii() or b"\0" in data


def _detect(data: bytes) -> str:
    import chardet

    # ASCII says nothing, and a few Korean labels that repeat look like accented Latin letters.
    # So the detector gets each other word once. UTF-16, with its NULs, stays whole.
    if b"\0" not in data:
        words = dict.fromkeys(re.split(rb"[\0-@]+", data))
        data = b"".join(word + b" " for word in words if not word.isascii())
    return chardet.detect(data, include_encodings=ENCODINGS)["encoding"] or "utf-8"


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    return codecs.getincrementaldecoder(_codec(encoding))()


def _codec(encoding: str) -> str:
    try:
        "a".encode(encoding)
        # What Windows calls EUC-KR is its superset.
        return "cp949" if (name := codecs.lookup(encoding).name) == "euc_kr" else name
    except (LookupError, ValueError):
        raise GallaeValueError(
            Message(
                "There is no text encoding {encoding!r}. Try utf-8, cp949, utf-16 or cp1252.",
                encoding=encoding,
            )
        ) from None


def _read(stream: IO[bytes], name: str) -> bytes:
    try:
        data = stream.read(_CHUNK)
        # Finishing the line gives the detector whole characters, and more than a stray byte.
        return data + stream.readline(_CHUNK) if len(data) == _CHUNK else data
    except (EOFError, OSError, zlib.error):
        raise GallaeValueError(
            Message("{name} is damaged or cut short. Copy it again.", name=name)
        ) from None


def parse_json(text: str | bytes) -> Any:
    """Like ``json.loads``, with a RecursionError for anything deeper than ``MAX_DEPTH``."""
    value = json.loads(text, strict=False)
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        groups = (node.values() if isinstance(node, dict) else node for node in level)
        level = [child for group in groups for child in group if isinstance(child, dict | list)]
        if not level:
            return value
    raise RecursionError
