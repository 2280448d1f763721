"""The workbench's routes, and the process that serves them. Only its own page calls them."""

import asyncio
import gc
import secrets
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Body, Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field

from gallae.app import errands
from gallae.app.editing import Change, changing, undo
from gallae.app.guard import WorkbenchGuard
from gallae.app.learning import GOALS
from gallae.app.sheets import ColumnRoles, remove_file
from gallae.app.shelf import UPLOAD_BYTES, ProjectShelf, check_upload
from gallae.app.workspace import RowFilter, Workspace
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, localized
from gallae.server.access import choose_access, open_port
from gallae.server.transport import JsonAnswer, add_page, make_server, read_body

_UPLOAD_SECONDS = 120
_TASK_WAIT_SECONDS = 0.2

router = APIRouter(prefix="/api")


async def _shelf(request: Request) -> ProjectShelf:
    return request.app.state.shelf


Shelf = Annotated[ProjectShelf, Depends(_shelf)]
Id = Annotated[int, Field(ge=0, lt=2**53)]


def _workspace(shelf: Shelf, project: str) -> Workspace:
    return shelf.workspace(project)


Open = Annotated[Workspace, Depends(_workspace)]


def _said(content: Any) -> Response:
    def worded(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: worded(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(worded, value))
        return localized(value) if isinstance(value, Message) else value

    return JsonAnswer(worded(content))


def _changed(workspace: Workspace, make: Callable[[Change], Any], card: bool = False) -> Response:
    """The answer is sent only after the change is on the disk."""
    with changing(workspace.project) as change:
        more = make(change) or {}
    workspace.changed(at_once=change.about.get("count", 1) > 1)
    return _said(more | {"state": workspace.state(), "card": workspace.card() if card else None})


@router.get("/limits")
async def limits() -> Response:
    return _said({"limit": UPLOAD_BYTES})


@router.get("/projects")
def projects(shelf: Shelf) -> Response:
    return _said({"projects": shelf.listing(), "start": shelf.start, "folder": str(shelf.folder)})


@router.post("/drafts")
async def upload(request: Request, shelf: Shelf, name: str, project: str | None = None) -> Response:
    """The body is the file."""
    try:
        check_upload(int(request.headers.get("content-length", 0)))
    except GallaeValueError as error:
        raise HTTPException(413, localized(error)) from None
    content = await read_body(request, UPLOAD_BYTES, _UPLOAD_SECONDS)
    return _said(shelf.tasks.start(lambda: {"draft": shelf.add_draft(name, content, project)}))


@router.post("/example")
def example(shelf: Shelf) -> Response:
    return _said({"draft": shelf.add_example()})


@router.post("/drafts/{draft}/preview")
def preview(shelf: Shelf, draft: str, roles: ColumnRoles) -> Response:
    return _said(shelf.tasks.start(lambda: shelf.draft(draft).preview(roles)))


@router.post("/drafts/{draft}/accept")
def accept(shelf: Shelf, draft: str, roles: ColumnRoles) -> Response:
    return _said(shelf.tasks.start(lambda: shelf.accept(draft, roles)))


@router.get("/tasks/{name}")
async def task(shelf: Shelf, name: str) -> Response:
    """Waits a moment for the end, so that the page can ask again at once."""
    work = shelf.tasks[name]
    finished = await asyncio.to_thread(work.finished.wait, _TASK_WAIT_SECONDS)
    shown = ("step", "done", "cancelled", "problem", "warnings")
    result = work.result
    if isinstance(result, errands.Download):
        result = {"name": result.name}
    return _said({x: getattr(work, x) for x in shown} | {"finished": finished, "result": result})


@router.delete("/tasks/{name}")
async def cancel(shelf: Shelf, name: str) -> Response:
    shelf.tasks[name].cancelled = True
    return _said({"cancelled": True})


@router.get("/tasks/{name}/file")
async def download(shelf: Shelf, name: str) -> Response:
    if not isinstance(made := shelf.tasks[name].result, errands.Download):
        raise HTTPException(404)
    disposition = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(made.name, '')}"}
    return Response(made.content, headers=disposition, media_type="application/octet-stream")


@router.get("/projects/{project}/state")
def state(workspace: Open) -> Response:
    return _said({"state": workspace.state()})


@router.get("/projects/{project}/card")
def card(workspace: Open, row: int | None = None) -> Response:
    return _said({"card": workspace.card(row)})


class GivenLabels(BaseModel):
    """A class of None takes the labels away. ``next`` asks for the next text with the answer."""

    rows: list[Id] = Field(min_length=1)
    number: Id | None = Field(alias="class")
    source: Literal["person", "confirmed"] = "person"
    next: bool = False


@router.post("/projects/{project}/labels")
def label(workspace: Open, given: GivenLabels) -> Response:
    return _changed(
        workspace, lambda x: x.label(given.rows, given.number, given.source), given.next
    )


@router.post("/projects/{project}/labels/found")
def label_found(
    workspace: Open,
    filter: RowFilter,
    count: Annotated[int, Body(gt=0)],
    number: Annotated[Id | None, Body(alias="class")] = None,
) -> Response:
    if len(rows := workspace.found(filter)) != count:
        raise GallaeValueError(
            Message("The search now finds other rows, so none was labelled. Look at them again.")
        )
    return _changed(workspace, lambda change: change.label(rows, number))


@router.post("/projects/{project}/skip")
def skip(workspace: Open, row: Annotated[Id, Body(embed=True)]) -> Response:
    return _changed(workspace, lambda change: change.skip(row), card=True)


@router.post("/projects/{project}/unskip")
def unskip(workspace: Open) -> Response:
    return _changed(workspace, Change.unskip)


@router.post("/projects/{project}/undo")
def take_back(workspace: Open, change: Annotated[Id, Body(embed=True)]) -> Response:
    undo(workspace.project, change)
    workspace.changed()
    return state(workspace)


class GivenClass(BaseModel):
    name: str = Field(max_length=2000)
    description: str = Field("", max_length=2000)
    rows: list[Id] = []


@router.post("/projects/{project}/classes/add")
def add_classes(
    workspace: Open, classes: Annotated[list[GivenClass], Body(embed=True)]
) -> Response:
    def add(change: Change) -> dict[str, Any]:
        added = []
        for each in classes:
            added.append(change.add(each.name, each.description))
            if each.rows:
                change.label(each.rows, added[-1])
        name = change.tree.label(added[0]) if added else None
        change.about = {"kind": "add", "name": name, "count": len(set(added))}
        return {"added": added}

    return _changed(workspace, add)


Target = Annotated[Id | None, Body(embed=True)]


@router.post("/projects/{project}/classes/{number}/rename")
def rename(workspace: Open, number: int, new: GivenClass) -> Response:
    return _changed(workspace, lambda change: change.rename(number, new.name, new.description))


@router.post("/projects/{project}/classes/{number}/nest")
def nest(workspace: Open, number: int, target: Target = None) -> Response:
    return _changed(workspace, lambda change: change.nest(number, target))


@router.post("/projects/{project}/classes/{number}/merge")
def merge(workspace: Open, number: int, target: Annotated[Id, Body(embed=True)]) -> Response:
    return _changed(workspace, lambda change: change.merge(number, target))


@router.post("/projects/{project}/classes/{number}/delete")
def delete(workspace: Open, number: int) -> Response:
    return _changed(workspace, lambda change: change.delete(number))


class RowPage(RowFilter):
    offset: int = Field(0, ge=0)
    limit: int = Field(50, ge=1, le=500)


@router.post("/projects/{project}/rows")
def rows(workspace: Open, page: RowPage) -> Response:
    return _said(workspace.listing(page, page.offset, page.limit))


@router.get("/projects/{project}/findings")
def findings(workspace: Open) -> Response:
    return _said(workspace.findings())


@router.post("/projects/{project}/try")
def try_text(workspace: Open, text: Annotated[str, Body(embed=True)]) -> Response:
    return _said(workspace.answer(text))


class GivenSettings(BaseModel):
    """Only those that are named change. ``pinned`` is an earlier model, or None for the latest."""

    goal: float = Field(0.9, ge=GOALS[0], le=GOALS[-1])
    pinned: Id | None = None
    paused: bool = False


@router.post("/projects/{project}/settings")
def settings(workspace: Open, given: GivenSettings) -> Response:
    project, named = workspace.project, given.model_fields_set
    if "goal" in named:
        project.set("goal", min(GOALS, key=lambda goal: abs(goal - given.goal)))
    if "pinned" in named:
        with project.transaction():
            if given.pinned is not None:
                project.check_kept(given.pinned)
            project.set("pinned", given.pinned)
        workspace.training.follower.wake(at_once=True)
    if "paused" in named:
        workspace.training.pause(given.paused)
    return state(workspace)


@router.post("/projects/{project}/files/{file}/draft")
def redraft(shelf: Shelf, workspace: Open, project: str, file: int) -> Response:
    known = workspace.project.file(file)
    return _said({"draft": shelf.add_draft(known["name"], known["content"], project, file)})


@router.post("/projects/{project}/files/{file}/remove")
def remove(workspace: Open, file: Id) -> Response:
    remove_file(workspace.project, file)
    workspace.changed(at_once=True)
    return state(workspace)


@router.post("/projects/{project}/groups")
def find_groups(shelf: Shelf, workspace: Open, groups: Target = None) -> Response:
    return _said(shelf.tasks.start(lambda: errands.find_groups(workspace, groups)))


@router.post("/projects/{project}/exports/{kind}")
def export(
    shelf: Shelf, workspace: Open, kind: errands.Export, wanted: errands.ExportChoices
) -> Response:
    return _said(shelf.tasks.start(lambda: errands.export(workspace, kind, wanted)))


@router.get("/projects/{project}/commands")
def commands(workspace: Open) -> Response:
    return _said({"commands": errands.commands(workspace)})


async def _misshapen(*_: Any) -> Response:
    said = Message("That is too long, or is not a value that can be used here.")
    return JsonAnswer({"detail": localized(said)}, 422)


def make_app(shelf: ProjectShelf, token: str, lang: str | None = None) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.shelf = shelf
    app.include_router(router)
    app.exception_handler(RequestValidationError)(_misshapen)
    public = add_page(app, "gallae.app", lang) - {"/"}
    app.add_middleware(WorkbenchGuard, token=token, public=public)
    return app


def run_workbench(
    folder: Path, data: Path | None, port: int, lang: str | None, opened: Callable[[str], None]
) -> None:
    """Serve on loopback until stopped. ``opened`` gets the address, with its token."""
    token = choose_access("127.0.0.1", no_auth=False).token or secrets.token_urlsafe(24)
    # A request needs the interpreter's lock many times, and waits this long for it each time that
    # a training thread has it. The usual 5 ms would add up to a visible delay.
    sys.setswitchinterval(0.0005)
    with open_port(("127.0.0.1", port)) as listener, closing(ProjectShelf(folder)) as shelf:
        if data is not None:
            shelf.begin_with(data)
        server = make_server(make_app(shelf, token, lang), shutdown_seconds=2)
        opened(f"http://127.0.0.1:{listener.getsockname()[1]}/?token={quote(token, '')}")
        gc.freeze()  # likewise, no collection has to walk the libraries' objects
        server.run([listener])
