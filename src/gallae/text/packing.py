"""Many texts in one array, which is how kernels receive them."""

from codecs import getencoder
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from gallae.runtime.errors import GallaeTypeError
from gallae.runtime.messages import Message

_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)
# Finding the codec by its name would take as long as encoding a short text.
_encode = getencoder("utf-32-le")


class Packed(NamedTuple):
    """Row ``i`` is ``values[offsets[i]:offsets[i + 1]]``: code points, or other int32 symbols."""

    values: np.ndarray
    offsets: np.ndarray

    @property
    def rows(self) -> int:
        return len(self.offsets) - 1

    def take(self, start: int, stop: int) -> "Packed":
        offsets = self.offsets[start : stop + 1]
        return Packed(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])


def encode(text: str) -> bytes:
    """The code points as int32s. A kernel can read these bytes, which spares making an array."""
    return _encode(text, "surrogatepass")[0]


def offsets_of(texts: Sequence[str]) -> np.ndarray:
    return np.fromiter(accumulate(map(len, texts), initial=0), _INT64, len(texts) + 1)


def pack(texts: Sequence[str]) -> Packed:
    return Packed(np.frombuffer(bytearray(encode("".join(texts))), _INT32), offsets_of(texts))


def unpack(packed: Packed) -> list[str]:
    whole = packed.values.tobytes().decode("utf-32-le", "surrogatepass")
    return [whole[start:end] for start, end in pairwise(packed.offsets.tolist())]


def join(parts: Sequence[Packed]) -> Packed:
    if len(parts) == 1:
        return parts[0]
    lengths = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
    return Packed(np.concatenate([part.values for part in parts]), np.cumsum(lengths))


def as_texts(texts: Iterable[Any]) -> list[str]:
    """Check what a user passed as texts. A missing value, None or NaN, is an empty text."""
    if type(texts) is not list:
        if isinstance(texts, str | bytes):
            raise GallaeTypeError(
                Message("Expected a list of texts, but got one string. Pass [text].")
            )
        if isinstance(texts, Mapping) or not isinstance(texts, Iterable):
            raise GallaeTypeError(
                Message("Expected a list of texts, but got {kind}.", kind=type(texts).__name__)
            )
        if len(shape := getattr(texts, "shape", ())) > 1:
            if shape[1:] != (1,):
                raise GallaeTypeError(
                    Message(
                        "Expected a list of texts, but got a table of shape {shape}. Pass one "
                        "column.",
                        shape=shape,
                    )
                )
            texts = np.asarray(texts, dtype=object).ravel()
        texts = list(texts)
    if (len(texts) == 1 and type(texts[0]) is str) or set(map(type, texts)) <= {str}:
        return texts
    return [_as_text(text, position) for position, text in enumerate(texts)]


def is_missing(value: Any) -> bool:
    """Whether this is None, NaN or pandas' NA."""
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ == "NAType"


def _as_text(text: Any, position: int) -> str:
    if isinstance(text, str):
        return str(text)
    if is_missing(text):
        return ""
    raise GallaeTypeError(
        Message(
            "Text {position} is {kind}, not a string: {text!r:.60}. Convert it first.",
            position=position,
            kind=type(text).__name__,
            text=text,
        )
    )
