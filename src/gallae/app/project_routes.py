"""The routes inside one project. Each that changes it makes one step of its history."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Depends
from pydantic import BaseModel, Field

from gallae.app import classes, exports, groups, labels
from gallae.app import responses as to
from gallae.app.classes import StaleView
from gallae.app.routes import Projects, Tab
from gallae.app.search import RowFilter
from gallae.app.themes import set_coding, toned_class
from gallae.app.workspace import GOALS, Workspace, change_view
from gallae.files.project.history import Edit
from gallae.files.project.records import SettingRecord
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.sheets.record import Choice

router = APIRouter(prefix="/api/projects/{project}")

Id = Annotated[int, Field(ge=0, lt=2**53)]
Name = Annotated[to.UserText, Field(max_length=2000)]
#: Asks for the next row with the answer: any that is due, or only one drawn at random.
Deal = Literal["suggestion", "sample"] | None


@dataclass(frozen=True)
class TabRequest:
    """One tab's request of an open project."""

    workspace: Workspace
    tab: str

    def change(self, make: Callable[[Edit], object], deal: Deal = None) -> to.Updated:
        """The answer is sent only after the change is on the disk."""
        with self.workspace.project.editing(self.tab) as edit:
            make(edit)
        made = to.ChangeView(id=edit.id, tab=self.tab, **edit.about) if edit.about else None
        card = self.workspace.next_card(self.tab, deal == "sample") if deal else None
        return self.updated(made, card)

    def updated(
        self, change: to.ChangeView | None = None, card: to.Card | None = None
    ) -> to.Updated:
        return to.Updated(state=self.workspace.state(self.tab), change=change, card=card)


def _request(projects: Projects, project: str, tab: Tab) -> TabRequest:
    return TabRequest(projects.workspace(project), tab)


Asked = Annotated[TabRequest, Depends(_request)]


@router.get("/state")
def state(asked: Asked) -> to.Updated:
    return asked.updated()


class WantedCard(BaseModel):
    """A ``row`` with the way in which it was chosen, or else the next that is dealt."""

    row: Id | None = None
    choice: Choice = Choice.SEARCH
    deal: Deal = None


@router.post("/card")
def card(asked: Asked, wanted: WantedCard) -> to.Updated:
    workspace = asked.workspace
    named = workspace.card(asked.tab, wanted.row, wanted.choice) if wanted.row else None
    return asked.updated(card=named or workspace.next_card(asked.tab, wanted.deal == "sample"))


class PickedTheme(BaseModel):
    label: Id
    tone: Literal[1, 0, -1] | None = None


class PickedClass(BaseModel):
    """A class's id, a name to add, "None of these", a row's ``themes``, or else no class."""

    themes: list[PickedTheme] | None = Field(None, max_length=200)
    label: Id | None = None
    new_class: Name | None = None
    none: bool = False

    def number(self, edit: Edit) -> int | None:
        if self.new_class is not None:
            number = classes.add_class(edit, self.new_class)
            edit.about = {"kind": "add", "name": self.new_class, "count": 1}
            return number
        if self.none:
            edit.about = {"kind": "classes"}
            return classes.none_class(edit)
        return self.label

    def numbers(self, edit: Edit) -> list[int] | None:
        if self.themes is not None and edit.start.several:
            return [toned_class(edit, each.label, each.tone) for each in self.themes]
        if self.themes is not None:
            raise StaleView(Message("A row takes one class. Pick the main one."))
        return None if (number := self.number(edit)) is None else [number]


class SeenRow(BaseModel):
    id: Id
    version: Id


class GivenLabels(PickedClass):
    rows: list[SeenRow] = Field(min_length=1)
    choice: Choice
    accepted: bool = False
    deal: Deal = None


@router.post("/labels")
def label(asked: Asked, given: GivenLabels) -> to.Updated:
    seen = {row.id: row.version for row in given.rows}
    return asked.change(
        lambda edit: labels.give(edit, seen, given.numbers(edit), given.choice, given.accepted),
        given.deal,
    )


class FoundLabels(PickedClass):
    """Rows that have a label keep it, unless the user asked to ``replace`` it."""

    filter: RowFilter
    digest: str
    replace: bool = False


@router.post("/labels/found")
def label_found(asked: Asked, given: FoundLabels) -> to.Updated:
    def make(edit: Edit) -> None:
        search, start = asked.workspace.search(edit.start), edit.start
        if search.digest(rows := search.find(given.filter, asked.workspace.goal)) != given.digest:
            raise StaleView(
                Message(
                    "The search now finds other rows, so none was labelled. Look at them again."
                )
            )
        seen = {row: start.version(row) for row in rows if given.replace or row not in start.given}
        labels.give(edit, seen, given.numbers(edit), Choice.BULK)

    return asked.change(make)


@router.post("/confirm")
def confirm(asked: Asked, row: SeenRow) -> to.Updated:
    return asked.change(lambda edit: labels.confirm(edit, row.id, row.version))


@router.post("/skip")
def skip(
    asked: Asked,
    row: Annotated[Id, Body()],
    choice: Annotated[Choice, Body()],
    deal: Annotated[Deal, Body()] = None,
) -> to.Updated:
    return asked.change(lambda edit: labels.skip(edit, row, choice), deal)


@router.post("/unskip")
def unskip(asked: Asked) -> to.Updated:
    return asked.change(labels.unskip)


@router.post("/undo")
def undo(asked: Asked, change: Annotated[Id, Body(embed=True)]) -> to.Updated:
    return asked.updated(change_view(asked.workspace.project.undo(change)))


@router.post("/classes/add")
def add_classes(
    asked: Asked,
    names: Annotated[list[Name], Body(min_length=1)],
    description: Annotated[Name, Body()] = "",
) -> to.Updated:
    def make(edit: Edit) -> None:
        added = [classes.add_class(edit, name, description) for name in names]
        if description and classes.existing(edit, added[0]).version != edit.id:
            raise GallaeValueError(
                Message("That class has a description already. Change it with Edit.")
            )
        new = [number for number in added if number not in edit.start.classes] or added
        name = classes.class_label(classes.tree_of(edit), new[0])
        edit.about = {"kind": "add", "name": name, "count": len(set(new))}

    return asked.change(make)


class ClassEdit(PickedClass):
    """``version`` is the class's as the page showed it, and ``labels`` its count of labels."""

    version: Id
    name: Name = ""
    description: Name = ""
    labels: Id = 0


@router.post("/classes/{number}/{action}")
def edit_class(
    asked: Asked, number: Id, action: Literal["rename", "nest", "merge", "delete"], given: ClassEdit
) -> to.Updated:
    def make(edit: Edit) -> None:
        own, target = classes.existing(edit, number, given.version), given.number(edit)
        match action:
            case "rename":
                classes.rename(edit, own, given.name, given.description)
            case "nest":
                classes.nest(edit, own, target and classes.existing(edit, target).id)
            case "merge":
                classes.merge(edit, own, classes.existing(edit, target or 0))
            case "delete":
                classes.delete(edit, own, given.labels)

    return asked.change(make)


class WantedRows(RowFilter):
    offset: int = Field(0, ge=0)
    limit: int = Field(50, ge=1, le=500)


@router.post("/rows")
def rows(asked: Asked, wanted: WantedRows) -> to.RowPage:
    return asked.workspace.search().page(wanted, asked.workspace.goal, wanted.offset, wanted.limit)


@router.get("/check")
def check(asked: Asked) -> to.CheckView:
    return asked.workspace.check()


@router.post("/try")
def try_text(asked: Asked, text: Annotated[to.UserText, Body(embed=True)]) -> to.TriedText:
    return asked.workspace.answer(text)


class GivenSettings(BaseModel):
    """Only those that are named change. ``pinned`` is an earlier model, or None for the latest."""

    goal: float = Field(0.9, ge=GOALS[0], le=GOALS[-1])
    pinned: Id | None = None
    paused: bool = False
    coding: to.Coding = "one"


@router.post("/settings")
def settings(asked: Asked, given: GivenSettings) -> to.Updated:
    def make(edit: Edit) -> None:
        if "goal" in given.model_fields_set:
            edit.put(SettingRecord("goal", min(GOALS, key=lambda goal: abs(goal - given.goal))))
            edit.about = {"kind": "goal", "continuous": True}
        if "coding" in given.model_fields_set:
            set_coding(edit, given.coding)
        if "pinned" in given.model_fields_set:
            if given.pinned is not None:
                asked.workspace.project.stored_model(given.pinned)
            edit.put(SettingRecord("pinned", given.pinned))
            edit.about = {"kind": "model"}

    if given.pinned is not None:
        # The latest model must be there to come back to.
        asked.workspace.training.store()
    if "paused" in given.model_fields_set:
        asked.workspace.training.pause(given.paused)
    return asked.change(make)


@router.post("/files/{file}/draft")
def reread(projects: Projects, project: str, file: Id) -> to.Uploaded:
    return projects.reread(project, file)


@router.post("/files/{file}/remove")
def remove(asked: Asked, file: Id) -> to.Updated:
    asked.workspace.project.remove_file(file)
    return asked.updated()


@router.get("/groups")
def list_groups(asked: Asked) -> to.GroupsView:
    return groups.groups_view(asked.workspace.project.contents)


@router.post("/groups/find")
def find_groups(
    projects: Projects,
    asked: Asked,
    among: Annotated[groups.Among, Body()] = None,
    count: Annotated[Id | None, Body()] = None,
) -> to.TaskStarted:
    return projects.tasks.start(lambda: groups.propose(asked.workspace, asked.tab, among, count))


class GroupEdit(BaseModel):
    """Only the fields that are named change. ``tick`` and ``untick`` are examples' rows."""

    name: Name = ""
    wanted: bool = True
    tick: Id | None = None
    untick: Id | None = None


@router.post("/groups/{number}/edit")
def edit_group(asked: Asked, number: Id, given: GroupEdit) -> to.Updated:
    named = given.model_dump(exclude_unset=True)
    return asked.change(lambda edit: groups.edit_group(edit, number, **named))


@router.post("/groups/accept")
def accept_names(asked: Asked) -> to.Updated:
    return asked.change(groups.accept_names)


@router.post("/groups/adopt")
def adopt_groups(asked: Asked) -> to.Updated:
    return asked.change(groups.adopt)


@router.post("/groups/discard")
def discard_groups(asked: Asked) -> to.Updated:
    return asked.change(groups.discard)


@router.post("/exports/{kind}")
def export(
    projects: Projects, asked: Asked, kind: exports.ExportKind, wanted: exports.ExportChoices
) -> to.TaskStarted:
    return projects.tasks.start(lambda: exports.export(asked.workspace, kind, wanted))


@router.get("/commands")
def commands(asked: Asked) -> to.CommandLines:
    return to.CommandLines(commands=exports.commands(asked.workspace))
