"""From tagged sentences to a tagger."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from os import fspath
from typing import Any

import numpy as np

from gallae.files.atomic import PathLike, as_path
from gallae.runtime.errors import GallaeTypeError, GallaeValueError
from gallae.tagging import hashing
from gallae.tagging.batch import Token, as_lists, pack
from gallae.tagging.method import Lesson, Setting, Settings
from gallae.tagging.table import frequent_keys
from gallae.tagging.tagger import MAX_COLUMNS, MAX_TAGS, Tagger, is_neural, method_class

Sentences = Iterable[Sequence[Token]]
Tags = Iterable[Sequence[str]]

_SEED = Setting(0, 0, 2**32 - 1)


def aligned(sentences: Sentences, tags: Tags) -> tuple[list[Sequence[Token]], list[Sequence[str]]]:
    """Check that each token has one tag, and leave out the sentences that have no token."""
    token_lists, tag_lists = as_lists(sentences), as_lists(tags, "tags")
    if len(token_lists) != len(tag_lists):
        raise GallaeValueError(
            f"There are {len(token_lists):,} sentences and {len(tag_lists):,} lists of tags. "
            "Give one list of tags for each sentence."
        )
    for index, (tokens, row) in enumerate(zip(token_lists, tag_lists, strict=True)):
        if len(tokens) != len(row):
            raise GallaeValueError(
                f"sentences[{index}] has {len(tokens)} tokens and tags[{index}] has {len(row)} "
                "tags. Give one tag for each token."
            )
        for tag in row:
            if not isinstance(tag, str):
                raise GallaeTypeError(f"tags[{index}] holds {tag!r}. Give each tag as a string.")
    if not any(token_lists):
        raise GallaeValueError("There are no tokens. Give at least one tagged sentence.")
    return list(filter(None, token_lists)), list(filter(None, tag_lists))


def checked_settings(method: str, given: Settings) -> dict[str, Any]:
    """All of a method's settings, with the defaults for those not given."""
    known = method_class(method).SETTINGS
    for name in given:
        if name not in known:
            raise GallaeValueError(
                f"The {method} tagger has no setting {name!r}. Its settings are {', '.join(known)}."
            )
    chosen: dict[str, Any] = {}
    for name, rule in known.items():
        if rule.only_with in (None, chosen.get("trainer")):
            chosen[name] = rule.check(name, given.get(name, rule.default))
        elif name in given:
            raise GallaeValueError(
                f"{name} has no effect with trainer={chosen['trainer']}. "
                f"Leave it out, or set trainer={rule.only_with}."
            )
    return chosen


def _numbered(tag_lists: list[Sequence[str]], names: list[str]) -> np.ndarray:
    numbers = {name: number for number, name in enumerate(names)}
    return np.array([numbers.get(tag, -1) for tag in chain.from_iterable(tag_lists)], np.int64)


def train_tagger(
    sentences: Sentences,
    tags: Tags,
    method: str = "crf",
    *,
    dev: tuple[Sentences, Tags] | None = None,
    vectors: PathLike | None = None,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
    **settings: float | str,
) -> Tagger:
    """Train a tagger on lists of tokens and a list of tags for each.

    A token is a string, or a tuple of a word and more columns, such as its part of speech. The
    neural methods stop early by their score on ``dev``, a pair of sentences and tags, and can
    start from the word ``vectors`` in a text file. ``progress`` is called with lines of news.
    """
    chosen = checked_settings(method, settings)
    if not is_neural(method) and (dev is not None or vectors is not None):
        raise GallaeValueError(
            f"The {method} tagger uses neither a development set nor word vectors. "
            "Leave them out, or choose a neural method."
        )
    if dev is not None and not (isinstance(dev, tuple | list) and len(dev) == 2):
        raise GallaeTypeError("dev is not a pair. Give dev=(sentences, tags).")
    sentences, tags = aligned(sentences, tags)
    names = sorted(map(str, set(chain.from_iterable(tags))))
    if not 2 <= len(names) <= MAX_TAGS:
        raise GallaeValueError(
            f"The corpus has {len(names):,} distinct tag(s), such as {names[0]!r}, and a tagger "
            f"takes 2 to {MAX_TAGS}. Check that the tags come from the right column."
        )
    first = sentences[0][0]
    columns = max(len(first) - 1, 0) if isinstance(first, tuple | list) else 0
    if columns > MAX_COLUMNS:
        raise GallaeValueError(
            f"A token has {columns} extra columns, past the limit of {MAX_COLUMNS}. Keep fewer."
        )
    held_out = None
    if dev is not None:
        dev_sentences, dev_tags = aligned(*dev)
        held_out = pack(dev_sentences, columns), _numbered(dev_tags, names)
    batch = pack(sentences, columns)
    lesson = Lesson(
        batch,
        _numbered(tags, names),
        names,
        int(_SEED.check("seed", seed)),
        progress or (lambda line: None),
        held_out,
        None if vectors is None else fspath(as_path(vectors)),
    )
    model = method_class(method).fit(lesson, chosen)
    vocabulary = frequent_keys(batch.attributes[hashing.WORD])
    return Tagger(method, names, chosen, columns, batch.of_characters, model, vocabulary)
