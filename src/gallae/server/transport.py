"""HTTP for the server and the workbench alike: connections, bodies, headers and the page."""

import asyncio
import json
import logging
import re
import socket
import sys
import threading
import time
import traceback
from functools import partial
from importlib.resources import files
from typing import Any, Literal

import httptools
import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from gallae.report.shell import render_page, static
from gallae.runtime.messages import LANGUAGES, Message, localized

log = logging.getLogger("gallae.server")

# Beyond this, Uvicorn answers 503. With the limit on a body, it bounds the memory.
MOST_CONNECTIONS = 1000
HEADER_SECONDS = 10.0
HEADER_BYTES = 65_536
SHUTDOWN_SECONDS = 30
# Requests that a connection may send ahead of their answers.
MOST_PIPELINED = 100
_WINDOWS = sys.platform == "win32"
# The key of a request's scope which says that its whole body is here.
_ARRIVED = "gallae.arrived"
_ENCODER = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":")
)
NO_SNIFFING = b"x-content-type-options", b"nosniff"
SAFE_HEADERS = [
    (b"cache-control", b"no-store"),
    NO_SNIFFING,
    (b"referrer-policy", b"no-referrer"),
    (
        b"content-security-policy",
        b"default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    ),
]


def json_bytes(content: Any) -> bytes:
    # UTF-8 has no lone surrogates, and Python's escape for one is also JSON's.
    return _ENCODER.encode(content).encode(errors="backslashreplace")


class JsonAnswer(JSONResponse):
    def render(self, content: Any) -> bytes:
        return json_bytes(content)


class _JoinedWrites:
    """A transport that sends an answer's headers with the start of its body, in one packet."""

    __slots__ = ("_held", "_transport", "is_closing")

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self.is_closing = transport, transport.is_closing
        self._held: bytes | None = None

    def write(self, data: bytes) -> None:
        if self._held is None:
            self._held = data
        else:
            self._transport.write(self._held + data)
            self._held = b""

    def close(self) -> None:
        self.write(b"")
        self._transport.close()


class LimitedConnection(HttpToolsProtocol):
    """Uvicorn's connection, with limits on what comes before a body.

    Uvicorn would wait for ever for a request's headers, and hold any amount of them and any number
    of requests. It would also lose the body of a request that offers to upgrade to HTTP/2, as
    Java's client does by default.
    """

    _timer: asyncio.TimerHandle | None = None
    _header_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_headers()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._timer:
            self._timer.cancel()

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._header_bytes += len(data)
        try:
            while data and len(self.pipeline) <= MOST_PIPELINED:
                data = self._parse(data)
        except httptools.HttpParserError:
            self.send_400_response("The request is not valid HTTP.")
            return
        if self._header_bytes > HEADER_BYTES:
            self.send_400_response(f"The headers are past the limit of {HEADER_BYTES:,} bytes.")
        elif len(self.pipeline) > MOST_PIPELINED:
            self.transport.close()
        elif self.cycle is None or self.cycle.response_complete:
            self._await_headers()

    def _parse(self, data: bytes) -> bytes:
        """The parser stops at an offer to upgrade. Then this returns the request without it."""
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as stop:
            kept = [b"%b: %b\r\n" % each for each in self.headers if each[0] != b"upgrade"]
            if len(kept) == len(self.headers):
                raise httptools.HttpParserError from stop
            start = b"%b %b HTTP/1.1\r\n" % (self.parser.get_method(), self.url)
            return b"".join([start, *kept, b"\r\n", data[stop.args[0] :]])
        return b""

    def on_headers_complete(self) -> None:
        if not self.parser.should_upgrade():
            self._header_bytes = 0
            if self._timer:
                self._timer.cancel()
                self._timer = None
            super().on_headers_complete()
            # These two answers have headers that no body follows.
            if not (self.expect_100_continue or self.scope["method"] == "HEAD"):
                self.cycle.transport = _JoinedWrites(self.transport)  # type: ignore[assignment]

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            self.scope[_ARRIVED] = True  # type: ignore[literal-required]
            super().on_message_complete()

    def _await_headers(self) -> None:
        if self._timer is None:
            self._timer = self.loop.call_later(HEADER_SECONDS, self.transport.close)


class _ThreadAcceptingServer(uvicorn.Server):
    """Takes its connections in a thread, because neither of Windows' event loops does that safely.

    The proactor closes the port for good when a caller hangs up before it is accepted. The selector
    holds only 512 sockets, and stands still in ``accept`` if other processes share the port.
    """

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([])
        for listener in sockets or ():
            arguments = listener, asyncio.get_running_loop()
            threading.Thread(target=self._accept, args=arguments, daemon=True).start()

    def _accept(self, listener: socket.socket, loop: asyncio.AbstractEventLoop) -> None:
        protocol = partial(LimitedConnection, self.config, self.server_state, self.lifespan.state)
        while not self.should_exit:
            try:
                connection, _ = listener.accept()
            except OSError:
                time.sleep(0.01)
                continue
            opening = loop.connect_accepted_socket(protocol, connection, ssl=self.config.ssl)
            try:
                # Nobody waits for the result: a failed handshake concerns only that caller.
                asyncio.run_coroutine_threadsafe(opening, loop)
            except RuntimeError:  # the loop has ended
                opening.close()
                connection.close()


def make_server(
    app: ASGIApp,
    shutdown_seconds: int = SHUTDOWN_SECONDS,
    loop: Literal["asyncio", "auto"] = "asyncio",
    **options: Any,
) -> uvicorn.Server:
    """The ``auto`` loop is uvloop's where the ``serve`` extra has installed it."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        # A URL can hold a user's text.
        access_log=False,
        server_header=False,
        loop=loop,
        http=LimitedConnection,
        ws="none",
        limit_concurrency=MOST_CONNECTIONS,
        # Longer than load balancers wait, or they would reuse a connection as it closes.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=shutdown_seconds,
        **options,
    )
    return (_ThreadAcceptingServer if _WINDOWS else uvicorn.Server)(config)


async def read_body(request: Request, most: int, seconds: float) -> bytes:
    try:
        if _ARRIVED in request.scope:
            # Most bodies come with their headers, and a timer would cost more than reading them.
            body = (await request.receive()).get("body", b"")
        else:
            _check_size(int(request.headers.get("content-length", 0)), most)
            body = bytearray()
            async with asyncio.timeout(seconds):
                async for chunk in request.stream():
                    _check_size(len(body) + len(chunk), most)
                    body += chunk
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(
            408,
            f"The body didn't arrive within {seconds:g} seconds. Send it again.",
            {"Connection": "close"},
        ) from None
    _check_size(len(body), most)
    return bytes(body)


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise HTTPException(413, f"The body is past the limit of {most:,} bytes. Send less.")


def log_fault(error: BaseException, place: str) -> None:
    """An exception's message can quote a user's text, so only its type and place are logged."""
    said = Message("{fault} while answering {place}:", fault=type(error).__name__, place=place)
    log.error("%s\n%s", localized(said), "".join(traceback.format_tb(error.__traceback__)))


def accepted_language(request: Request) -> str:
    found = re.search(r"\b(en|ko)\b", request.headers.get("accept-language", ""))
    return found[1] if found else "en"


def add_page(
    app: FastAPI, package: str, lang: str | None = None, script: str = "page.js"
) -> frozenset[str]:
    """Serve the page that a ``script`` in ``package``'s ``static`` draws, and return its paths.

    Its language is the address's ``?lang=``, else ``lang``, else the browser's.
    """
    sources = {name: static(name) for name in ("look.css", "trend.css", "parts.js", "answer.js")}
    for file in files(package).joinpath("static").iterdir():
        if file.name.endswith((".css", ".js")):
            sources[file.name] = file.read_text("utf-8")
    source = "".join(sources.values())
    pages = {
        each: render_page("served.html", each, source=source, script=script) for each in LANGUAGES
    }

    async def front(request: Request) -> Response:
        wanted = request.query_params.get("lang"), lang, accepted_language(request)
        return HTMLResponse(next(pages[each] for each in wanted if each in pages))

    async def part(request: Request) -> Response:
        name = request.scope["path"][1:]
        kind = "text/css" if name.endswith(".css") else "text/javascript"
        return Response(sources[name], media_type=kind)

    app.get("/", include_in_schema=False)(front)
    for name in sources:
        app.get(f"/{name}", include_in_schema=False)(part)
    return frozenset(["/", *(f"/{name}" for name in sources)])
