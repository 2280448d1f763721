"""The workbench's process: its application, and the server that runs it."""

import gc
import sys
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError

from gallae.app import instance, llm_routes, project_routes, routes, trend_routes
from gallae.app.guard import WorkbenchGuard, misshapen
from gallae.app.projects import ProjectFolder
from gallae.app.responses import Proof
from gallae.app.scratch import own_temporary_folder
from gallae.app.team import owner_routes
from gallae.app.team.coder_server import serving_coders
from gallae.app.team.sharing import Sharing
from gallae.server.transport import add_page, make_server


def make_app(projects: ProjectFolder, token: str, lang: str | None = None) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.projects = projects
    app.include_router(routes.router)
    app.include_router(project_routes.router)
    app.include_router(trend_routes.router)
    app.include_router(llm_routes.router)
    app.include_router(owner_routes.router)
    app.add_exception_handler(RequestValidationError, misshapen)

    @app.get("/proof", include_in_schema=False)
    async def proof(request: Request, challenge: str) -> Proof:
        """Shows a page that lost gallae that it is back, before the page sends its token again."""
        return Proof(proof=instance.proof_of(token, request.scope["server"][1], challenge))

    public = add_page(app, "gallae.app", lang) - {"/"} | {"/proof"}
    app.add_middleware(WorkbenchGuard, token=token, public=public)
    return app


def run_workbench(
    folder: Path,
    data: Sequence[Path],
    port: int | None,
    lang: str | None,
    opened: Callable[[str], None],
    sharing: Sharing | None = None,
) -> None:
    """Serve on loopback until stopped. ``opened`` gets the address, with its token."""
    # A request needs the interpreter's lock many times, and waits this long for it each time that
    # a training thread has it. The usual 5 ms would add up to a visible delay.
    sys.setswitchinterval(0.0005)
    listener, token = instance.open_address(folder, port)
    with listener, own_temporary_folder(), closing(ProjectFolder(folder)) as projects:
        projects.begin_with(data)
        app = make_app(projects, token, lang)
        server = app.state.server = make_server(app, shutdown_seconds=2)
        with serving_coders(projects, sharing, lang) if sharing else nullcontext():
            opened(instance.page_address(listener.getsockname()[1], token))
            gc.freeze()  # likewise, no collection has to walk the libraries' objects
            server.run([listener])
