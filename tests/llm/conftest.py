import csv
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from gallae.llm.service import LanguageModel

LABELLED = 60


class MockServer(ThreadingHTTPServer):
    """Chat completions on loopback. ``answer`` takes a request's body and gives its reply.

    That is the message's content, a whole (status, headers, body), or None to hang up.
    """

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), MockHandler)
        self.answer, self.bodies, self.headers = answer, [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.flags = ["--llm", self.url, "--llm-model", "mock"]
        self.keywords = {"llm": self.url, "llm_model": "mock"}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def model(self, rows=500):
        return LanguageModel.of(self.url, "mock", rows)

    @property
    def texts(self):
        return [body["messages"][-1]["content"] for body in self.bodies]

    def stop(self):
        self.shutdown()
        self.socket.close()

    def handle_error(self, *about):
        # A client that has given up waiting is part of some tests.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(*about)


class MockHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(asked)
        self.server.headers.append(dict(self.headers))
        if (reply := self.server.answer(asked)) is None:
            return
        if not isinstance(reply, tuple):
            content = reply if isinstance(reply, str) else json.dumps(reply)
            usage = {"prompt_tokens": 10, "completion_tokens": 2}
            reply = 200, {}, {"choices": [{"message": {"content": content}}], "usage": usage}
        self.send_response(reply[0])
        for name, value in ({"Content-Type": "application/json"} | reply[1]).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(reply[2]).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test reads the user's own cache, key or key store."""
    keyring = pytest.importorskip("keyring")
    store = {}
    monkeypatch.setattr(keyring, "get_password", lambda *name: store.get(name))
    monkeypatch.setattr(keyring, "set_password", lambda *x: store.update({x[:2]: x[2]}))
    monkeypatch.setattr(keyring, "delete_password", lambda *name: store.pop(name))
    monkeypatch.setenv("GALLAE_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("GALLAE_LLM_KEY", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def serve():
    servers = []

    def start(answer):
        servers.append(MockServer(answer))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture(scope="session")
def tickets(examples):
    """The English examples, whose first rows keep their labels, and a model that knows all."""
    with (examples / "support_en.csv").open(encoding="utf-8", newline="") as file:
        texts, truth = map(list, zip(*list(csv.reader(file))[1:], strict=True))
    words = [set(text.split()) for text in texts]

    def row_of(body):
        """Masking changes a text, so it is known by its words."""
        own = set(body["messages"][-1]["content"].split())
        return min(range(len(texts)), key=lambda row: len(own ^ words[row]))

    return SimpleNamespace(
        texts=texts,
        truth=truth,
        labels=truth[:LABELLED] + [None] * (len(texts) - LABELLED),
        classes=sorted(set(truth)),
        row_of=row_of,
        knowing=lambda body: {"label": truth[row_of(body)]},
    )


@pytest.fixture
def write_rows(tmp_path):
    def write(header, *columns, name="rows.csv"):
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *zip(*columns, strict=True)])
        return tmp_path / name

    return write


@pytest.fixture
def sheet(tickets, write_rows):
    return write_rows(["text", "label"], tickets.texts, tickets.labels)
