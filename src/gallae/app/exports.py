"""The files that are taken away from a project, each made by the job that the commands use."""

import re
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from gallae.app.classes import class_label
from gallae.app.dealing import awaited_rows
from gallae.app.importing import ReadingRoles
from gallae.app.models import ProjectModel, train_project
from gallae.app.scratch import on_disk
from gallae.app.trend import TrendChoices
from gallae.app.workspace import Workspace, required
from gallae.exploration.trends import Trend
from gallae.files.project.records import FileRecord, ProjectContents
from gallae.files.project.table import ProjectColumns, level_columns
from gallae.files.tables.cells import encodable
from gallae.files.tables.spelling import label_key
from gallae.files.tables.table import free_name
from gallae.files.tables.writing import write_table
from gallae.files.xlsx.sheet import Cell
from gallae.jobs.guessing import fill_cells
from gallae.jobs.job import Job
from gallae.jobs.outputs import copy_name
from gallae.jobs.project_answers import spelt_answer
from gallae.jobs.trends import write_trend
from gallae.model.model import Model, classifier_of
from gallae.model.scoring import ScoredRows
from gallae.report.page import write_report
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, language
from gallae.runtime.reporter import collecting_notes, warn
from gallae.sheets.columns import ColumnRoles
from gallae.sheets.editing import write_edited
from gallae.sheets.levels import level_cells
from gallae.sheets.projects import project_record
from gallae.sheets.reading import read_sheet
from gallae.sheets.record import Author
from gallae.sheets.sheet import Sheet

ExportKind = Literal["filled", "report", "trend", "trend_page", "model", "classes"]

_ENDINGS = {
    "report": ".report.html",
    "trend": ".trend.xlsx",
    "trend_page": ".trend.html",
    "model": ".gallae",
    "classes": ".classes.csv",
}


class ExportChoices(TrendChoices):
    """``file`` is the one to fill."""

    file: int = 0


class Download(NamedTuple):
    name: str
    content: bytes


def export(workspace: Workspace, kind: ExportKind, wanted: ExportChoices) -> Download:
    project = workspace.project
    model = None if kind == "classes" else workspace.training.settled()
    contents, goal = project.contents, workspace.goal
    if kind == "filled":
        if disputed := len(contents.disputed):
            warn(
                Message(
                    "The coders differ on {count:,} {count:row|rows}, which the sheet treats as "
                    "blank. Settle them on the Team screen.",
                    count=disputed,
                )
            )
        return _filled(workspace, contents, model, wanted.file)
    with on_disk(project.name + _ENDINGS[kind]) as path:
        if kind == "classes":
            tree = contents.tree
            rows = [
                (class_label(tree, x), tree.classes[x].description or None)
                for x in (tree.themes if contents.several else tree.leaves)
            ]
            write_table(path, ["class", "description"], rows)
        elif kind == "model":
            _savable(required(model).for_new_texts(), contents, goal).save(path)
        elif kind == "report":
            _write_report(project.name, contents, required(model), goal, path)
        else:
            found = Trend(workspace.trend.report(required(model), wanted).findings)
            place = {"output" if kind == "trend" else "report": path}
            write_trend(Job.of(Sheet([]), **place), found, language())
        return Download(path.name, path.read_bytes())


def _described(
    model: ProjectModel, contents: ProjectContents, goal: float
) -> tuple[Model, ScoredRows | None]:
    """A model in the project's present classes, with its held-out rows and their scores."""
    now = model.following(contents, goal)
    own, rows = classifier_of(now), model.validated(now, contents.rows)
    if rows is None or (own.labels.levels, now.labels) == (
        classifier_of(model.model).labels.levels,
        model.model.labels,
    ):
        return now, rows
    # The estimate for the top level is of the branches as they were.
    own = own.with_forecast(replace(own.forecast, top_level=None))
    return Model(replace(own, training=replace(own.training, validation=rows.scores))), rows


def _savable(model: ProjectModel, contents: ProjectContents, goal: float) -> Model:
    """A model's file can follow a new name, but not a merge, a deletion or another level."""
    then, (now, rows) = model.reviewing(goal), _described(model, contents, goal)
    shapes = [(len(x.labels), classifier_of(x).labels.levels) for x in (then, now)]
    if now.labels == then.labels or (rows is not None and shapes[0] == shapes[1]):
        return now
    warn(Message("This file has the classes as they were when the model in use was made."))
    return then


def _write_report(
    name: str, contents: ProjectContents, model: ProjectModel, goal: float, path: Path
) -> None:
    shown, rows = _described(model, contents, goal)
    if rows is None:
        # Format 1 stored no answers for a report, and neither does a model with too few labels.
        with collecting_notes(warnings=True):
            run = train_project(name, model.findings.as_then(contents)).run
        shown, rows = Model(classifier_of(run.model).with_review_goal(goal)), run.validated
        warn(
            Message("This model's answers were not stored, so it was trained again for the report.")
        )
    elif len(shown.labels) < len(model.model.labels) and model.forecast.estimate:
        warn(Message("The report's estimate was made before the classes were merged or deleted."))
    write_report(path, shown, validated=rows, lang=language(), for_workbench=True)


def _filled(
    workspace: Workspace, contents: ProjectContents, own: ProjectModel | None, number: int
) -> Download:
    """A workbook is filled one sheet after another."""
    if (wanted := contents.files.get(number)) is None:
        raise GallaeValueError(Message("That file is no longer in the project. Reload the page."))
    model = None if own is None else own.following(contents, workspace.goal)
    answers = contents.answers if own and own.assisted else {}
    made = Download(wanted.name, workspace.project.blob(wanted.content))
    sheets = {x.sheet: x for x, _ in contents.rows.parts if x.content == wanted.content}
    for file in (sheets | {wanted.sheet: wanted}).values():
        roles = ReadingRoles(**file.roles)
        with on_disk(*made) as path, on_disk(copy_name(wanted.name, "filled")) as output:
            with collecting_notes(warnings=True):
                sheet = read_sheet(path, roles.reading(), roles.need, to_write_back=True)
            positions = _positions(sheet, contents, file)
            sheet = _with_labels(sheet, contents, file, positions)
            answered = answers.keys() & positions.keys() - contents.given.keys()
            asked = {positions[x]: spelt_answer(contents, answers[x]) for x in answered}
            edits = dict(fill_cells(model, sheet, asked).edits)
            # Levels that the project no longer has would contradict the labels beside them.
            for name in set(roles.label) - set(sheet.roles.labelled):
                edits[name] = {at: Cell(None) for at, x in enumerate(sheet.column(name)) if x}
            write_edited(sheet, edits, output)
            made = Download(output.name, output.read_bytes())
    return made


def _with_labels(
    sheet: Sheet, contents: ProjectContents, file: FileRecord, positions: dict[int, int]
) -> Sheet:
    """The file as it was read, with the project's labels and record in place of its own."""
    labels = list(sheet.labels)
    for row, at in positions.items():
        labels[at] = contents.label_of(row)
    record = project_record(contents, positions, labels)
    awaited = {positions.get(row) for row in awaited_rows(contents)}
    draws = [x._replace(rows=[at for at in x.rows if at not in awaited]) for x in record.draws]
    # The file's own guesses are replaced, and its labels of unknown author stay as it spells them.
    others = [
        x for x in sheet.record.entries if x.author != Author.PERSON and labels[x.row] is None
    ]
    entries = [*others, *(x for x in record.entries if x.author == Author.PERSON)]
    record = replace(record, entries=entries, draws=[x for x in draws if x.rows])
    columns = ProjectColumns.of(contents)
    used = {name: sheet.cells(name) for name in columns.use} or None
    sheet = replace(sheet, labels=labels, used=used, record=record)
    if contents.several:
        return replace(sheet, levels=None, multilabel=True, roles=_theme_roles(sheet, contents))
    names = _label_columns(sheet, file.roles["label"], columns.label)
    cells = zip(*(level_cells(label, len(names)) for label in labels), strict=True)
    return replace(
        sheet,
        levels=dict(zip(names, cells, strict=True)) if len(names) > 1 else None,
        roles=replace(sheet.roles, label=names[-1:], level=names if len(names) > 1 else ()),
    )


def _theme_roles(sheet: Sheet, contents: ProjectContents) -> ColumnRoles:
    """The file's own shape or, if it has no labels or has levels, a column for each theme."""
    roles, tree = sheet.roles, contents.tree
    if roles.codes or len(roles.labelled) == 1:
        return roles
    own = () if roles.level else roles.label
    # A column of the user's that has a theme's name is left alone, and the themes go in one cell.
    taken = {label_key(x): x for x in sheet.columns}
    themes = [taken.get(label_key(x), x) for x in map(tree.theme_label, tree.themes)]
    names = tuple(dict.fromkeys([*own, *themes]))
    if len(names) < 2 or any(
        x in sheet.columns and x not in own and any(sheet.column(x)) for x in names
    ):
        names = own or (free_name(ProjectColumns.of(contents).label[0], sheet.columns),)
    return replace(roles, label=names, level=())


def _positions(sheet: Sheet, contents: ProjectContents, file: FileRecord) -> dict[int, int]:
    """Where each of the project's rows is in the file. A row must have its text to be matched."""
    rows, texts = contents.rows, list(map(encodable, sheet.texts))
    # The file may also hold rows that the project had from an earlier one.
    ids = [*file.rows, *(row for row in rows.ids if row not in file.rows)]
    positions: dict[int, int] = {}
    for numbers, own in ((sheet.parts[0].numbers, rows.numbers), (None, None)):
        free: dict[tuple[int, str], list[int]] = {}
        for at in sorted(set(range(len(texts))) - set(positions.values()), reverse=True):
            free.setdefault((numbers[at] if numbers else 0, texts[at]), []).append(at)
        for row in ids:
            at = rows.positions[row]
            if row not in positions and (left := free.get((own[at] if own else 0, rows.texts[at]))):
                positions[row] = left.pop()
    if any(row in contents.given and row not in positions for row in file.rows):
        raise GallaeValueError(
            Message(
                "This version of gallae finds other rows in {name} than the project holds. "
                "Drop the file on the project again.",
                name=file.name,
            )
        )
    return positions


def _label_columns(sheet: Sheet, own: list[str], usual: list[str]) -> tuple[str, ...]:
    """The file's own columns, and for the other levels new ones, or empty ones of those names."""
    names = usual if set(own) <= set(usual) else level_columns(own, len(usual))
    taken = [x for x in sheet.columns if x not in own and (x not in names or any(sheet.column(x)))]
    return tuple(name if name in own else free_name(name, taken) for name in names)


def commands(workspace: Workspace) -> list[str]:
    """What repeats the work from the project's file, and labels a later file with the model."""
    project, model = workspace.project, workspace.training.model
    source, stem = str(project.path), _path(project.name)
    reached = model is not None and model.forecast.automation(workspace.goal)["met"]
    goal = ["--auto-accuracy", str(workspace.goal)] * reached
    lines = [
        ["train", source, *goal, "-o", f"{stem}.gallae"],
        ["predict", f"{stem}.gallae", source, "-o", f"{stem}-predicted.xlsx"],
    ]
    if time := ProjectColumns.of(project.contents).time:
        lines.append(
            ["trend", f"{stem}.gallae", source, "--time", time, "-o", f"{stem}.trend.xlsx"]
        )
    return [" ".join(map(_quoted, ["gallae", *line])) for line in lines]


def _path(name: str) -> str:
    return f"./{name}" if name.startswith(("-", "~")) else name


def _quoted(word: str) -> str:
    """For this machine's shell. On Windows, a word that cmd.exe can't hold is for PowerShell."""
    if re.fullmatch(r"[\w./-]+", word):
        return word
    if sys.platform != "win32":
        return shlex.quote(word)
    if not re.search(r'["“”„$`%\n]|\\$', word):
        return f'"{word}"'
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
