import json
import os
import shutil
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

import pytest

import gallae
from gallae.cli.main import main
from gallae.llm.service import LanguageModel

ROOT = Path(__file__).parent.parent
# Tests read English, whatever the language of the machine that runs them.
os.environ["GALLAE_LANG"] = "en"


def pytest_runtest_setup(item):
    if item.get_closest_marker("corpus") and not os.environ.get("GALLAE_DATA"):
        pytest.skip("GALLAE_DATA is not set")
    if item.get_closest_marker("neural") and not find_spec("sentence_transformers"):
        pytest.skip("the neural extra is not installed")
    if item.get_closest_marker("browser") and not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")


@pytest.fixture(scope="session")
def corpora():
    return Path(os.environ["GALLAE_DATA"])


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: ``cli("train", path, "--json")``."""

    def run(*words):
        capsys.readouterr()
        try:
            main([str(word) for word in words])
            status = 0
        except SystemExit as stop:
            status = stop.code or 0
        return Finished(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def korean(examples):
    return gallae.read_documents(examples / "support_ko.csv")


@pytest.fixture(scope="session")
def english(examples):
    return gallae.read_documents(examples / "support_en.csv")


@pytest.fixture(scope="session")
def korean_model(korean):
    return gallae.train(korean.texts, korean.labels)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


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


@pytest.fixture
def llm_server(tmp_path, monkeypatch):
    """Start a ``MockServer(answer)``. No test reads the user's own cache, key or key store."""
    keyring, store, servers = pytest.importorskip("keyring"), {}, []
    monkeypatch.setattr(keyring, "get_password", lambda *name: store.get(name))
    monkeypatch.setattr(keyring, "set_password", lambda *x: store.update({x[:2]: x[2]}))
    monkeypatch.setattr(keyring, "delete_password", lambda *name: store.pop(name))
    monkeypatch.setenv("GALLAE_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("GALLAE_LLM_KEY", raising=False)

    def start(answer):
        servers.append(MockServer(answer))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
