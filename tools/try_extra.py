"""Do one extra's job as a user would, to show that it works with nothing else installed.

    python tools/try_extra.py core|serve|onnx|llm|cluster|neural

`make extras` runs this for each extra, in an environment that holds that extra alone.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import chdir, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
COMMAND = [sys.executable, "-m", "gallae"]
TEXT, LABEL = "I was charged twice on my card", "billing"


def gallae(*words):
    done = subprocess.run([*COMMAND, *map(str, words)], capture_output=True, encoding="utf-8")
    if done.returncode:
        sys.exit(f"gallae {words[0]} failed:\n{done.stderr}")
    return done.stdout


def train(*flags):
    lines = (EXAMPLES / "support_en.csv").read_text("utf-8").splitlines(keepends=True)
    Path("rows.csv").write_text("".join(lines[:121]), "utf-8")
    gallae("train", "rows.csv", "-o", "model", "--effort", "fast", *flags)


def check_answer():
    answer = json.loads(gallae("predict", "model", "--say", TEXT, "--json"))
    assert answer["predicted"] == LABEL, answer


def core():
    gallae("fill", EXAMPLES / "tickets_ko.xlsx", "-o", "filled.xlsx", "--report", "report.html")
    assert Path("filled.xlsx").exists() and Path("report.html").exists()
    train()
    check_answer()


def serve():
    train()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    body, headers = json.dumps({"texts": [TEXT]}).encode(), {"Content-Type": "application/json"}
    request, answer = Request(f"http://127.0.0.1:{port}/predict", body, headers), None
    with subprocess.Popen([*COMMAND, "serve", "model", "--port", str(port)]) as server:
        try:
            deadline = time.monotonic() + 180
            while answer is None and server.poll() is None and time.monotonic() < deadline:
                time.sleep(0.2)
                with suppress(OSError):
                    answer = json.load(build_opener(ProxyHandler({})).open(request, timeout=60))
        finally:
            server.terminate()
    assert answer and answer["predictions"][0]["predicted"] == LABEL, answer


def encode():
    train("--encoder", "auto")
    check_answer()


class Namer(BaseHTTPRequestHandler):
    """A stand-in for a language model, which calls every group the same."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        message = {"content": json.dumps({"name": LABEL, "description": TEXT})}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())


def llm():
    os.environ["GALLAE_LLM_KEY"] = "unused"
    with HTTPServer(("127.0.0.1", 0), Namer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        flags = ["--llm", f"http://127.0.0.1:{server.server_port}/v1", "--llm-model", "any"]
        said = gallae("discover", EXAMPLES / "support_en.csv", "--groups", 2, *flags, "--json")
        server.shutdown()
    assert json.loads(said)["groups"][0]["proposal"]["name"] == LABEL, said


def cluster():
    train("--method", "nb", "--cluster", "local", "--threads", 2)
    check_answer()


def neural():
    encode()
    settings = ["--method", "window", "--set", "epochs=1"]
    gallae("tagger", "train", EXAMPLES / "pos_train.txt", *settings, "-o", "tagger")


if __name__ == "__main__":
    jobs = {"core": core, "serve": serve, "onnx": encode, "cluster": cluster, "neural": neural}
    jobs["llm"] = llm
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        # An encoder's vectors would otherwise come from an earlier run's cache.
        os.environ["GALLAE_CACHE"] = str(Path(folder, "cache"))
        jobs[sys.argv[1]]()
    print(f"{sys.argv[1]} works alone")
