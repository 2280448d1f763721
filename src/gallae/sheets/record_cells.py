"""The record of labels as a table stores it: one cell of text a row, in ``record_<COLUMN>``.

docs/architecture.md describes the format. A cell such as ``model #kqbzmdfh~tvrcb`` has words, a
check value of the row's text, and a check value of each label cell behind a sign for its author.
The values are spelt in consonants, so that no spreadsheet takes them for numbers and no search for
a word or a digit replaces them.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple
from urllib.parse import quote, unquote
from zlib import crc32

import numpy as np

from gallae.files.tables.cells import cell_text, label_text
from gallae.files.tables.spelling import label_key
from gallae.sheets.levels import level_cells
from gallae.sheets.record import Author, Choice, Draw, LabelEntry, LabelRecord

PERSON, GUESS, UNKNOWN = "=", "~", "?"

_CONSONANTS = str.maketrans("0123456789abcdef", "bcdfghjkmnpqrtvz")
_CELL = re.compile(r"(\S.*) #([a-z]{8})((?:[=~?](?:[a-z]{5})?)+)")
_RANGES = re.compile(r"(\d{1,4})(?:-(\d{1,4}))?")
_CHECKED_CHARACTERS = 1000


class RecordWords(NamedTuple):
    """What a cell says in words. Draws are numbered from 1.

    ``columns`` are those that gallae added under another name than the usual one. ``held`` are the
    check values of the classes that stood in the row before ``predict`` added its guess.
    """

    author: Author = Author.PERSON
    choice: Choice = Choice.FILE
    accepted: bool = False
    pools: tuple[int, ...] = ()
    drawn: tuple[int, ...] = ()
    columns: tuple[str, ...] = ()
    separator: str | None = None
    held: tuple[str, ...] = ()


class RecordCell(NamedTuple):
    """``labels`` has, for each label column, the sign of its author and its label's check value."""

    words: RecordWords
    text: str
    labels: tuple[tuple[str, str], ...]


def text_check(text: str) -> str:
    """Spaces and line ends don't count, since saving in another format may change them."""
    letters = "".join(text[: 4 * _CHECKED_CHARACTERS].split()).lstrip("'")[:_CHECKED_CHARACTERS]
    return f"{crc32(letters.encode(errors='replace')):08x}".translate(_CONSONANTS)


def label_check(label: Any) -> str:
    """The same for a label or a list of labels however a format spells it. A blank has none."""
    if label is None:
        return ""
    if type(label) is str:
        return _names_check((label,))
    return _names_check(tuple(map(cell_text, label if isinstance(label, list) else [label])))


def cell_check(cell: Any) -> str:
    """The check value of a cell as it stands, even if it spells several labels."""
    return label_check(cell_text(cell).strip() or None)


@lru_cache(maxsize=10_000)
def _names_check(names: tuple[str, ...]) -> str:
    spelt = "\n".join(sorted(label_key(label_text(name)) for name in names))
    return f"{crc32(spelt.encode(errors='replace')) >> 12:05x}".translate(_CONSONANTS)


def parse_cell(value: Any) -> RecordCell | None:
    if not isinstance(value, str) or not (found := _CELL.fullmatch(value.strip())):
        return None
    return RecordCell(_parse_words(found[1]), found[2], _parse_labels(found[3]))


@lru_cache(maxsize=10_000)
def _parse_labels(text: str) -> tuple[tuple[str, str], ...]:
    return tuple(re.findall(r"([=~?])([a-z]*)", text))


@lru_cache(maxsize=1000)
def _parse_words(text: str) -> RecordWords:
    """A word that isn't known is passed over: the user may have replaced it along with a class."""
    words = text.split()
    values = dict(word.split(":", 1) for word in words if ":" in word)
    return RecordWords(
        next((author for author in Author if author in words), Author.PERSON),
        next((choice for choice in Choice if choice in words), Choice.FILE),
        "accepted" in words,
        _parse_numbers(values.get("pool", "")),
        _parse_numbers(values.get("drawn", "")),
        tuple(unquote(word[1:]) for word in words if word.startswith("+")),
        unquote(values.get("separator", "")) or None,
        tuple(re.findall("[a-z]+", values.get("held", ""))),
    )


def _parse_numbers(text: str) -> tuple[int, ...]:
    spans = _RANGES.findall(text)[:100]
    return tuple(sorted({n for low, high in spans for n in range(int(low), int(high or low) + 1)}))


def _spell_numbers(numbers: Sequence[int]) -> str:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda x: x[1] - x[0])]
    return ",".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


@lru_cache(maxsize=1000)
def _spell_words(words: RecordWords, blank: bool) -> str:
    spelt = [
        "blank" if blank else words.author,
        words.choice != Choice.FILE and words.choice,
        words.accepted and "accepted",
        words.pools and f"pool:{_spell_numbers(words.pools)}",
        words.drawn and f"drawn:{_spell_numbers(words.drawn)}",
        words.separator and f"separator:{quote(words.separator, safe='|;,')}",
        words.held and f"held:{','.join(words.held)}",
        *(
            "+" + re.sub(r"[\s%:]", lambda found: quote(found[0]), column)
            for column in words.columns
        ),
    ]
    return " ".join(word for word in spelt if isinstance(word, str))


def spell_record(
    texts: Sequence[str],
    labels: Sequence[Any],
    record: LabelRecord,
    depth: int = 1,
    *,
    columns: Iterable[str] = (),
    separator: str | None = None,
    held: Sequence[tuple[str, ...]] = (),
) -> list[str | None]:
    """Each row's cell, given people's ``labels`` in so many levels. An empty row has none."""
    people, others = record.by(Author.PERSON), record.by(Author.RULE, Author.MODEL, Author.UNKNOWN)
    pools = _draws_by_row(draw.pool for draw in record.draws)
    drawn = _draws_by_row(draw.rows for draw in record.draws)
    usual = RecordWords(columns=tuple(columns), separator=separator)

    def checks(label: Any) -> list[str]:
        return list(map(label_check, level_cells(label, depth) if depth > 1 else [label]))

    def around_text(row: int, label: Any, other: LabelEntry | None) -> tuple[str, str]:
        words = usual._replace(held=held[row]) if held else usual
        signed = [PERSON + check for check in checks(label)]
        if person := people.get(row):
            words = words._replace(choice=person.choice, accepted=person.accepted)
        if other:
            words = words._replace(author=other.author)
            sign = UNKNOWN if other.author == Author.UNKNOWN else GUESS
            pairs = zip(signed, checks(other.label), strict=True)
            signed = [sign + check if own == PERSON else own for own, check in pairs]
        words = words._replace(pools=tuple(pools.get(row, ())), drawn=tuple(drawn.get(row, ())))
        return _spell_words(words, label is None and other is None), "".join(signed)

    # Most rows differ from many others only in their text, so the rest is spelt once for them all.
    spelt: dict[object, tuple[str, str]] = {}
    cells: list[str | None] = []
    for row, (text, label) in enumerate(zip(texts, labels, strict=True)):
        other = others.get(row)
        if other is None and not text.strip():
            cells.append(None)
            continue
        plain = row not in people and row not in pools
        guess = other and (str(other.label), other.author)
        key = (str(label), label is None, guess, held[row] if held else ()) if plain else row
        before, after = spelt.get(key) or spelt.setdefault(key, around_text(row, label, other))
        cells.append(f"{before} #{text_check(text)}{after}")
    return cells


def _draws_by_row(draws: Iterable[Sequence[int]]) -> dict[int, list[int]]:
    numbers: defaultdict[int, list[int]] = defaultdict(list)
    for number, rows in enumerate(draws, 1):
        for row in np.asarray(rows).tolist():
            numbers[row].append(number)
    return numbers


def draws_of(words: Mapping[int, RecordWords]) -> list[Draw]:
    """The draws that these rows' cells tell of."""
    alike: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
    drawn: defaultdict[int, list[int]] = defaultdict(list)
    for row, own in words.items():
        alike[own.pools].append(row)
        for number in own.drawn:
            drawn[number].append(row)
    return [
        Draw(sorted(row for key, rows in alike.items() if n in key for row in rows), drawn[n])
        for n in sorted(drawn)
    ]
