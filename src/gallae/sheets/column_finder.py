"""Finding the columns of texts and labels: by their names, by the record, or by their content."""

from collections.abc import Callable, Sequence
from functools import cached_property
from statistics import mean
from typing import Any, NamedTuple

from gallae.files.tables import names
from gallae.files.tables.cells import cell_text
from gallae.files.tables.exports import side_columns
from gallae.files.tables.nested import field_paths, is_annotations, is_responses
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, joined, listed
from gallae.runtime.reporter import note
from gallae.sheets.added_columns import AddedColumns
from gallae.sheets.columns import (
    LabelNeed,
    find_column,
    is_field,
    naming_flag,
    require_column,
)
from gallae.sheets.dates import holds_dates
from gallae.sheets.label_cells import OPENINGS
from gallae.sheets.levels import PATH_SEPARATOR, find_levels
from gallae.sheets.several_labels import Cells, code_columns, separator_of, theme_columns
from gallae.sheets.sheet import FileRows

_SAMPLE = 2000
_HANDFUL = 20
# A column with a smaller share of its cells filled is almost empty.
_FEW = 0.15


class UndecidedColumns(GallaeValueError):
    """A question for the user: which of the ``candidates``, if any, should ``flag`` name?"""

    def __init__(self, message: str, flag: str = "", candidates: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.flag, self.candidates = flag, list(candidates)


class _LabelChoice(NamedTuple):
    columns: list[str]
    candidates: Sequence[str] = ()
    #: Whether several columns hold several labels a row, and not the levels of one.
    side_by_side: bool = False


def parted_lines(source: str, mark: str) -> str:
    return Message(
        "{name} reads as one text a line, but its lines seem to be parted by {mark}. To read them "
        'as texts and labels, give --separator "{mark}".',
        name=source,
        mark=mark,
    )


def no_rows(source: str) -> GallaeValueError:
    return GallaeValueError(
        Message(
            "{source} is empty below its header. Give a file that has rows of text.", source=source
        )
    )


class ColumnFinder:
    def __init__(self, rows: FileRows, ours: AddedColumns) -> None:
        self._rows, self._ours, self._table, self._batches = rows, ours, rows.table, rows.batches
        aside = side_columns(rows.table).union(ours.not_the_users)
        self._columns = [name for name in rows.table.columns if name not in aside]
        self._samples: dict[str, list[str]] = {}
        # Rows from all over those at hand, since a file may be sorted by label.
        step = len(rows) // _SAMPLE + 1
        self._thinned = [batch.part(slice(None, None, step)) for batch in rows.batches]

    def given(self, asked: Sequence[str], preferred: Sequence[str], flag: str) -> list[str]:
        """The columns asked for, else the remembered ones if all are here, else none."""
        if asked:
            return [
                self._find(name) or require_column(self._table.name, self._offered, name, flag)
                for name in asked
            ]
        found = [self._find(name) for name in self._telling(preferred)]
        return list(filter(None, found)) if len(found) == len(preferred) and all(found) else []

    def text(self, taken: list[str], remembered: Sequence[str] = ()) -> str:
        """The column of texts. In place of ``remembered`` ones, only a plain match will do."""
        free = [column for column in self._columns if column not in taken]
        # An object is no text, but one of its fields may be.
        fields = [path for column in free for path in self._fields.get(column, ())]
        free = [c for c in free if c not in self._fields and not self._is_answer(c)]
        found = self._texts(free) if free else []
        if fields and not (len(found) == 1 and self._rank(found[0], names.text_rank) is not None):
            free += [path for path in fields if not self._is_answer(path)]
            found = self._texts(free)
        if len(found) == 1 and names.is_reply(found[0]) and not remembered:
            # A reply is often longer than the text that it answers, and often better named.
            others = [c for c in self._lengths(free) if not names.is_reply(c)]
            found += [
                c
                for c in others
                if self._is_prose(c) and not (self._is_sparse(c) or self._repeats(c))
            ]
        if (missing := self._telling(remembered)) and any(map(len, self._batches)):
            if len(found) != 1 or not self._stands_in(found[0], missing, free):
                raise GallaeValueError(
                    Message(
                        "{name} lacks {missing}, where the text was expected, and no other column "
                        "plainly holds it. Its columns are {columns}. Name one with --text.",
                        name=self._table.name,
                        missing=listed([repr(name) for name in missing if not self._find(name)]),
                        columns=listed(self._offered),
                    )
                )
            if len(missing) > 1:
                note(
                    Message(
                        "{name} lacks some of the columns {preferred}.",
                        name=self._table.name,
                        preferred=listed(missing),
                    )
                )
        if len(found) != 1:
            raise self._undecided(Message("texts"), found, "--text")
        return found[0]

    def labels(self, taken: list[str], need: LabelNeed, classes: Sequence[str]) -> _LabelChoice:
        """The label columns where no flag names them: by the record, the names or the content."""
        free = [column for column in self._columns if column not in taken]
        worked = [x for x in self._ours.label_columns() if {*x} <= {*free}]
        if several := self._side_by_side(free, taken, need, classes, worked):
            return _LabelChoice(several, side_by_side=True)
        if worked:
            if len(worked) > 1:
                columns = [column for each in worked for column in each]
                worked = [find_levels({column: self._cells(column) for column in columns})]
                if len(worked[0]) < len(columns):
                    raise self._filled_apart(columns)
            whole = need in (LabelNeed.IN_PROGRESS, LabelNeed.IF_NAMED)
            return _LabelChoice(worked[0] if whole else worked[0][-1:])
        if need == LabelNeed.IF_NAMED:
            return _LabelChoice([])
        if need == LabelNeed.IN_PROGRESS:
            return self._labels_in_progress(free, taken, classes)
        found = self._named_labels(free, taken)
        if len(found) > 1:
            found = [column for column in found if self._sample(column)] or found
        found = found or self._repeating(free)
        likely = [column for column in found if not self._is_attribute(column)]
        if len(likely) == 1:
            return _LabelChoice(likely)
        if likely or (need.is_required and not self._ours.predicted):
            error = self._undecided(Message("labels"), found, "--label")
            if isinstance(error, UndecidedColumns) and (hint := self.levels_hint(taken, None)):
                error = UndecidedColumns(joined([error, hint]), error.flag, error.candidates)
            raise error
        return _LabelChoice([], found)

    def _side_by_side(
        self,
        free: list[str],
        taken: list[str],
        need: LabelNeed,
        classes: Sequence[str],
        worked: list[list[str]],
    ) -> list[str]:
        """The columns of codes or of themes, where gallae has filled them or they have no rival."""
        added = {*self._ours.side_by_side}
        own = [x for x in free if x not in self._fields and not names.is_bookkeeping(x)]
        if len(own) < 2 or (not added and (worked or need == LabelNeed.IF_NAMED)):
            return []
        cells = self.text_cells(own)
        codes, (themes, named) = code_columns(cells), theme_columns(cells, [*classes, *added])
        if added:
            more = next((x for x in (codes, themes) if added & {*x}), [])
            return [column for column in free if column in added or column in more]
        if named or codes:
            return themes if named else codes
        rivals = [x for x in self._named_labels(free, taken) if x not in themes]
        open_ = all(self._has_blanks(column, taken) for column in themes)
        return themes if not rivals and (open_ or need != LabelNeed.IN_PROGRESS) else []

    def text_cells(self, columns: Sequence[str]) -> Cells:
        return {name: [cell_text(x).strip() for x in self._cells(name)] for name in columns}

    def separator(self, column: str) -> str | None:
        cells = self._rows.values(column)
        joined = all(x is None or (type(x) is str and not x.startswith(OPENINGS)) for x in cells)
        return separator_of(cells) if joined and not self._is_answer(column) else None

    def _labels_in_progress(
        self, free: list[str], taken: list[str], classes: Sequence[str]
    ) -> _LabelChoice:
        """A column that is being labelled has blanks, and may be one level of a hierarchy."""
        cells = {x: self._cells(x) for x in free if not names.is_bookkeeping(x)}
        if levels := find_levels(cells):
            # With no label yet, the classes' names say whether they are paths.
            flat = classes and not any(PATH_SEPARATOR in name for name in classes)
            return _LabelChoice(
                levels[:1] if flat and not any(map(self._sample, levels)) else levels
            )
        keys = {names.key(step) for name in classes for step in name.split(PATH_SEPARATOR)}
        values = {
            column: set(map(names.key, set(self._sample(column)))) for column in cells if keys
        }
        found = [column for column, own in values.items() if 2 * len(own & keys) > len(own)]
        found = found if len(found) == 1 else self._named_labels(free, taken)
        if open_ := [column for column in found if self._has_blanks(column, taken)]:
            found = open_
        elif found:
            # The best-named column may be full already, so other named ones with blanks count too.
            named = [x for x in cells if self._rank(x, names.label_rank) is not None]
            found += [x for x in named if self._has_blanks(x, taken) and x not in found]
        else:
            repeating = self._repeating(free)
            found = [
                x for x in repeating if self._has_blanks(x, taken) and not self._is_attribute(x)
            ]
            if not found or keys:
                return _LabelChoice([], repeating)
        nested = max((find_levels(cells, column) for column in found), key=len)
        if len(found) > 1 and not {*found} <= {*nested}:
            raise self._undecided(Message("labels"), found, "--label")
        return _LabelChoice(nested or found)

    def levels_hint(self, taken: list[str], label: str | None) -> str | None:
        free = (x for x in self._columns if x not in taken and not names.is_bookkeeping(x))
        if not (levels := find_levels({column: self._cells(column) for column in free}, label)):
            return None
        flags = " ".join(f'--level "{x}"' if " " in x else f"--level {x}" for x in levels)
        return Message(
            "{columns} look like levels of a hierarchy. To learn them together, add {flags}",
            columns=listed(levels),
            flags=flags,
        )

    def _named_labels(self, free: list[str], taken: list[str]) -> list[str]:
        fields = [x for c in self._columns for x in self._fields.get(c, ()) if x not in taken]
        found = list(filter(self._is_answer, dict.fromkeys([*free, *fields])))
        found = found or self._by_name(free, names.label_rank)
        return found or self._by_name(fields, names.label_rank)

    def _repeating(self, free: list[str]) -> list[str]:
        free = [c for c in free if {*self._sample(c)} - {"{}"} and not names.is_bookkeeping(c)]
        free = [c for c in free if c not in self._fields and not holds_dates(self._sample(c))]
        found = [column for column in free if self._repeats(column)]
        found = [column for column in found if len(set(self._sample(column))) > 1] or found
        found = [c for c in found if not (names.is_positional(c) and self._is_sparse(c))] or found
        # In a handful of rows, labels have no chance to repeat.
        if not found and len(free) == 1 and len(self._sample(free[0])) < _HANDFUL:
            return free
        return found

    def _is_attribute(self, column: str) -> bool:
        named = self._rank(column, names.label_rank) is not None or self._is_answer(column)
        return not named and names.is_attribute(column, set(self._sample(column)))

    def _has_blanks(self, column: str, texts: list[str]) -> bool:
        """Whether a row has a text and no label. A row of totals at the foot doesn't count."""
        cells, written = self._rows.values(column), self._rows.values(texts[0])
        blank = (row for row, cell in enumerate(cells) if not cell_text(cell).strip())
        return any(
            cell_text(written[row]).strip() and row not in self._rows.totals for row in blank
        )

    def _filled_apart(self, columns: list[str]) -> GallaeValueError:
        fault = Message(
            "{file} has guesses in {columns}. Name one with --label or, if they are the levels of "
            "a hierarchy, each with --level.",
            file=self._table.name,
            columns=listed(columns),
        )
        return UndecidedColumns(fault, "--label", columns)

    def parting_mark(self) -> str | None:
        """A mark that parts most plain lines into a text and what may be its label."""
        lines = self._sample("text") if self._table.format == "lines" else []
        for mark in "|\t;^" if len(lines) > 1 else "":
            rows = [line.split(mark) for line in lines if mark in line]
            if len(rows) > 0.9 * len(lines) and any(
                len({row[end].strip() for row in rows} - {""}) in range(1, len(rows))
                for end in (0, -1)
            ):
                return "tab" if mark == "\t" else mark
        return None

    def _texts(self, free: list[str]) -> list[str]:
        """The columns that look most like the texts. There should be one."""
        if len(free) == 1 and names.label_rank(free[0]) is None:
            return free
        worded = [column for column in free if not self._is_figures(column)]
        lengths = self._lengths(worded)
        full = [c for c in lengths if not self._is_sparse(c) and not self._repeats(c)]
        if prose := [column for column in full if self._is_prose(column)]:
            worded = [column for column in worded if not self._is_sparse(column)]
        if named := self._by_name(worded, names.text_rank):
            return [column for column in named if not self._is_sparse(column)] or named
        # An answer that few gave is still the text, beside a full column of names or codes.
        rivals = [
            column
            for column in lengths
            if not self._is_sparse(column) or not (prose or (full and names.is_positional(column)))
        ]
        most = max((lengths[column] for column in rivals), default=0)
        longest = [column for column in rivals if lengths[column] > most / 2]
        return [column for column in longest if not self._repeats(column)] or longest

    def _stands_in(self, column: str, missing: list[str], free: list[str]) -> bool:
        """Whether a column plainly holds what the missing ones did, and not a reply or a title."""
        rank = self._rank(column, names.text_rank)
        if column in map(self._find, missing) or rank == 0:
            return True
        if names.is_reply(column) and not any(map(names.is_reply, missing)):
            return False
        if len(self._columns) == 1:
            return True
        kinds = {(names.is_reply(x), names.text_rank(x) == names.TITLE_RANK) for x in missing}
        if (names.is_reply(column), rank == names.TITLE_RANK) not in kinds:
            return False
        lengths = self._lengths([c for c in free if c == column or not names.is_reply(c)])
        rivals = [
            other
            for other, length in lengths.items()
            if other != column
            and length > lengths.get(column, 0) / 2
            and self._is_prose(other)
            and not self._is_sparse(other)
            and self._rank(other, names.text_rank) != names.TITLE_RANK
        ]
        return not rivals and (rank is not None or all(map(names.is_positional, free)))

    def _telling(self, remembered: Sequence[str]) -> list[str]:
        """The remembered names without positions, which say nothing about another file."""
        return [
            name
            for name in remembered
            if not (
                names.is_positional(name) or (name.isdecimal() and name not in self._table.columns)
            )
        ]

    def _find(self, name: str) -> str | None:
        columns = self._table.columns
        if name not in columns and is_field(columns, self._batches, name):
            return name
        return find_column(columns, name)

    @cached_property
    def _fields(self) -> dict[str, list[str]]:
        """For each column that holds objects, the paths of their fields."""
        if self._table.format not in ("json", "parquet", "frame"):
            return {}
        found = {column: field_paths(column, self._cells(column)) for column in self._table.columns}
        return {column: paths for column, paths in found.items() if paths}

    @property
    def _offered(self) -> list[str]:
        return [path for c in self._table.columns for path in self._fields.get(c, [c])]

    def _is_answer(self, path: str) -> bool:
        """Whether this is what people chose in Label Studio or Argilla, and no model's guess."""
        outer, _, field = path.partition(".")
        if not field:
            return False
        if outer == "responses":
            cells = (cell for cell in self._cells(outer) if isinstance(cell, dict))
            return any(is_responses(cell.get(field)) for cell in cells)
        if path.endswith(".responses"):
            return path in self._table.columns
        return outer in ("annotations", "completions") and any(
            map(is_annotations, self._cells(outer))
        )

    def _rank(self, column: str, rank: Callable[[str], int | None]) -> int | None:
        if column in self._table.columns:
            return rank(self._table.titles.get(column, column))
        return rank(column.rpartition(".")[2])

    def _by_name(self, columns: list[str], rank: Callable[[str], int | None]) -> list[str]:
        ranks = {column: self._rank(column, rank) for column in columns}
        best = min((found for found in ranks.values() if found is not None), default=-1)
        return [column for column in columns if ranks[column] == best]

    def _cells(self, column: str) -> list[Any]:
        return [cell for batch in self._thinned for cell in batch.values(column)]

    def _sample(self, column: str) -> list[str]:
        if column not in self._samples:
            texts = (cell_text(cell).strip() for cell in self._cells(column))
            self._samples[column] = list(filter(None, texts))
        return self._samples[column]

    def _lengths(self, columns: list[str]) -> dict[str, float]:
        """The mean length of the cells of each column that could hold texts."""
        return {
            column: mean(map(len, self._sample(column)))
            for column in columns
            if self._sample(column)
            and not self._is_figures(column)
            and not names.is_bookkeeping(column)
            and self._rank(column, names.label_rank) is None
        }

    def _is_sparse(self, column: str) -> bool:
        return len(self._sample(column)) < _FEW * sum(map(len, self._thinned))

    def _is_prose(self, column: str) -> bool:
        sample = self._sample(column)
        return mean(text.count(" ") for text in sample) >= 2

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
        if mark := self.parting_mark():
            return GallaeValueError(parted_lines(table.name, mark))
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
        columns = Message("Its columns are {columns}.", columns=listed(self._offered))
        return UndecidedColumns(joined([cause, columns, naming_flag(flag)]), flag, candidates)
