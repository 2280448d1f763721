"""A worker's routes, and the gate that hands each request to one of them."""

import asyncio
import gc
import socket
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from gallae.server import schema
from gallae.server.access import TOKEN_VARIABLE, Access, ServerSettings
from gallae.server.answering import Answerer
from gallae.server.metrics import WorkerCounts
from gallae.server.transport import (
    NO_SNIFFING,
    SAFE_HEADERS,
    JsonAnswer,
    add_page,
    log_fault,
    make_server,
    read_body,
)

# While a large request runs Python on another thread, the loop waits this long for each turn.
_SWITCH_SECONDS = 0.0005


class _EncodedAnswer(Response):
    """JSON that is ready to send, so that nothing is left to work out about its headers."""

    status_code, background = 200, None

    def __init__(self, body: bytes) -> None:
        self.body = body
        self.raw_headers = [
            (b"content-length", b"%d" % len(body)),
            (b"content-type", b"application/json"),
        ]


def make_worker_server(
    answerer: Answerer, scrape: Callable[[], bytes], settings: ServerSettings
) -> uvicorn.Server:
    access, limits = settings.access, settings.limits
    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(title="gallae", version=version("gallae"), docs_url=None, redoc_url=None)
    page = add_page(app, "gallae.server")
    # This only tells the schema about the token. The gate checks it.
    closed = [Depends(HTTPBearer(auto_error=False))] if access.token else []
    posted: dict[str, Any] = {
        "dependencies": closed,
        "responses": schema.REFUSALS,
        "openapi_extra": schema.request_body(limits),
    }

    async def answer(request: Request, explain: bool) -> Response:
        body = await read_body(request, limits.body_bytes, limits.body_seconds)
        asked = schema.read_request(body, explain, limits, answerer.current.label_count)
        others_arrived = len(server.server_state.tasks) > 1
        return _EncodedAnswer(await answerer.answer(asked, others_arrived))

    @app.post("/predict", response_model=schema.Predictions, **posted)
    async def predict(request: Request) -> Response:
        """Label each text."""
        return await answer(request, explain=False)

    @app.post("/explain", response_model=schema.ExplainedPredictions, **posted)
    async def explain(request: Request) -> Response:
        """Label each text, and share the label's score out among its words."""
        return await answer(request, explain=True)

    @app.get("/health", response_model=schema.Health)
    async def health(_: Request) -> Response:
        """Answers once the model is warm."""
        return JsonAnswer({"status": "ok", "model": answerer.current.fingerprint})

    @app.get("/model", dependencies=closed)
    async def model(_: Request) -> Response:
        """The model's fingerprint, labels, settings and scores, and the server's limits."""
        served = answerer.current
        about = await asyncio.to_thread(served.model.info)
        return JsonAnswer({"model": served.fingerprint, "limits": limits._asdict()} | about)

    @app.get("/metrics", response_class=PlainTextResponse, dependencies=closed)
    async def prometheus(_: Request) -> Response:
        """Counts and timings in Prometheus's text format."""
        return Response(await asyncio.to_thread(scrape), media_type="text/plain; version=0.0.4")

    gate = ServerGate(app, access, answerer.counts, page | {"/health", "/openapi.json"})
    server = make_server(gate, loop="auto", lifespan="off", proxy_headers=False)
    return server


def run_worker_server(server: uvicorn.Server, listener: socket.socket) -> None:
    # A full collection would walk all of Numba's objects, and hold up every open request.
    gc.freeze()
    sys.setswitchinterval(_SWITCH_SECONDS)
    server.run([listener])


class ServerGate:
    """What every request passes through: the access rules, its route, a last resort and the count.

    FastAPI only describes the routes. Its own dispatch takes longer than the model does, so the
    gate calls them itself: each is a coroutine from a ``Request`` to a ``Response``, at a fixed
    path. Every path but the ``public`` ones needs the token, so a new route starts closed.
    """

    def __init__(
        self, app: FastAPI, access: Access, counts: WorkerCounts, public: frozenset[str]
    ) -> None:
        self._access, self._counts, self._public = access, counts, public
        self._routes = {each.path: each for each in app.routes if isinstance(each, Route)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()
        name = scope["path"] if scope["path"] in self._routes else "other"
        try:
            response = await self._route(scope).endpoint(Request(scope, receive))
        except HTTPException as refusal:
            response = JsonAnswer({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        except asyncio.CancelledError:
            # Only a server that has stopped waiting cancels a request, and that is no fault.
            response = JsonAnswer({"detail": "The server is stopping. Send it again."}, 503)
        except Exception as error:
            log_fault(error, name)
            detail = "The server failed on this request. Its log says where."
            response = JsonAnswer({"detail": detail}, 500)
        # The answer to a POST is JSON that no cache keeps, so the headers for a page are spared.
        response.raw_headers += [NO_SNIFFING] if scope["method"] == "POST" else SAFE_HEADERS
        self._counts.count_request(name, response.status_code, time.perf_counter() - began)
        await response(scope, receive, send)

    def _route(self, scope: Scope) -> Route:
        headers = dict(scope["headers"])
        if not self._access.accepts_host(headers.get(b"host", b"localhost").decode("latin-1")):
            raise HTTPException(
                403,
                "Without a token, this server answers only to localhost and loopback addresses. "
                f"Use one in the URL, or start the server with {TOKEN_VARIABLE} set.",
            )
        if scope["path"] not in self._public and not self._access.accepts_authorization(
            headers.get(b"authorization", b"").decode("latin-1")
        ):
            detail = "The token is missing or wrong. Send the header Authorization: Bearer TOKEN."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        if (route := self._routes.get(scope["path"])) is None:
            raise HTTPException(404)
        if scope["method"] not in (methods := route.methods or ()):
            raise HTTPException(405, headers={"Allow": ", ".join(methods)})
        return route
