"""The owner's routes for a team: its people, its disputes and what is taken away from it."""

import secrets
from typing import Annotated, Literal

from fastapi import APIRouter, Body

from gallae.app import labels
from gallae.app.classes import tree_of
from gallae.app.project_routes import Asked, Id, PickedClass
from gallae.app.responses import TaskStarted, Updated, UserText
from gallae.app.routes import Projects
from gallae.app.team import overview
from gallae.app.team import responses as to
from gallae.app.team.links import CoderLink
from gallae.files.project.history import Edit
from gallae.files.project.records import OWNER, SettingRecord, flag_name
from gallae.files.tables.cells import tidy
from gallae.files.tables.spelling import label_key
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.sheets.record import Choice

MOST_PEOPLE = 200

router = APIRouter(prefix="/api/projects/{project}/team")

PersonName = Annotated[UserText, Body(embed=True, min_length=1, max_length=60)]


@router.get("")
def team(projects: Projects, asked: Asked, project: str) -> to.TeamView:
    links = projects.links.of_project(project)
    return overview.team_view(asked.workspace.project.contents, links, projects.shared_at)


@router.post("/invite")
def invite(projects: Projects, asked: Asked, project: str, name: PersonName) -> to.Invitation:
    """A name that is there already gets a new link, and keeps its labels."""
    if projects.shared_at is None:
        raise GallaeValueError(
            Message("This workbench isn't shared, so a link would lead nowhere.")
        )
    with asked.workspace.project.editing() as edit:
        people = edit.start.setting("people", {})
        name = next((x for x in people if label_key(x) == label_key(name)), tidy(name))
        if not name or len({*people, name}) > MOST_PEOPLE:
            raise GallaeValueError(
                Message(
                    "A project can have up to {most} people, each with a name.", most=MOST_PEOPLE
                )
            )
        person = people.get(name) or secrets.token_hex(16)
        edit.put(SettingRecord("people", people | {name: person}))
    secret = projects.links.issue(CoderLink(project, name, person))
    # A browser sends no fragment, so the secret reaches no proxy's log.
    return to.Invitation(name=name, link=f"{projects.shared_at}/#{secret}")


@router.post("/revoke")
def revoke(projects: Projects, asked: Asked, project: str, name: PersonName) -> Updated:
    projects.links.revoke(project, name)
    return asked.updated()


@router.post("/withdraw")
def withdraw(asked: Asked, name: PersonName) -> Updated:
    def make(edit: Edit) -> None:
        own = [x for x in edit.start.labels.values() if x.name == name != OWNER]
        for label in own:
            edit.delete("labels", (label.row, name))
        count = sum(label.classes is not None for label in own)
        edit.about = {"kind": "withdraw", "name": name, "count": count}

    return asked.change(make)


@router.post("/overlap")
def overlap(asked: Asked, share: Annotated[float, Body(embed=True, ge=0, le=1)]) -> Updated:
    return asked.change(lambda edit: edit.put(SettingRecord("overlap", share)))


class Settlement(PickedClass):
    """The row's flags go too. With no class, that is all that happens."""

    row: Id


@router.post("/settle")
def settle(asked: Asked, given: Settlement) -> Updated:
    def make(edit: Edit) -> None:
        labels.check_row(edit.start, given.row)
        for name in edit.start.flags.get(given.row, ()):
            edit.delete("settings", flag_name(given.row, name))
        if (numbers := given.numbers(edit)) is None:
            edit.about = {"kind": "unflag", "row": given.row}
            return
        numbers = labels.current_classes(edit, numbers)
        labels.put_label(edit, given.row, numbers, Choice.REVIEW)
        name = labels.named(tree_of(edit), numbers)
        edit.about = {"kind": "settle", "name": name, "row": given.row}

    return asked.change(make)


@router.post("/exports/{kind}")
def export(projects: Projects, asked: Asked, kind: Literal["codebook", "agreement"]) -> TaskStarted:
    make = overview.codebook if kind == "codebook" else overview.agreement_report
    return projects.tasks.start(lambda: make(asked.workspace.project))
