"""What every request passes through: the access rules, the count, and a last resort for faults."""

import json
import time
import traceback
from typing import Any

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gallae.server.access import TOKEN_VARIABLE, Access
from gallae.server.metrics import Metrics
from gallae.server.watching import log

# Every other path needs the token, so a new route is closed until it is listed here.
OPEN = frozenset({"/", "/page.css", "/page.js", "/health", "/openapi.json"})
_COUNTED = OPEN | {"/predict", "/explain", "/model", "/metrics"}
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (
        b"content-security-policy",
        b"default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    ),
]


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        text = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        # UTF-8 has no lone surrogates, and Python's escape for one is also JSON's.
        return text.encode(errors="backslashreplace")


class Gate:
    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics) -> None:
        self._app, self._access, self._metrics = app, access, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, status = time.perf_counter(), 0
        route = scope["path"] if scope["path"] in _COUNTED else "other"

        async def reply(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_HEADERS]
                self._metrics.requests.labels(route, status).inc()
                self._metrics.seconds.labels(route).observe(time.perf_counter() - began)
            await send(message)

        try:
            await (self._refusal(scope) or self._app)(scope, receive, reply)
        except Exception as error:
            # An exception's message can quote the request, so only its type and place are logged.
            frames = "".join(traceback.format_tb(error.__traceback__))
            log.error("%s while answering %s:\n%s", type(error).__name__, route, frames)
            if not status:
                detail = "The server failed on this request. Its log says where."
                await Json({"detail": detail}, 500)(scope, receive, reply)

    def _refusal(self, scope: Scope) -> Json | None:
        headers = Headers(scope=scope)
        if not self._access.accepts_host(headers.get("host", "localhost")):
            detail = (
                "Without a token, this server answers only to localhost and loopback addresses. "
                f"Use one in the URL, or start the server with {TOKEN_VARIABLE} set."
            )
            return Json({"detail": detail}, 403)
        if scope["path"] in OPEN or self._access.accepts_authorization(
            headers.get("authorization", "")
        ):
            return None
        detail = "The token is missing or wrong. Send the header Authorization: Bearer TOKEN."
        return Json({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
