"""What every reader gives and every writer takes: named columns, a batch of rows at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from gallae.files.project.records import ProjectContents
from gallae.files.tables.nested import follow

Item = TypeVar("Item")

BATCH_ROWS = 20_000
BATCH_CHARACTERS = 8_000_000
#: A table's foot, where its totals stand, is this many rows.
FOOT_ROWS = 3


@dataclass(frozen=True)
class ReadOptions:
    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    #: Columns that the user named, and those that a model remembers. Both help find the header.
    named: tuple[str, ...] = ()
    preferred: tuple[str, ...] = ()
    batch_rows: int = BATCH_ROWS
    #: Read every row of a grid as data, also a title or a header, and pad the short ones.
    headless: bool = False
    #: The source is one of several, which go on if it is a document that can't be read.
    among_others: bool = False
    #: Give rows also to the files beside a folder's subfolders, though they have no label.
    every_file: bool = False
    #: Keep a text file's bytes as ``Table.source``, to write it back as it was.
    keep_source: bool = False


@dataclass
class Batch:
    #: Each column is a list or, to keep Parquet's exact types, a Polars series.
    columns: dict[str, Any]
    #: Each row's number as the user sees it in Excel or an editor.
    numbers: list[int]
    #: JSON rows as they were, in place of columns: an absent key is not a null.
    records: list[dict[str, Any]] | None = None
    #: In a CSV file or a sheet, how many rows come after these, counted up to ``FOOT_ROWS``.
    following: int = 0

    def __len__(self) -> int:
        return len(self.numbers)

    def part(self, rows: slice) -> "Batch":
        columns = {name: cells[rows] for name, cells in self.columns.items()}
        return Batch(columns, self.numbers[rows], self.records and self.records[rows])

    def values(self, name: str) -> list[Any]:
        """A column's cells, or those of a field inside one, as in ``data.text``."""
        column = self.columns.get(name)
        if column is not None:
            return column if isinstance(column, list) else column.to_list()
        if self.records:
            if "." in name:
                return [follow(row, name.split(".")) for row in self.records]
            return [row.get(name) for row in self.records]
        for outer in self.columns:
            if name.startswith(f"{outer}."):
                steps = name.removeprefix(f"{outer}.").split(".")
                return [follow(cell, steps) for cell in self.values(outer)]
        return [None] * len(self)


class SheetPlace(NamedTuple):
    """Where a table lies in its workbook. Rows and columns count from 1, as in Excel."""

    name: str
    #: The header's last row, or 0 if there is no header.
    header_row: int
    positions: dict[str, int]


class SheetValues(NamedTuple):
    #: The filled cells, by their row and column from 0.
    cells: dict[tuple[int, int], Any]
    visible: bool = True


class Dialect(NamedTuple):
    """How a CSV or TSV file was read, so that it can be parted in the same way again."""

    separator: str
    #: The encoding that the user named, if any.
    encoding: str | None
    #: Whether a space follows each separator.
    spaced: bool = False
    #: For a TSV file, the header's cells, and whether its first lines quote tabs or line breaks.
    width: int = 0
    quoting: bool = True


@dataclass
class Table:
    name: str
    format: str
    #: Unique names. With ``open_ended``, later batches may add to them.
    columns: list[str]
    #: At least one batch, which is empty if the table has no rows.
    batches: Iterator[Batch]
    #: The header as written, for each name that had to be tidied or made unique.
    titles: dict[str, str] = field(default_factory=dict)
    open_ended: bool = False
    #: For a column whose heading Jira repeats once for each value, the columns of the later values.
    repeats: dict[str, list[str]] = field(default_factory=dict)
    dialect: Dialect | None = None
    #: The header's last row in a CSV file or a sheet, or 0.
    header_row: int = 0
    sheet: SheetPlace | None = None
    #: The file's bytes, so that writing it back needn't open it again. A workbook always has them.
    source: bytes | None = None
    #: The workbench project whose rows these are. It knows their roles, record and files.
    project: ProjectContents | None = None


def batched(sized: Iterable[tuple[Item, int]], rows: int) -> Iterator[list[Item]]:
    """Group (item, characters) pairs, so that long texts make shorter batches."""
    group: list[Item] = []
    held, first = 0, True
    for item, size in sized:
        group.append(item)
        held += size
        if held >= BATCH_CHARACTERS or len(group) >= rows:
            yield group
            group, held, first = [], 0, False
    if group or first:
        yield group


def free_name(name: str, taken: Iterable[object]) -> str:
    """A name that differs from the others in more than letter case, as Excel and SQL require."""
    candidate, count, folded = name, 1, {str(other).casefold() for other in taken}
    while candidate.casefold() in folded:
        count += 1
        candidate = f"{name}_{count}"
    return candidate
