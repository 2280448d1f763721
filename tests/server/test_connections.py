import json
import re
import socket
import threading
from contextlib import suppress

import pytest

from gallae.server import transport

HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n"
PREDICT = b"POST /predict HTTP/1.1\r\nHost: localhost\r\n"


def exchange(client, *pieces):
    """All that the server says until it closes the connection."""
    said = b""
    with socket.create_connection(("127.0.0.1", client.base_url.port), 20) as connection:
        with suppress(ConnectionError):
            for piece in pieces:
                connection.sendall(piece)
        with suppress(ConnectionError):
            while more := connection.recv(100_000):
                said += more
    return said


@pytest.mark.parametrize(
    ("rest", "limits", "status"),
    [
        (b"Content-Length: 101\r\n\r\n", {}, b"413"),
        (b"Transfer-Encoding: chunked\r\n\r\n" + (b"40\r\n" + b" " * 64 + b"\r\n") * 2, {}, b"413"),
        (b"Content-Length: 50\r\n\r\n{", {"body_seconds": 0.05}, b"408"),
    ],
    ids=["declared", "streamed", "stalled"],
)
def test_an_unfinished_body_is_refused_without_waiting_for_its_end(serving, rest, limits, status):
    port = serving(body_bytes=100, **limits).base_url.port
    with socket.create_connection(("127.0.0.1", port), 20) as connection:
        connection.sendall(b"POST /predict HTTP/1.1\r\nHost: localhost\r\n" + rest)
        assert connection.recv(100).split()[1] == status


@pytest.mark.parametrize(
    "sent",
    [b"", b"GET /health HT", b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n|GET /he"],
    ids=["nothing", "half a header", "half a second request"],
)
def test_a_connection_without_a_request_is_closed(serving, monkeypatch, sent):
    monkeypatch.setattr(transport, "HEADER_SECONDS", 0.2)
    *whole, unfinished = sent.split(b"|")
    with socket.create_connection(("127.0.0.1", serving().base_url.port), 20) as connection:
        for request in whole:
            connection.sendall(request)
            while not connection.recv(1000).endswith(b"}"):
                pass
        connection.sendall(unfinished)
        assert connection.recv(100) == b""


@pytest.mark.parametrize(
    "start",
    [HEALTH + b"Cookie: ", b"GET /", PREDICT + b"Transfer-Encoding: chunked\r\n\r\n0\r\nLast: "],
    ids=["header", "address", "trailer"],
)
def test_endless_headers_are_cut_off(serving, monkeypatch, start):
    monkeypatch.setattr(transport, "HEADER_SECONDS", 60)
    client = serving(body_seconds=60)
    with socket.create_connection(("127.0.0.1", client.base_url.port), 20) as connection:
        connection.sendall(start)
        with pytest.raises(ConnectionError):
            for _ in range(1000):
                connection.sendall(b"a" * 65_536)
    assert client.get("/health", headers={"Cookie": "a" * 60_000}).status_code == 200


def test_a_client_that_sends_a_whole_large_body_reads_its_refusal(serving):
    assert serving(body_bytes=100).post("/predict", content=b" " * 3_000_000).status_code == 413


def test_requests_may_be_sent_ahead_up_to_a_limit(serving):
    client, last = serving(), HEALTH + b"Connection: close\r\n\r\n"
    assert exchange(client, (HEALTH + b"\r\n") * 49 + last).count(b"200 OK") == 50
    assert exchange(client, (HEALTH + b"\r\n") * 999 + last).count(b"200 OK") < 500


@pytest.mark.parametrize("together", [True, False])
def test_an_offer_of_http_2_is_ignored_and_the_body_is_read(serving, together):
    client, body = serving(), b'{"texts": ["my card was charged twice"]}'
    offer = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAEAAEAA\r\n"
    head = PREDICT + offer + b"Content-Length: %d\r\n\r\n" % len(body)
    pieces = [head, body, head, body, HEALTH + b"Connection: close\r\n\r\n"]
    said = exchange(client, *([b"".join(pieces)] if together else pieces))
    answers = list(map(json.loads, re.findall(rb'{"model".*?]}', said)))
    assert answers == [client.post("/predict", content=body).json()] * 2


@pytest.mark.parametrize("sent", [b"CONNECT localhost:1 HTTP/1.1\r\n\r\n", b"\x16\x03\x01"])
def test_what_is_no_request_gets_400(serving, sent):
    assert exchange(serving(), sent).startswith(b"HTTP/1.1 400")


def test_an_answer_to_head_is_not_held_back_for_a_body(serving):
    client = serving()
    assert client.head("/openapi.json").status_code == 200
    assert client.get("/health").headers["content-security-policy"]


def test_on_windows_a_caller_that_hangs_up_early_leaves_the_port_open(serving, monkeypatch):
    faults, accept = [OSError(22, "The network name is no longer available")], socket.socket.accept

    def accepting(listener):
        # On Windows the event loop's own pair of sockets is accepted too.
        if faults and threading.current_thread().daemon:
            raise faults.pop()
        return accept(listener)

    monkeypatch.setattr(transport, "_WINDOWS", True)
    monkeypatch.setattr(socket.socket, "accept", accepting)
    client = serving()
    for _ in range(3):
        assert exchange(client, HEALTH + b"Connection: close\r\n\r\n").startswith(b"HTTP/1.1 200")
    assert not faults
