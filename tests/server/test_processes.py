"""The command itself, with one worker and with several."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest

import gallae
from gallae.model.storage import read_model_archive

TEXT = "my card was charged twice by zebedee"


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def metric(client, name):
    return float(re.search(rf"(?m)^gallae_{re.escape(name)} (.*)", client.get("/metrics").text)[1])


def workers_of(server):
    found = (x for x in server.children(recursive=True) if x.status() != psutil.STATUS_ZOMBIE)
    return [x for x in found if "spawn_main" in " ".join(x.cmdline())]


@contextmanager
def running(path, workers):
    """Each request has its own connection, so that it may go to any worker."""
    command = [sys.executable, "-m", "gallae", "serve", path, "--port", "0", "--workers", workers]
    environment = os.environ | {"GALLAE_TOKEN": ""}
    options = {"stderr": subprocess.PIPE, "encoding": "utf-8", "env": environment}
    with psutil.Popen(list(map(str, command)), **options) as server:
        try:
            found = filter(None, (re.search(r"http://127\.0\.0\.1:\d+", x) for x in server.stderr))
            url, headers = next(found)[0], {"Connection": "close"}
            with httpx.Client(
                base_url=url, headers=headers, trust_env=False, timeout=120
            ) as client:
                yield server, client
        finally:
            with suppress(psutil.NoSuchProcess):
                server.kill()


@contextmanager
def unfinished(client):
    """A connection on which the server waits for a body of 15 bytes."""
    with socket.create_connection(("127.0.0.1", client.base_url.port), 60) as connection:
        head = b"POST /predict HTTP/1.1\r\nContent-Length: 15\r\nExpect: 100-continue\r\n\r\n"
        connection.sendall(head)
        assert b"100 Continue" in connection.recv(100)
        yield connection


def is_refusing(client):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", client.base_url.port)) != 0


@pytest.mark.parametrize("workers", [1, 2])
def test_a_running_server_swaps_without_dropping_a_request(model_files, tmp_path, workers):
    expected = {
        read_model_archive(file).fingerprint: gallae.load(file).predict([TEXT])[0]
        for file in (model_files["plain"], model_files["several"])
    }
    old, new = expected
    path = shutil.copy(model_files["plain"], tmp_path / "model")
    stop, seen = threading.Event(), []

    def keep_asking():
        while not stop.wait(0.01):
            answer = client.post(f"/predict?q={TEXT}", json={"texts": [TEXT]}).json()
            assert answer["predictions"][0]["predicted"] == expected[answer["model"]]
            seen.append(answer["model"])

    with running(path, workers) as (server, client):
        with ThreadPoolExecutor(4) as pool:
            askers = [pool.submit(keep_asking) for _ in range(4)]
            try:
                wait_for(lambda: old in seen)
                path.write_bytes(model_files["several"].read_bytes()[:5000])
                wait_for(lambda: metric(client, 'model_reloads_total{result="refused"}'))
                assert client.get("/health").json()["model"] == old
                gallae.load(model_files["several"]).save(path)
                wait_for(lambda: metric(client, 'model_reloads_total{result="swapped"}'))
                assert {client.get("/health").json()["model"] for _ in range(20)} == {new}
                wait_for(lambda: new in seen)
            finally:
                stop.set()
        for asker in askers:
            asker.result()
        assert metric(client, "texts_total") == len(seen)
        server.terminate()
        log = server.stderr.read()
    assert f"Keeping model {old}" in log
    assert log.count(f"Now serving model {new}") == 1
    assert "zebedee" not in log
    assert "Traceback" not in log


def test_a_worker_that_ends_is_replaced_and_none_outlives_the_server(model_files, tmp_path):
    path = shutil.copy(model_files["plain"], tmp_path / "model")
    with running(path, 2) as (server, client):
        answer = client.post("/predict", json={"texts": [TEXT]}).json()
        assert metric(client, "texts_total") == 1
        path.write_bytes(b"damaged")
        first = workers_of(server)
        assert len(first) == 2
        for worker in first:
            worker.kill()
        wait_for(lambda: metric(client, "worker_restarts_total") == 2)
        assert client.post("/predict", json={"texts": [TEXT]}).json() == answer
        assert metric(client, "texts_total") == 2
        # One worker must go on answering while the other's successor starts.
        (worker := workers_of(server)[0]).kill()
        worker.wait(120)
        wait_for(lambda: metric(client, "worker_restarts_total") == 3)
        for _ in range(20):
            assert client.get("/health", timeout=20).status_code == 200
            time.sleep(0.05)
        server.kill()
        # The log ends only when no process holds it open.
        assert server.stderr.read().count("A worker ended") == 3


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
@pytest.mark.parametrize("workers", [1, 2])
def test_a_request_that_has_begun_is_answered_before_the_end(model_files, workers):
    with running(model_files["plain"], workers) as (server, client):
        with unfinished(client) as connection:
            server.terminate()
            wait_for(lambda: is_refusing(client))
            connection.sendall(b'{"texts": [""]}')
            assert b"200 OK" in connection.recv(1000)
        assert server.stderr.read() == ""
        assert server.wait(60) == 128 + signal.SIGTERM


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C can't be sent to one process")
def test_a_second_ctrl_c_ends_the_wait_without_a_traceback(model_files):
    with running(model_files["plain"], 1) as (server, client), unfinished(client) as connection:
        server.send_signal(signal.SIGINT)
        wait_for(lambda: is_refusing(client))
        server.send_signal(signal.SIGINT)
        assert b"503 Service Unavailable" in connection.recv(1000)
        assert server.stderr.read() == ""
