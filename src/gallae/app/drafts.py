"""An upload on its way into a project: its tables, and the role that each of their columns has."""

import io
import threading
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import BaseModel

from gallae.app import responses as to
from gallae.app.importing import ReadingRoles, ReadTable, planned_effects
from gallae.app.scratch import file_name, on_disk
from gallae.files.formats.excel import table_sheets
from gallae.files.formats.folder import file_kind
from gallae.files.project.records import FileRecord, ProjectContents
from gallae.files.tables.cells import cell_text
from gallae.files.tables.reading import open_table
from gallae.report.shell import shorten
from gallae.runtime.errors import GallaeError, GallaeValueError
from gallae.runtime.messages import Message, listed
from gallae.runtime.reporter import check_cancelled, collecting_notes, warn
from gallae.sheets.choosing import choose_columns
from gallae.sheets.coders import with_table_votes
from gallae.sheets.column_finder import UndecidedColumns, no_rows
from gallae.sheets.columns import LabelNeed, TableReading
from gallae.sheets.dates import AmbiguousDatesError, holds_dates, read_dates
from gallae.sheets.levels import find_levels
from gallae.sheets.reading import whole_sheet
from gallae.sheets.several_labels import code_columns
from gallae.sheets.shapes import is_mark, word_of
from gallae.sheets.sheet import FileRows

_SHOWN_ROWS, _SHOWN_LENGTH = 8, 120
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TEXT_TABLES = (".csv", ".tsv", ".tab", ".txt")
_MOST_TABLES = 60


class DraftChoices(BaseModel):
    """What the user changed on the page. All but ``include`` and ``as_new`` is for one table."""

    shown: int | None = None
    include: dict[int, bool] = {}
    as_new: bool | None = None
    roles: dict[str, to.Role] | None = None
    encoding: str | None = None
    separator: str | None = None
    date_order: str | None = None


@dataclass(eq=False)
class DraftTable:
    """One table of an upload. It is ``read`` if its roles work, and otherwise has a ``problem``."""

    name: str
    content: bytes
    layout: ReadingRoles
    included: bool = True
    roles: dict[str, to.Role] = field(default_factory=dict)
    rows: FileRows | None = None
    read: ReadTable | None = None
    problem: str | None = None
    candidates: Sequence[str] = ()
    date_orders: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)

    def open(self, earlier: ReadingRoles) -> None:
        """Read the file, and have its columns chosen as for any verb. ``earlier`` ones go first."""
        self.rows, self.read, self.roles, self.candidates = None, None, {}, ()
        reading = self.layout.reading()
        try:
            with on_disk(self.name, self.content) as path, collecting_notes(warnings=True) as said:
                with open_table(path, reading.layout()) as table:
                    self.rows, self.notes = FileRows(table, list(table.batches)), said
                if not len(self.rows):
                    raise no_rows(self.name)
            if self.layout.text:
                self.set_roles(self.layout.by_column())
            else:
                self._choose(self.rows, reading, earlier)
        except GallaeError as error:
            self.problem = error.args[0]

    def _choose(self, rows: FileRows, reading: TableReading, earlier: ReadingRoles) -> None:
        if earlier.text:
            reading = replace(reading, remembered=earlier.remembered(rows))
        with collecting_notes(warnings=True):
            try:
                chosen = choose_columns(rows, reading, LabelNeed.IN_PROGRESS)
            except UndecidedColumns as question:
                if question.flag != "--label":
                    raise
                chosen = choose_columns(rows, reading, LabelNeed.NONE)
                chosen = replace(chosen, candidates=tuple(question.candidates))
        columns = [x for x in rows.table.columns if x not in (*chosen.text, *chosen.labelled)]
        dated = [x for x in columns if x not in earlier.use and holds_dates(rows.values(x))]
        roles = ReadingRoles(
            text=list(chosen.text),
            label=list(chosen.labelled),
            use=[name for name in earlier.use if name in columns],
            time=earlier.time if earlier.time in dated else next(iter(dated), None),
        )
        self.set_roles(roles.by_column())
        self.candidates = () if chosen.labelled else chosen.candidates

    def set_roles(self, roles: dict[str, to.Role]) -> None:
        self.roles, self.read, self.problem = roles, None, None
        try:
            with collecting_notes(warnings=True) as self.cautions, collecting_notes() as notes:
                self.read = self._with_roles()
            self.notes = list(dict.fromkeys([*self.notes, *notes]))
        except GallaeError as error:
            self.problem = error.args[0]

    def _with_roles(self) -> ReadTable:
        assert self.rows is not None
        rows, named = self.rows, {x: self._named(x) for x in ("text", "label", "time", "use")}
        if not named["text"]:
            raise GallaeValueError(Message("No column is marked as the text."))
        if len(dates := named.pop("time")) > 1:
            raise GallaeValueError(
                Message("Only one column can be the date: {columns}.", columns=listed(dates))
            )
        cells = {name: rows.values(name) for name in named["label"]}
        if not (side_by_side := _are_side_by_side(cells)):
            named["label"] = _broadest_first(cells)
        more = {"time": next(iter(dates), None), "documents": rows.table.format == "folder"}
        roles = self.layout.model_copy(update=named | more | {"side_by_side": side_by_side})
        sheet = with_table_votes(whole_sheet(rows, roles.reading(), roles.need), exports=True)
        if not any(text.strip() for text in sheet.texts):
            raise GallaeValueError(Message("The column that is marked as the text is empty."))
        return ReadTable(self.name, self.content, roles, sheet, self._days(roles, sheet.texts))

    def _named(self, role: str) -> list[str]:
        """In the file's own order, however the page has arranged them."""
        return [name for name in self.columns if self.roles.get(name) == role]

    @property
    def columns(self) -> list[str]:
        """A field inside a column, such as ``data.text``, counts as one once it has a role."""
        own = self.rows.table.columns if self.rows is not None and len(self.rows) else []
        return list(dict.fromkeys([*own, *self.roles, *self.candidates])) if own else []

    def _days(self, roles: ReadingRoles, texts: list[str]) -> list[str | None] | None:
        """Dates are read now, while the user can be asked, and while the cells have their types."""
        if not roles.date_order:
            self.date_orders = {}
        if self.rows is None or roles.time is None:
            return None
        given = zip(self.rows.values(roles.time), texts, strict=True)
        cells = [cell if text.strip() else None for cell, text in given]
        how: dict[str, Any] = {"order": roles.date_order, "timezone": roles.timezone}
        try:
            dates = read_dates(cells, **how, rows=self.rows.numbers)
        except AmbiguousDatesError as question:
            self.date_orders = question.choices
            said = Message("Say which day the date {example} means.", example=question.example)
            raise GallaeValueError(said) from None
        except GallaeValueError as error:
            if not holds_dates(cells):
                said = Message("The column {name!r} doesn't hold dates.", name=roles.time)
                raise GallaeValueError(said) from None
            warn(error.args[0])
            return None
        if dates.zone:
            warn(Message("The days are counted in the time zone {zone}.", zone=dates.zone))
        days = [None if day == "NaT" else day for day in dates.days.astype(str).tolist()]
        return days if dates.unit == "day" else None


class Draft:
    """``project`` is the one that it joins, if any, and ``file`` the one there that it rereads."""

    def __init__(
        self, tables: list[DraftTable], project: str | None, file: FileRecord | None = None
    ) -> None:
        self.tables, self.project, self.file = tables, project, file
        self.shown, self.as_new = 0, False
        self.lock = threading.Lock()
        self._opened = False

    @property
    def ready(self) -> list[ReadTable]:
        """The tables to add, once none of them has a problem or a question."""
        included = [table for table in self.tables if table.included]
        if not included:
            raise GallaeValueError(Message("Tick at least one sheet."))
        for table in included:
            if table.read is None or table.candidates:
                sheet = table.layout.sheet or table.name
                said = Message("{sheet} needs a look. Show it, or untick it.", sheet=sheet)
                raise GallaeValueError(said)
        return [table.read for table in included if table.read is not None]

    def choose(self, choices: DraftChoices, contents: ProjectContents | None) -> to.DraftView:
        earlier = ReadingRoles(**contents.rows.parts[-1][0].roles) if contents else ReadingRoles()
        with self.lock:
            if not self._opened:
                self._open(earlier)
            if choices.shown is not None:
                self.shown = choices.shown % len(self.tables)
            for at, included in choices.include.items():
                self.tables[at % len(self.tables)].included = included
            self.as_new = self.as_new if choices.as_new is None else choices.as_new
            layout = choices.model_dump(
                include={"encoding", "separator", "date_order"}, exclude_unset=True
            )
            shown = self.tables[self.shown]
            # Monthly sheets have the same columns, and need the same answer.
            for table in [x for x in self.tables if x is shown or _are_alike(x, shown)]:
                table.layout = table.layout.model_copy(update=layout)
                if layout.keys() - {"date_order"}:
                    table.open(earlier)
                elif table.rows is not None and choices.roles is not None:
                    table.candidates = ()
                    table.set_roles(choices.roles)
                elif table.rows is not None and layout:
                    table.set_roles(table.roles)
            return self._view(contents)

    def _open(self, earlier: ReadingRoles) -> None:
        """Tables are ticked if they have the same texts' columns as the largest."""
        for table in self.tables:
            check_cancelled()
            table.open(earlier)
        sizes = [(bool(x.read), len(x.rows or ())) for x in self.tables]
        largest = self.tables[sizes.index(max(sizes))]
        for table in self.tables:
            same = table.read and largest.read and table.read.roles.text == largest.read.roles.text
            table.included = bool(same) or table is largest or _are_alike(table, largest)
        self.shown = next(at for at, table in enumerate(self.tables) if table.included)
        self._opened = True

    def _view(self, contents: ProjectContents | None) -> to.DraftView:
        table, effects, problem = self.tables[self.shown], None, None
        try:
            effects = planned_effects(contents, self.ready, self.file, self.as_new)
        except GallaeError as error:
            problem = error.args[0]
        return to.DraftView(
            parts=[
                to.PartView(
                    name=x.name,
                    sheet=x.layout.sheet,
                    included=x.included,
                    rows=len(x.read.positions) if x.read else 0,
                    problem=x.problem,
                )
                for x in self.tables
            ],
            shown=self.shown,
            columns=list(_column_views(table)),
            candidates=list(table.candidates),
            date_orders=table.date_orders,
            date_order=table.layout.date_order,
            is_plain_text=Path(table.name).suffix.lower() in _TEXT_TABLES,
            encoding=table.layout.encoding,
            separator=table.layout.separator,
            rereading=self.file is not None,
            as_new=self.as_new,
            problem=table.problem or problem,
            effects=effects,
            cautions=table.cautions,
            notes=table.notes,
        )


def upload_tables(files: list[tuple[str, bytes]], timezone: str | None) -> list[DraftTable]:
    """Spreadsheets give a table for each sheet. Documents give one table, with a row for each."""
    paths = [PurePosixPath(path) for path, _ in files]
    is_one = len(files) == 1 and len(paths[0].parts) == 1
    if not is_one and any(file_kind(path.name) for path in paths if not path.name.startswith(".")):
        files = [_zipped(files)]
    elif not is_one:
        files = [x for x, path in zip(files, paths, strict=True) if path.name[:1] not in ".~"]
    tables = []
    for path, content in sorted(files):
        name, sheets = file_name(path), list[str | None]()
        if Path(name).suffix.lower() in _WORKBOOKS:
            # Opening the table will meet the same fault, and name it.
            with suppress(GallaeError):
                sheets += [each.name for each in table_sheets(name, content)]
        for sheet in sheets if len(sheets) > 1 else [None]:
            tables.append(DraftTable(name, content, ReadingRoles(sheet=sheet, timezone=timezone)))
        if len(tables) > _MOST_TABLES:
            raise GallaeValueError(
                Message("Up to {most} sheets can be added at once. Add fewer.", most=_MOST_TABLES)
            )
    if not tables:
        raise GallaeValueError(Message("That folder has no files in it."))
    return tables


def _zipped(files: list[tuple[str, bytes]]) -> tuple[str, bytes]:
    paths = [[file_name(x) if x[:1] != "." else x for x in path.split("/")] for path, _ in files]
    folder = paths[0][0] if len(paths[0]) > 1 else "documents"
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for parts, (_, content) in sorted(zip(paths, files, strict=True)):
            # With no date in it, the same files give the same archive, and are known again.
            archive.writestr(zipfile.ZipInfo("/".join(parts)), content)
    return f"{folder}.zip", stream.getvalue()


def _are_alike(one: DraftTable, other: DraftTable) -> bool:
    columns = [x.rows.table.columns if x.rows is not None else None for x in (one, other)]
    return columns[0] is not None and columns[0] == columns[1]


def _are_side_by_side(columns: dict[str, list[Any]]) -> bool:
    """Whether these label columns hold codes, or themes' marks, and not the levels of one label."""
    cells = {name: [cell_text(x).strip() for x in own] for name, own in columns.items()}
    if len(cells) < 2 or code_columns(cells):
        return len(cells) > 1
    words = {word_of(cell) for own in cells.values() for cell in set(own)} - {""}
    return all(map(is_mark, words)) and not find_levels(columns) and len(cells) + len(words) > 2


def _broadest_first(columns: dict[str, list[Any]]) -> list[str]:
    """Levels are ordered by their names, or else by how many classes each has."""
    if len(columns) < 2 or len(levels := find_levels(columns)) != len(columns):
        return sorted(
            columns, key=lambda name: len(set(map(cell_text, columns[name])) - {""}) or 1e9
        )
    return levels


def _column_views(table: DraftTable) -> Iterator[to.ColumnView]:
    for name in table.columns:
        assert table.rows is not None
        cells = table.rows.batches[0].values(name)[:_SHOWN_ROWS]
        shown = [shorten(cell_text(cell), _SHOWN_LENGTH) for cell in cells]
        yield to.ColumnView(name=name, role=table.roles.get(name, ""), cells=shown)
