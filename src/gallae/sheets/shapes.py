"""The shape of a table's labels: how a row's cells are read as its label, and spelt from one."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from gallae.files.tables.cells import cell_text, label_text, unguard
from gallae.files.tables.names import stated_separator
from gallae.files.tables.spelling import label_key
from gallae.files.tables.table import Batch, Table
from gallae.files.tables.tones import polarity, split_tone, with_tone
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, cell_excerpt
from gallae.sheets.columns import ColumnRoles
from gallae.sheets.label_cells import filled_cells, read_labels
from gallae.sheets.levels import level_cells
from gallae.sheets.record import LabelRecord

#: A row's cells in the label columns, from the left, as far as they are known.
LabelCells = tuple[Any, ...]

YES = {"1", "true", "yes", "y", "o", "○", "●", "◯", "v", "✓", "✔", "예"}
_NOTHING = {"-", "없음", "none"}
NO = {"0", "false", "no", "n", "x", "×", "아니오", "아니요", *_NOTHING}
_OPPOSITES = {"true": "false", "yes": "no", "y": "n", "o": "X", "○": "×", "예": "아니요"}
NUMBERED = re.compile(r"(.*?)(\d{1,2})(\D{0,3})", re.DOTALL)


def word_of(cell: Any) -> str:
    return label_text(unguard(cell_text(cell))).casefold()


def is_mark(word: str) -> bool:
    """Whether a theme's column may hold this."""
    return word in YES or word in NO or polarity(word) is not None


@dataclass(frozen=True)
class LabelShape:
    """A label, or a list of labels, in one cell. The other shapes have several ``columns``."""

    columns: tuple[str, ...]
    #: What parts several labels in a cell. Without one, a cell holds a list as it is.
    separator: str | None = None

    @property
    def parts(self) -> Sequence["LabelShape"]:
        """The shapes for which the record keeps separate check values, such as each level."""
        return [self]

    def read(self, table: Table, batch: Batch) -> list[Any]:
        """For each row a label, a list of labels, or None if its cells are blank."""
        return read_labels(table, batch, self.columns[0], self.separator)

    def cells(self, label: Any) -> LabelCells:
        if not isinstance(label, list) or self.separator is None:
            return (label,)
        # A lone separator is a row with none of the labels, where a blank would be unlabelled.
        return (self.separator.join(map(str, label)) or self.separator,)

    def holding(self, labels: Iterable[Any]) -> "LabelShape":
        """The shape with whatever further columns these rows' labels need."""
        return self


class LevelColumns(LabelShape):
    """A column for each level of a hierarchy, the broadest first."""

    @property
    def parts(self) -> Sequence[LabelShape]:
        return [LabelShape((name,)) for name in self.columns]

    def cells(self, label: Any) -> LabelCells:
        return tuple(filter(None, level_cells(label, len(self.columns))))


@dataclass(frozen=True)
class CodeColumns(LabelShape):
    """A row's first label in the first column, its second in the next, and so on."""

    def read(self, table: Table, batch: Batch) -> list[Any]:
        columns = [read_labels(table, batch, name, self.separator) for name in self.columns]
        labels: list[Any] = []
        for cells in zip(*columns, strict=True):
            found = dict.fromkeys(x for cell in cells if cell is not None for x in as_list(cell))
            labels.append([x for x in found if x.casefold() not in _NOTHING] if found else None)
        return labels

    def cells(self, label: Any) -> LabelCells:
        own = as_list(label) or [_nothing(self.columns)]
        return (*own, *[None] * (len(self.columns) - len(own)))

    def holding(self, labels: Iterable[Any]) -> LabelShape:
        size, most = len(self.columns), max(map(len, map(as_list, labels)), default=0)
        last = NUMBERED.fullmatch(self.columns[-1])
        stem, number, end = last.groups() if last else (f"{self.columns[-1]}_", 1, "")
        more = (f"{stem}{int(number) + n}{end}" for n in range(1, most - size + 1))
        return replace(self, columns=(*self.columns, *more))


@dataclass(frozen=True)
class ThemeColumns(LabelShape):
    """A column for each theme, which holds its tone or a mark.

    A row with anything in these columns is labelled. ``yes`` and ``no`` are the table's own marks.
    If it isn't ``dense``, an absent theme's cell is blank, and ``no`` only marks a row with none.
    """

    yes: Any = 1
    no: Any = 0
    dense: bool = False

    @classmethod
    def of(cls, columns: Mapping[str, Sequence[Any]]) -> "ThemeColumns":
        cells = Counter(
            x for own in columns.values() for x in own if isinstance(x, str | int | float)
        )
        spelt = {word_of(cell): cell for cell, _ in reversed(cells.most_common())}
        uses = {word: cells[cell] for word, cell in spelt.items() if word and word != "nan"}
        ticks = uses.keys() & YES or ({"x"} if uses.keys() <= {"x", *_NOTHING} else set())
        yes = max(ticks & uses.keys(), key=uses.__getitem__, default=None)
        no = max(uses.keys() & NO - ticks, key=uses.__getitem__, default=None)
        usual: tuple[Any, Any]
        nothing = _nothing(list(columns))
        if yes is None and uses.keys() - NO:
            usual = "O", nothing
        else:
            usual = (
                spelt.get(yes or "1", 1),
                _OPPOSITES.get(yes or "", nothing if yes == "x" else 0),
            )
        # A CSV file could hold a dash only behind an apostrophe.
        marks = [usual[0], usual[1] if no is None else nothing if no == "-" else spelt[no]]
        # A file's 1 is text, and a frame's a float. Both go back as whole numbers.
        marks = [int(word_of(x)) if word_of(x) in ("0", "1") else x for x in marks]
        present = sum(count for word, count in uses.items() if word not in NO - ticks)
        dense = no is not None and 2 * uses[no] >= present and _mostly_full(columns)
        return cls(tuple(columns), None, marks[0], marks[1], dense)

    def read(self, table: Table, batch: Batch) -> list[Any]:
        labels: list[Any] = [None] * len(batch)
        word, yes = cache(word_of), {*YES, word_of(self.yes)}
        for name in self.columns:
            for row, cell in enumerate(filled_cells(table, batch, name)):
                if cell is None or not (mark := word(text := cell_text(cell))):
                    continue
                labels[row] = labels[row] or []
                if mark in yes:
                    labels[row].append(name)
                elif polarity(mark) is not None:
                    labels[row].append(with_tone(name, label_text(text)))
                elif mark not in NO:
                    raise GallaeValueError(
                        Message(
                            "{name}, row {number}: {column} is {cell!r}. With a column for each "
                            "theme, each must hold 0 or 1, O or X, or a tone such as positive or "
                            "negative. For labels written as words, name one column.",
                            name=table.name,
                            number=batch.numbers[row],
                            column=name,
                            cell=cell_excerpt(text),
                        )
                    )
        return labels

    @cached_property
    def _places(self) -> dict[str, int]:
        return {label_key(name): place for place, name in enumerate(self.columns)}

    def cells(self, label: Any) -> LabelCells:
        cells = [self.no if self.dense else None] * len(self.columns)
        for theme, tone in map(self._parted, as_list(label)):
            cells[self._places[label_key(theme)]] = tone or self.yes
        return tuple(cells if as_list(label) else [self.no, *cells[1:]])

    def holding(self, labels: Iterable[Any]) -> LabelShape:
        found = dict.fromkeys(x for label in labels for x in as_list(label))
        themes = {label_key(theme): str(theme) for theme, _ in map(self._parted, found)}
        more = (name for key, name in themes.items() if key not in self._places)
        return replace(self, columns=(*self.columns, *more))

    def _parted(self, label: Any) -> tuple[Any, str | None]:
        """A column may be that of a theme in one tone, as 배송:긍정 is."""
        return (label, None) if label_key(label) in self._places else split_tone(label)


def shape_of(roles: ColumnRoles, values: Callable[[str], Sequence[Any]]) -> LabelShape:
    """``values`` gives a column's cells, which show how the table spells its marks."""
    if roles.level:
        return LevelColumns(roles.level)
    if roles.codes:
        return CodeColumns(roles.label, roles.label_separator)
    if len(roles.label) > 1:
        return ThemeColumns.of({name: values(name) for name in roles.label})
    return LabelShape(roles.label, roles.label_separator or stated_separator(roles.label[0]))


def renamed(label: Any, names: Mapping[str, Any]) -> Any:
    """A label or a list with each theme under its new name. ``names`` go by ``label_key``."""
    if label is None or not names:
        return label
    if isinstance(label, list):
        return list(dict.fromkeys(renamed(each, names) for each in label))
    if label_key(label) in names:
        return names[label_key(label)]
    theme, tone = split_tone(label)
    return with_tone(names.get(label_key(theme), theme), tone)


def renamed_record(record: LabelRecord, names: Mapping[str, Any]) -> LabelRecord:
    entries = [x._replace(label=renamed(x.label, names)) for x in record.entries if names]
    return replace(record, entries=entries) if names else record


def as_list(label: Any) -> list[Any]:
    return label if isinstance(label, list) else [] if label is None else [label]


def _nothing(columns: Sequence[str]) -> str:
    return "none" if "".join(columns).isascii() else "없음"


def _mostly_full(columns: Mapping[str, Sequence[Any]]) -> bool:
    """Whether the first rows that have a cell mostly have several, as 0s and 1s do."""
    rows = ([bool(cell_text(x)) for x in row] for row in zip(*columns.values(), strict=True))
    coded = [row for row, _ in zip(filter(any, rows), range(50), strict=False)]
    return 2 * sum(map(all, coded)) > len(coded)
