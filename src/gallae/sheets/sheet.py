"""``Sheet``: every row as the user has it, with its place, its label and the record of labels."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from gallae.files.tables.cells import cell_text, label_text, tidy
from gallae.files.tables.table import FOOT_ROWS, Batch, Table, free_name
from gallae.runtime.messages import Message, joined
from gallae.sheets.columns import ColumnRoles, is_field, require_column
from gallae.sheets.record import LabelRecord

_FIGURE = r"[\d.,%\s]*(?:건|개|행|명|rows)?"
_TOTAL = re.compile(
    rf"(?:총\s*합?|(?:총\s*)?합\s*계|[총소누]?\s*계|(?:grand |sub-?)?totals?|sum)"
    rf"\s*[:：]?{_FIGURE}",
    re.IGNORECASE,
)
_SUBTOTAL = re.compile(r"\s*(?:소\s*계|sub-?total)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class FileRows:
    """The rows of one table as its reader gave them: all of them, or one batch of a stream."""

    table: Table
    batches: Sequence[Batch]

    def __len__(self) -> int:
        return sum(map(len, self.batches))

    def values(self, name: str) -> list[Any]:
        return [value for batch in self.batches for value in batch.values(name)]

    @cached_property
    def numbers(self) -> list[int]:
        """The rows' numbers in Excel, or their lines in a format that Excel doesn't open."""
        return [number for batch in self.batches for number in batch.numbers]

    @cached_property
    def totals(self) -> list[int]:
        """The positions of rows at the foot with a word such as 합계, and then only figures.

        Higher up a workbook, only 소계 and subtotal count, since "sum" there may be a text.
        """
        table = self.table
        if table.format not in ("delimited", "excel") or len(table.columns) < 2:
            return []
        columns = list(map(self.values, table.columns))
        foot = FOOT_ROWS - self.batches[-1].following
        rows = set(range(max(len(self) - foot, 0), len(self)))
        for column in columns if table.format == "excel" else ():
            rows |= {n for n, x in enumerate(column) if isinstance(x, str) and _SUBTOTAL.match(x)}
        return [row for row in sorted(rows) if _is_total([column[row] for column in columns])]

    def own_name(self, name: str, flag: str | None = None) -> str:
        """The column that ``name`` means, loosely or by position. It must be there."""
        if is_field(self.table.columns, self.batches, name):
            return name
        return require_column(self.table.name, self.table.columns, name, flag)


@dataclass(frozen=True, eq=False, repr=False)
class Sheet:
    """The rows that a verb works on. Each sequence has an entry for each row.

    ``labels`` are people's: a string, a list of strings if ``multilabel``, or with ``levels`` a
    path. A label is None where the cell is blank, or holds a guess that nobody confirmed.
    ``record`` has those guesses, and says how each labelled row was chosen. Rows that a program
    passed as lists have no ``parts``, and their values are checked when they are used.
    """

    texts: Any
    labels: Any = None
    #: A column of labels for each level of a hierarchy, the broadest first.
    levels: Mapping[str, Any] | None = None
    #: The other columns to learn from, by name.
    used: Mapping[str, Any] | None = None
    group: Any = None
    time: Any = None
    weights: Any = None
    multilabel: bool = False
    record: LabelRecord = field(default_factory=LabelRecord)
    roles: ColumnRoles = field(default_factory=ColumnRoles)
    parts: Sequence[FileRows] = ()
    #: The classes that a project names, with their descriptions, as ``--classes`` would give them.
    classes: Mapping[str, str | None] = field(default_factory=dict)
    #: The columns that gallae added and may write into again, by the names that it gives them.
    added: Mapping[str, str] = field(default_factory=dict)
    #: The positions of rows of totals, which have no text and no label.
    totals: Collection[int] = frozenset()
    #: What was chosen and passed over in reading. Only ``read_documents`` keeps it here.
    notes: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"Sheet({len(self)} rows, text={self.text_columns}, label={self.label_columns})"

    @property
    def text_columns(self) -> list[str]:
        return list(self.roles.text)

    @property
    def label_columns(self) -> list[str]:
        return list(self.roles.label)

    @property
    def columns(self) -> list[str]:
        """The name of every column."""
        return list(dict.fromkeys(name for part in self.parts for name in part.table.columns))

    def cells(self, name: str) -> list[Any]:
        """A column's cells as they were read, with None for the rows of a file that lacks it."""
        return [value for part in self.parts for value in part.values(name)]

    def column(self, name: str) -> list[str | None]:
        """Any column's cells, as text tidied like labels, with None for a blank."""
        cells = (cell for part in self.parts for cell in part.values(part.own_name(name)))
        return [label_text(cell_text(cell)) or None for cell in cells]

    def frame(self) -> Any:
        """Every column, as a Polars frame."""
        import polars

        return polars.DataFrame({name: self.cells(name) for name in self.columns}, strict=False)

    @cached_property
    def files(self) -> list[str]:
        """Each row's file. In a folder of documents, each row is a file of its own."""
        files: list[str] = []
        for part in self.parts:
            if part.table.format == "folder":
                files += [str(Path(part.table.name, file)) for file in part.values("file")]
            elif (project := part.table.project) is not None:
                # Each month's export may have come under the same name.
                for file, _ in project.rows.parts:
                    name = " › ".join(filter(None, (file.name, file.sheet)))
                    files += [free_name(name, set(files))] * file.size
            else:
                files += [part.table.name] * len(part)
        return files

    @cached_property
    def rows(self) -> list[int]:
        """Each row's number in its file, as Excel shows it."""
        return [
            1 if part.table.format == "folder" else number
            for part in self.parts
            for number in part.numbers
        ]

    @cached_property
    def is_one_file(self) -> bool:
        return len(set(self.files)) == 1

    @property
    def file_rows(self) -> list[int] | None:
        """The rows' numbers, unless they come from several files or from none."""
        return self.rows if self.is_one_file else None

    def place_columns(self) -> dict[str, list[Any]]:
        """Columns that say where each row is. Rows from lists are numbered from 0."""
        if not self.parts:
            return {"row": list(range(len(self)))}
        return ({} if self.is_one_file else {"file": self.files}) | {"row": self.rows}

    def place_name(self, position: int) -> str:
        if not self.parts:
            return str(position)
        if self.is_one_file:
            return Message("row {row}", row=self.rows[position])
        return Message("{file} row {row}", file=self.files[position], row=self.rows[position])

    def place_names(self, positions: Sequence[int], most: int = 5) -> str:
        places = joined(map(self.place_name, positions[:most]), ", ")
        if len(positions) <= most:
            return places
        return Message("{names} and {more:,} more", names=places, more=len(positions) - most)

    def apart_from_totals(self, positions: Sequence[int]) -> list[int]:
        """The reader has named the rows of totals, so they needn't be named again as empty."""
        return [position for position in positions if position not in self.totals]


def _is_total(cells: list[Any]) -> bool:
    head, *rest = [text for cell in cells if (text := tidy(cell_text(cell)))] or [""]
    return bool(_TOTAL.fullmatch(head[:100])) and all(
        text == head or re.fullmatch(_FIGURE, text) for text in rest
    )
