import os
import re
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

import gallae
from gallae.model.storage import read_model_archive
from gallae.server import answering
from gallae.server.answering import ServerMetrics

TEXT = "my card was charged twice by zebedee"


def test_a_new_model_is_used_only_after_a_successful_warm_up(model_files, tmp_path, monkeypatch):
    path = shutil.copy(model_files["plain"], tmp_path / "model")
    watched = answering.WatchedModel(path, ServerMetrics())
    old, during = watched.current, []
    monkeypatch.setattr(answering, "warm", lambda model: 1 / 0)
    shutil.copy(model_files["several"], path)
    watched.refresh()
    path.unlink()
    watched.refresh()
    assert watched.current is old
    monkeypatch.setattr(answering, "warm", lambda model: during.append(watched.current))
    shutil.copy(model_files["several"], path)
    watched.refresh()
    watched.refresh()
    assert during == [old]
    assert watched.current.model.multilabel


def test_a_running_server_swaps_without_dropping_a_request(model_files, tmp_path):
    expected = {
        read_model_archive(file).fingerprint: gallae.load(file).predict([TEXT])[0]
        for file in (model_files["plain"], model_files["several"])
    }
    old, new = expected
    path = shutil.copy(model_files["plain"], tmp_path / "model")
    command = [sys.executable, "-m", "gallae", "serve", path, "--port", "0"]
    environment = os.environ | {"GALLAE_TOKEN": ""}
    stop, seen = threading.Event(), []

    def keep_asking():
        while not stop.is_set():
            answer = client.post(f"/predict?q={TEXT}", json={"texts": [TEXT]}).json()
            assert answer["predictions"][0]["predicted"] == expected[answer["model"]]
            seen.append(answer["model"])

    def wait_for(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            found = filter(None, (re.search(r"http://127\.0\.0\.1:\d+", x) for x in server.stderr))
            client = httpx.Client(base_url=next(found)[0], trust_env=False, timeout=120)
            with client, ThreadPoolExecutor(4) as pool:
                askers = [pool.submit(keep_asking) for _ in range(4)]
                try:
                    wait_for(lambda: old in seen)
                    path.write_bytes(model_files["several"].read_bytes()[:5000])
                    wait_for(lambda: 'result="refused"} 0' not in client.get("/metrics").text)
                    assert client.get("/health").json()["model"] == old
                    gallae.load(model_files["several"]).save(path)
                    wait_for(lambda: new in seen)
                finally:
                    stop.set()
                for asker in askers:
                    asker.result()
        finally:
            server.terminate()
        log = server.stderr.read()
    assert f"Keeping model {old}" in log
    assert f"Now serving model {new}" in log
    assert "zebedee" not in log
    assert "Traceback" not in log
