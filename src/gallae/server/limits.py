"""How much one request may hold."""

from typing import NamedTuple


class Limits(NamedTuple):
    """``text_characters`` also bounds all the texts of one request to explain, together."""

    body_bytes: int = 4_000_000
    batch_texts: int = 1000
    text_characters: int = 100_000
    body_seconds: float = 30
