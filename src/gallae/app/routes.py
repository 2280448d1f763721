"""The routes for starting and quitting, for projects as wholes, for uploads and for tasks."""

import asyncio
import hmac
import json
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Body, Depends, Header, HTTPException, Request, Response

from gallae.app import responses as to
from gallae.app.drafts import DraftChoices
from gallae.app.exports import Download
from gallae.app.guard import BODY_BYTES
from gallae.app.instance import START_KEY
from gallae.app.projects import UPLOAD_BYTES, ProjectFolder, check_upload
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import localized
from gallae.server.transport import read_body
from gallae.sheets.dates import zone_named

_UPLOAD_SECONDS = 120
_TASK_WAIT_SECONDS = 0.2

router = APIRouter(prefix="/api")


async def _projects(request: Request) -> ProjectFolder:
    return request.app.state.projects


Projects = Annotated[ProjectFolder, Depends(_projects)]
#: Tells one page from another, so that each has its own row and undoes its own changes.
Tab = Annotated[str, Header(alias="X-Tab", min_length=1, max_length=64)]


@router.get("/home")
def home(projects: Projects) -> to.Home:
    return projects.home()


@router.post("/start")
def start(
    projects: Projects, paths: Annotated[list[str], Body()], key: Annotated[str, Body()]
) -> str:
    """Open the files of a second start, and return the screen that shows them."""
    if not hmac.compare_digest(key.encode(), START_KEY.encode()):
        raise HTTPException(403)
    projects.begin_with(list(map(Path, paths)))
    return projects.start or "new"


@router.post("/quit")
async def quit_workbench(request: Request) -> bool:
    request.app.state.server.should_exit = True
    return True


@router.post("/projects/{project}/rename")
def rename(
    projects: Projects, project: str, name: Annotated[str, Body(embed=True, max_length=60)]
) -> to.Home:
    projects.rename(project, name.strip())
    return projects.home()


@router.post("/projects/{project}/copy")
def copy(projects: Projects, project: str) -> to.Home:
    projects.copy(project)
    return projects.home()


@router.post("/projects/{project}/delete")
def delete(projects: Projects, project: str) -> to.Home:
    projects.delete(project)
    return projects.home()


@router.post("/drafts")
async def upload(
    request: Request, projects: Projects, project: str | None = None, zone: str | None = None
) -> to.TaskStarted:
    """The body is a line of JSON with each file's path and size, and then the files' bytes."""
    try:
        check_upload(int(request.headers.get("content-length", 0)) - BODY_BYTES)
    except GallaeValueError as error:
        raise HTTPException(413, localized(error)) from None
    body = await read_body(request, UPLOAD_BYTES + BODY_BYTES, _UPLOAD_SECONDS)
    listing, _, rest = body.partition(b"\n")
    try:
        paths, sizes = zip(*json.loads(listing), strict=True)
        parts = [rest[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]
    except (ValueError, TypeError):
        raise HTTPException(422) from None
    try:
        zone_named(zone)
    except GallaeValueError:
        zone = None
    named = list(zip(map(str, paths), parts, strict=True))
    return projects.tasks.start(lambda: projects.upload(named, project, zone))


@router.post("/example")
def example(projects: Projects) -> to.Uploaded:
    return projects.example()


@router.post("/drafts/{draft}/preview")
def preview(projects: Projects, draft: str, choices: DraftChoices) -> to.TaskStarted:
    return projects.tasks.start(lambda: projects.preview(draft, choices))


@router.post("/drafts/{draft}/accept")
def accept(projects: Projects, tab: Tab, draft: str) -> to.TaskStarted:
    return projects.tasks.start(lambda: projects.accept(draft, tab))


@router.get("/tasks/{name}")
async def task(projects: Projects, name: str) -> to.TaskView:
    """Waits a moment for the end, so that the page can ask again at once."""
    work = projects.tasks[name]
    finished = await asyncio.to_thread(work.finished.wait, _TASK_WAIT_SECONDS)
    result = work.result
    return to.TaskView(
        finished=finished,
        cancelled=work.cancelled,
        doing=work.spending,
        done=work.done,
        problem=work.problem,
        warnings=work.warnings,
        result=to.DownloadName(name=result.name) if isinstance(result, Download) else result,
    )


@router.delete("/tasks/{name}")
async def cancel(projects: Projects, name: str) -> to.TaskView:
    projects.tasks[name].cancelled = True
    return await task(projects, name)


@router.get("/tasks/{name}/file")
async def download(projects: Projects, name: str) -> Response:
    if not isinstance(made := projects.tasks[name].result, Download):
        raise HTTPException(404)
    disposition = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(made.name, '')}"}
    return Response(made.content, headers=disposition, media_type="application/octet-stream")
