"""The sizes past which parsing stops with a message."""

from collections.abc import Iterable, Mapping, Set

from gallae.runtime.errors import GallaeTypeError, GallaeValueError

MAX_WORDS = 200
# A tree nests twice this deep in JSON, which Python's json module can still read and write.
MAX_DEPTH = 300
MAX_NODES = 20_000
MAX_STEPS = 2_000_000
# Python prints no integer of more than 4,300 digits.
MAX_COUNT_DIGITS = 4_000


def checked_words(tokens: Iterable[str]) -> tuple[str, ...]:
    """The tokens of one sentence, if they are strings and not too many."""
    if isinstance(tokens, str):
        raise GallaeTypeError(
            "tokens is a single string, but a list of words belongs here. Use tokens.split()."
        )
    if not isinstance(tokens, Iterable) or isinstance(tokens, Mapping | Set):
        raise GallaeTypeError(f"tokens is of type {type(tokens).__name__}. Give a list of words.")
    words: list[str] = []
    for token in tokens:
        if not isinstance(token, str):
            raise GallaeTypeError(
                f"Token {len(words) + 1} is of type {type(token).__name__}. Give strings."
            )
        if len(words) == MAX_WORDS:
            raise GallaeValueError(
                f"The sentence has more than {MAX_WORDS} words, which is the limit. "
                "Split it into shorter sentences."
            )
        words.append(token)
    return tuple(words)
