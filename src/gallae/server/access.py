"""Who may ask: the address that the server listens on, its token, its names and its limits."""

import hashlib
import hmac
import ipaddress
import os
import re
import socket
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from gallae.runtime.errors import GallaeError, GallaeValueError
from gallae.runtime.messages import Message

TOKEN_VARIABLE = "GALLAE_TOKEN"
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:]+))(?::\d*)?")


class RequestLimits(NamedTuple):
    """``text_characters`` also bounds all the texts of one request to explain, together."""

    body_bytes: int = 4_000_000
    batch_texts: int = 1000
    text_characters: int = 100_000
    body_seconds: float = 30


@dataclass(frozen=True)
class Access:
    token: str | None = field(default=None, repr=False)
    loopback: bool = True

    def accepts_host(self, header: str) -> bool:
        """A web page can point its own name at this machine, and only Host gives that away."""
        if self.token or not self.loopback:
            return True
        return _names_loopback(header)

    def accepts_authorization(self, header: str) -> bool:
        if not self.token:
            return True
        scheme, _, given = header.partition(" ")
        # Digests are of one length, so the time taken doesn't tell the token's.
        digests = [hashlib.sha256(each.encode()).digest() for each in (given.strip(), self.token)]
        return hmac.compare_digest(*digests) and scheme.lower() == "bearer"


class ServerSettings(NamedTuple):
    """``threads`` is for each worker."""

    access: Access = Access()
    limits: RequestLimits = RequestLimits()
    min_confidence: float | None = None
    workers: int = 1
    threads: int | None = None


@lru_cache(maxsize=16)
def _names_loopback(header: str) -> bool:
    found = _HOST.fullmatch(header.lower())
    return found is not None and _is_loopback(found[1] or found[2])


def _is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def choose_access(address: str, no_auth: bool) -> Access:
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    if token and not re.fullmatch("[!-~]+", token):
        raise GallaeValueError(
            Message(
                "GALLAE_TOKEN has a space or a character that a header can't carry. Use ASCII "
                "letters, digits and punctuation."
            )
        )
    if token and no_auth:
        raise GallaeValueError(
            Message("--no-auth contradicts GALLAE_TOKEN, which is set. Drop one.")
        )
    if not (token or no_auth or _is_loopback(address)):
        raise GallaeValueError(
            Message(
                "On {address}, other machines could use the model. Set GALLAE_TOKEN to a secret "
                "that clients send as a bearer token, or pass --no-auth to go without.",
                address=address,
            )
        )
    return Access(token, _is_loopback(address))


def listen(host: str, port: int, no_auth: bool) -> tuple[socket.socket, Access]:
    """The rules follow the address that ``host`` stands for, whatever its name suggests."""
    address, family = resolve(host, port)
    access = choose_access(str(address[0]), no_auth)
    return open_port(address, family), access


def resolve(host: str, port: int) -> tuple[Any, socket.AddressFamily]:
    try:
        choices = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise GallaeValueError(
            Message(
                "--host {host!r} is not a known name or an address. Give one such as 127.0.0.1.",
                host=host,
            )
        ) from None
    family, *_, address = min(choices, key=lambda choice: choice[0] != socket.AF_INET)
    return address, family


def open_port(address: Any, family: socket.AddressFamily = socket.AF_INET) -> socket.socket:
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        raise GallaeError(
            Message(
                "Port {port} on {host} can't be opened: {cause}. Choose another with --port.",
                port=address[1],
                host=address[0],
                cause=os.strerror(error.errno or 0),
            )
        ) from error
    # Connections inherit this. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
