"""The server that ``--share`` adds. It has the coders' page and routes, and none of the owner's.

The owner's routes stay on loopback, so no route that is added there can be reached with a link.
"""

import hmac
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, NamedTuple

from fastapi import APIRouter, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.types import ASGIApp

from gallae.app.guard import PageGuard, misshapen
from gallae.app.project_routes import Id, PickedTheme
from gallae.app.projects import ProjectFolder
from gallae.app.responses import UserText
from gallae.app.team import responses as to
from gallae.app.team.coding import ticket_for
from gallae.app.team.links import CoderLink, LinkStore
from gallae.app.team.sharing import Sharing, accepts
from gallae.app.workspace import Workspace
from gallae.files.project.records import ProjectContents
from gallae.files.project.store import Project
from gallae.runtime.messages import Message, localized
from gallae.runtime.reporter import note, warn
from gallae.server.transport import JsonAnswer, add_page, make_server

#: Each link may make so many requests a second, and so many at once after a pause.
REQUESTS_A_SECOND, BURST = 20, 100
BODY_BYTES = 20_000
_PAGE_OF_WORK = 50

_NO_ENTRY = Message("This link doesn't open a project any more. Ask its owner for a new one.")

router = APIRouter(prefix="/api")


class CoderGuard(PageGuard):
    """Every path but those of the ``public`` page needs a link's secret, as a bearer token."""

    def __init__(self, app: ASGIApp, links: LinkStore, origin: str, public: frozenset[str]) -> None:
        super().__init__(app)
        self._links, self._origin, self._public = links, origin, public
        self._allowances: dict[CoderLink, tuple[float, float]] = {}

    def refusal(self, request: Request) -> Response | None:
        headers = request.headers
        if not accepts(self._origin, headers.get("host", ""), headers.get("origin")):
            said = Message("gallae doesn't answer under this name. Its owner can give it --host.")
            return _refuse(403, said)
        if request.scope["path"] in self._public:
            return None
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or (link := self._links.find(secret)) is None:
            return _refuse(401, _NO_ENTRY)
        if not self._allows(link):
            said = Message("A link may make {most} requests a second.", most=REQUESTS_A_SECOND)
            return JsonAnswer({"detail": localized(said)}, 429, {"Retry-After": "1"})
        if int(headers.get("content-length", 0)) > BODY_BYTES or "transfer-encoding" in headers:
            return _refuse(
                413, Message("A request may have up to {most:,} bytes.", most=BODY_BYTES)
            )
        request.scope["coder"] = link
        return None

    def _allows(self, link: CoderLink) -> bool:
        now = time.monotonic()
        left, then = self._allowances.get(link, (BURST, now))
        left = min(left + (now - then) * REQUESTS_A_SECOND, BURST)
        self._allowances[link] = left - (left >= 1), now
        return left >= 1


def _refuse(status: int, said: str) -> Response:
    return JsonAnswer({"detail": localized(said)}, status)


class DealtRow(BaseModel):
    row: Id
    ticket: str = Field(pattern="^[0-9a-f]{32}$")


class CoderVisit(NamedTuple):
    """The link alone says who is asking, and about which project."""

    coder: CoderLink
    workspace: Workspace

    @classmethod
    def of(cls, request: Request, dealt: DealtRow | None = None) -> "CoderVisit":
        coder, projects = request.scope["coder"], request.app.state.projects
        workspace = projects.has(coder.project) and projects.workspace(coder.project)
        if not (workspace and _is_invited(coder, workspace.project)):
            raise HTTPException(401, localized(_NO_ENTRY))
        if dealt and not hmac.compare_digest(dealt.ticket, ticket_for(coder, dealt.row)):
            raise HTTPException(403, localized(Message("That row was not dealt to you.")))
        return cls(coder, workspace)

    def answer(self, card: to.CoderRow | None = None) -> to.CoderUpdate:
        return to.CoderUpdate(state=self.workspace.coding.state(self.coder), card=card)


def _is_invited(coder: CoderLink, project: Project) -> bool:
    def lists(contents: ProjectContents) -> bool:
        return contents.setting("people", {}).get(coder.name) == coder.person

    return lists(project.last_seen) or lists(project.contents)


@router.get("/state")
def state(request: Request) -> to.CoderUpdate:
    return CoderVisit.of(request).answer()


@router.post("/next")
def next_row(request: Request) -> to.CoderUpdate:
    coder, workspace = visit = CoderVisit.of(request)
    return visit.answer(workspace.coding.next_card(coder))


@router.post("/row")
def own_row(request: Request, dealt: DealtRow) -> to.CoderUpdate:
    coder, workspace = visit = CoderVisit.of(request, dealt)
    return visit.answer(workspace.coding.card(coder, dealt.row))


class CoderLabel(DealtRow):
    """With no ``classes`` and no ``skip``, the label is taken back. ``stay`` deals no other."""

    classes: list[PickedTheme] | None = Field(None, max_length=200)
    skip: bool = False
    stay: bool = False


@router.post("/label")
def label(request: Request, given: CoderLabel) -> to.CoderUpdate:
    """The answer is sent only after the label is on the disk. Sending it twice does no harm."""
    coder, workspace = visit = CoderVisit.of(request, given)
    coding = workspace.coding
    picks = None if given.classes is None else [(x.label, x.tone) for x in given.classes]
    coding.label(coder, given.row, picks, given.skip)
    workspace.wake()
    return visit.answer(coding.card(coder, given.row) if given.stay else coding.next_card(coder))


class CoderFlag(DealtRow):
    note: UserText = Field(max_length=1000)


@router.post("/flag")
def flag(request: Request, given: CoderFlag) -> to.CoderUpdate:
    coder, workspace = visit = CoderVisit.of(request, given)
    workspace.coding.flag(coder, given.row, given.note.strip())
    return visit.answer(workspace.coding.card(coder, given.row))


@router.get("/work")
def work(request: Request, offset: Annotated[int, Query(ge=0, lt=2**31)] = 0) -> list[to.CoderRow]:
    coder, workspace = CoderVisit.of(request)
    return workspace.coding.work(coder, offset, _PAGE_OF_WORK)


@router.get("/examples")
def examples(request: Request) -> dict[int, list[UserText]]:
    coder, workspace = CoderVisit.of(request)
    return workspace.coding.examples(coder)


def make_coder_app(projects: ProjectFolder, origin: str, lang: str | None = None) -> FastAPI:
    """``origin`` is where the links lead, which the owner's screen needs to know too."""
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.projects, projects.shared_at = projects, origin
    app.include_router(router)
    app.add_exception_handler(RequestValidationError, misshapen)
    public = add_page(app, "gallae.app", lang, script="coder.js")
    app.add_middleware(CoderGuard, links=projects.links, origin=origin, public=public)
    return app


@contextmanager
def serving_coders(projects: ProjectFolder, sharing: Sharing, lang: str | None) -> Iterator[None]:
    with sharing.listen() as listener:
        app = make_coder_app(projects, sharing.origin(listener.getsockname()[1]), lang)
        server = make_server(app, shutdown_seconds=2, **sharing.tls)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        note(
            Message(
                "Coders reach gallae at {origin}. Invite them from a project's Team screen.",
                origin=projects.shared_at,
            )
        )
        if sharing.insecure:
            warn(
                Message(
                    "With --insecure, anyone on the network can read the texts and take a link."
                )
            )
        if sharing.behind_proxy:
            said = {"host": sharing.interface, "port": listener.getsockname()[1]}
            note(
                Message(
                    "Point the proxy at {host}, port {port}, and give its own name as --host.",
                    **said,
                )
            )
        try:
            yield
        finally:
            server.should_exit = True
            thread.join(5)
