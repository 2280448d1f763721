"""Choosing the columns of texts and labels: as asked, as remembered, by name, or by content."""

from collections.abc import Callable, Sequence
from statistics import mean

from gallae.files.tables import names
from gallae.files.tables.cells import cell_text
from gallae.files.tables.table import Batch, Table
from gallae.runtime.errors import GallaeTypeError, GallaeValueError
from gallae.runtime.messages import Message, joined, listed

Names = str | Sequence[str] | None

_SAMPLE = 2000
_HANDFUL = 20


def as_names(given: Names, option: str) -> tuple[str, ...]:
    found = () if given is None else (given,) if isinstance(given, str) else given
    if not isinstance(found, list | tuple) or not all(isinstance(name, str) for name in found):
        raise GallaeTypeError(
            Message(
                "{option} is {given!r}. Give a column's name, or a list of names.",
                option=option,
                given=given,
            )
        )
    return tuple(dict.fromkeys(found))


def find_column(columns: list[str], name: str) -> str | None:
    """The column with this name, else with it loosely spelled, else at this position from 1."""
    if name in columns:
        return name
    key = names.key(name)
    loose = [column for column in columns if names.key(column) == key]
    if len(loose) == 1:
        return loose[0]
    if name.isdecimal() and len(name) < 6 and 1 <= int(name) <= len(columns):
        return columns[int(name) - 1]
    return None


def require_column(source: str, columns: list[str], name: str, flag: str | None = None) -> str:
    if (found := find_column(columns, name)) is None:
        fault = Message(
            "{source} has no column {name!r}. Its columns are {columns}.",
            source=source,
            name=name,
            columns=listed(columns),
        )
        raise GallaeValueError(joined([fault, _naming(flag)]) if flag else fault)
    return found


def _naming(flag: str) -> str:
    return Message("Name one with {flag}.", flag=flag)


def no_rows(source: str) -> GallaeValueError:
    return GallaeValueError(
        Message(
            "{source} is empty below its header. Give a file that has rows of text.", source=source
        )
    )


class ColumnChooser:
    def __init__(self, table: Table, batches: list[Batch]) -> None:
        self._table = table
        self._batches = batches
        self._samples: dict[str, list[str]] = {}

    def given(self, asked: Sequence[str], preferred: Sequence[str], flag: str) -> list[str]:
        """The columns asked for, else the remembered ones if all are here, else none."""
        columns = self._table.columns
        if asked:
            return [require_column(self._table.name, columns, name, flag) for name in asked]
        found = [
            column
            for name in preferred
            # A position in one file says nothing about another.
            if not (names.is_positional(name) or (name.isdecimal() and name not in columns))
            and (column := find_column(columns, name)) is not None
        ]
        if len(found) == len(preferred):
            return found
        if len(preferred) > 1:
            self._table.notes.append(
                Message(
                    "{name} lacks some of the columns {preferred}.",
                    name=self._table.name,
                    preferred=listed(list(preferred)),
                )
            )
        return []

    def text(self, taken: list[str]) -> str:
        free = [column for column in self._table.columns if column not in taken]
        if len(free) == 1 and names.label_rank(free[0]) is None:
            return free[0]
        named = self._by_name([c for c in free if not self._is_figures(c)], names.text_rank)
        if len(named) == 1:
            return named[0]
        lengths = {
            column: mean(map(len, self._sample(column)))
            for column in free
            if self._sample(column)
            and not self._is_figures(column)
            and not names.is_bookkeeping(column)
            and names.label_rank(column) is None
        }
        longest = [column for column in lengths if lengths[column] > max(lengths.values()) / 2]
        longest = [column for column in longest if not self._repeats(column)] or longest
        if not named and len(longest) == 1:
            return longest[0]
        raise self._undecided(Message("texts"), named or longest, "--text")

    def label(self, taken: list[str], required: bool) -> list[str]:
        free = [column for column in self._table.columns if column not in taken]
        found = self._by_name(free, names.label_rank)
        if len(found) > 1:
            found = [column for column in found if self._sample(column)] or found
        if not found:
            free = [c for c in free if self._sample(c) and not names.is_bookkeeping(c)]
            found = [column for column in free if self._repeats(column)]
            found = [column for column in found if len(set(self._sample(column))) > 1] or found
            # In a handful of rows, labels have no chance to repeat.
            if not found and len(free) == 1 and len(self._sample(free[0])) < _HANDFUL:
                found = free
        if len(found) == 1 or not (found or required):
            return found
        raise self._undecided(Message("labels"), found, "--label")

    def _by_name(self, columns: list[str], rank: Callable[[str], int | None]) -> list[str]:
        ranks = {column: rank(self._table.titles.get(column, column)) for column in columns}
        best = min((found for found in ranks.values() if found is not None), default=-1)
        return [column for column in columns if ranks[column] == best]

    def _sample(self, column: str) -> list[str]:
        """Filled cells from all over the rows at hand, since a file may be sorted by label."""
        if column not in self._samples:
            step = sum(map(len, self._batches)) // _SAMPLE + 1
            cells = (cell for batch in self._batches for cell in batch.values(column)[::step])
            self._samples[column] = [text for cell in cells if (text := cell_text(cell).strip())]
        return self._samples[column]

    def _is_figures(self, column: str) -> bool:
        sample = self._sample(column)
        if names.text_rank(column) == 0 or not sample:
            return False
        return all(text.isascii() and not any(map(str.isalpha, text)) for text in sample)

    def _repeats(self, column: str) -> bool:
        sample = self._sample(column)
        distinct = len(set(map(names.key, set(sample))))
        return distinct <= len(sample) / 2 or distinct < len(sample) < _HANDFUL

    def _undecided(self, what: str, candidates: list[str], flag: str) -> GallaeValueError:
        table = self._table
        if not any(map(len, self._batches)):
            return no_rows(table.name)
        if table.format == "lines":
            return GallaeValueError(
                Message(
                    "{name} reads as plain lines of text, with no labels. If it is a table, name "
                    "its separator with --separator.",
                    name=table.name,
                )
            )
        cause = (
            Message(
                "{name} has several columns that could hold the {what}: {columns}.",
                name=table.name,
                what=what,
                columns=listed(candidates),
            )
            if candidates
            else Message("{name} has no column that looks like {what}.", name=table.name, what=what)
        )
        columns = Message("Its columns are {columns}.", columns=listed(table.columns))
        return GallaeValueError(joined([cause, columns, _naming(flag)]))
