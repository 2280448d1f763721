"""The running workbench's address, and how a second start finds it.

A second start imports no more than this, so that it answers a double click at once.
"""

import base64
import hashlib
import hmac
import json
import os
import secrets
import socket
import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import quote

import psutil

from gallae.files.atomic import atomic_write
from gallae.runtime.errors import GallaeError
from gallae.runtime.folders import user_folder
from gallae.runtime.messages import language
from gallae.server.access import choose_access, open_port

_HOST = "127.0.0.1"
_WINDOWS = os.name == "nt"
# A workbench that is still starting, or is reading a large file, takes a while to answer.
_PATIENCE_SECONDS = 120
_UNUSABLE = (OSError, ValueError, LookupError, TypeError, OverflowError, AttributeError)
#: The token stays in the browser's history, so opening a file on the disk takes this key too.
START_KEY = secrets.token_urlsafe(24)


def proof_of(token: str, port: int, challenge: str) -> str:
    """Shows that the program at a port knows the token, to one who is about to send it there."""
    signed = hmac.digest(token.encode(), f"{port} {challenge}".encode(), "sha256")
    return base64.b64encode(signed).decode()


def page_address(port: int, token: str) -> str:
    return f"http://{_HOST}:{port}/?token={quote(token, '')}"


def _address_file(folder: Path) -> Path:
    if not _WINDOWS:
        return folder / ".address.json"
    # On Windows, whoever may read a folder may read its files, and projects may be on a share.
    name = hashlib.sha256(os.fsencode(os.path.normcase(folder.resolve()))).hexdigest()[:16]
    return user_folder() / "addresses" / f"{name}.json"


def turn_to_start() -> ExitStack:
    """Wait until no other workbench is starting. The next one waits until the result is closed.

    Without this, two double clicks would each find none running. SQLite's lock works on every
    system, and ends with its process.
    """
    turn, file = ExitStack(), user_folder() / "addresses" / "starting"
    with suppress(OSError, sqlite3.Error):
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        lock = turn.enter_context(closing(sqlite3.connect(file, _PATIENCE_SECONDS)))
        lock.execute("BEGIN EXCLUSIVE")
    return turn


def open_address(folder: Path, port: int | None) -> tuple[socket.socket, str]:
    """The last start's port and token if that port is free, so that a page left open carries on."""
    given, file = choose_access(_HOST, no_auth=False).token, _address_file(folder)
    listener = None
    with suppress(*_UNUSABLE, GallaeError):
        last = json.loads(file.read_bytes())
        if (token := last["token"].strip()) and port in (None, last["port"]):
            listener = open_port((_HOST, last["port"]))
    if listener is None:
        listener, token = open_port((_HOST, port or 0)), secrets.token_urlsafe(24)
    now = {"port": listener.getsockname()[1], "token": token, "pid": os.getpid(), "key": START_KEY}
    # Without the file, a restart only has another address.
    with suppress(OSError, GallaeError):
        # On Windows, 0o700 is the one mode with which Python keeps other users out.
        file.parent.mkdir(0o700 if _WINDOWS else 0o777, parents=True, exist_ok=True)
        with atomic_write(file) as temporary:
            temporary.chmod(0o600)
            temporary.write_text(json.dumps(now), "ascii")
    return listener, given or token


def hand_over(folder: Path, data: Sequence[Path]) -> str | None:
    """Give ``data`` to the workbench that is running on ``folder``, if there is one.

    Returns the address of the page that shows it.
    """
    with suppress(*_UNUSABLE, HTTPException):
        last, challenge = json.loads(_address_file(folder).read_bytes()), secrets.token_hex(16)
        port, token = last["port"], choose_access(_HOST, no_auth=False).token or last["token"]
        # Windows takes seconds to find that nothing listens at a port.
        if not psutil.pid_exists(last["pid"]):
            return None
        with closing(HTTPConnection(_HOST, port, timeout=_PATIENCE_SECONDS)) as connection:
            connection.request("GET", f"/proof?challenge={challenge}")
            if json.load(connection.getresponse())["proof"] == proof_of(token, port, challenge):
                screen = _send(connection, token, last["key"], data) if data else "new"
                return f"{page_address(port, token)}#/{screen}"
    return None


def _send(connection: HTTPConnection, token: str, key: str, data: Sequence[Path]) -> Any:
    headers = {
        "Authorization": f"Bearer {token}",
        "Accept-Language": language(),
        "Content-Type": "application/json",
    }
    body = json.dumps({"paths": [str(path.absolute()) for path in data], "key": key})
    connection.request("POST", "/api/start", body, headers)
    answer = json.load(response := connection.getresponse())
    if response.status != 200:
        raise GallaeError(answer["detail"])
    return answer
