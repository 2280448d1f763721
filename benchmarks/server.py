"""`gallae serve` beside twenty lines of FastAPI over fastText, under load from wrk.

    GALLAE_DATA=FOLDER python benchmarks/server.py [--reuse] [--rounds 5] [--seconds 2]

Each serves a model of nsmc, with the same HTTP server, event loop and number of workers. They take
turns, and each ratio is the median of the rounds, with the lowest and the highest. The models are
those of waiting.py, kept in benchmarks/.cache for --reuse. It prints the table of
docs/benchmarks.md.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import httpx
import psutil
from waiting import corpus, model_file

# The peer's quickest form: the route runs on the loop, validates nothing and has a compiled codec.
PEER = """
import gc, os, fasttext
from fastapi import FastAPI, Request, Response
from pydantic_core import from_json, to_json

app = FastAPI(openapi_url=None)
model = fasttext.load_model(os.environ["MODEL"])

@app.post("/predict")
async def predict(request: Request):
    labels, chances = model.predict(from_json(await request.body())["texts"])
    rows = [{"predicted": a[0], "confidence": float(b[0])} for a, b in zip(labels, chances)]
    return Response(to_json({"predictions": rows}), media_type="application/json")

gc.freeze()
"""
# It also gets gallae's class of connection, which saves it a call to the system for each answer.
PEER_FLAGS = """--http gallae.server.transport:LimitedConnection --ws none --lifespan off
--no-access-log --no-proxy-headers --no-server-header --log-level warning"""
EFFORTS = "fast", "normal"
# wrk sends each line of a file as a body in turn, and prints its figures as JSON.
LOAD = """
local requests, turn = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
function done(summary, latency)
  local e = summary.errors
  print(string.format("[%f, %f, %d]", 1e6 * summary.requests / summary.duration,
    latency:percentile(99) / 1e3, e.connect + e.read + e.write + e.status + e.timeout))
end
"""
BATCH = 1000


class Case(NamedTuple):
    """With ``batches``, another connection sends large batches meanwhile."""

    title: str
    workers: int
    connections: int
    batches: bool = False


CASES = [
    Case("1 connection", 1, 1),
    Case("64 connections", 1, 64),
    Case(f"1 connection beside batches of {BATCH:,}", 1, 1, batches=True),
    Case("64 connections, 2 workers", 2, 64),
]


@contextmanager
def serving(*words: object, **variables: object) -> Iterator[tuple[psutil.Popen, int]]:
    """Run Python with these arguments and a free port, and wait for its first answer."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, *map(str, words), "--port", str(port)]
    environment = os.environ | {"GALLAE_TOKEN": ""} | {k: str(x) for k, x in variables.items()}
    with psutil.Popen(command, env=environment) as server:
        try:
            while True:
                try:
                    httpx.get(f"http://127.0.0.1:{port}/health", timeout=300, trust_env=False)
                    break
                except httpx.ConnectError:
                    if server.poll() is not None:
                        raise
                    time.sleep(0.1)
            yield server, port
        finally:
            with suppress(psutil.NoSuchProcess):
                server.terminate()


def measure(folder: Path, port: int, case: Case, seconds: int) -> dict[str, float]:
    def start(bodies: str, connections: int) -> subprocess.Popen[str]:
        flags = "-t1", f"-c{connections}", f"-d{seconds}s", "-s", folder / "load.lua"
        command = ["wrk", *flags, f"http://127.0.0.1:{port}/predict", "--", folder / bodies]
        return subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)

    def finish(load: subprocess.Popen[str]) -> tuple[float, float]:
        rate, p99, errors = json.loads(load.communicate()[0].splitlines()[-1])
        if errors:
            sys.exit(f"{case.title}: {errors:,} requests to port {port} failed.")
        return rate, p99

    large = start("batches", 1) if case.batches else None
    rate, p99 = finish(start("texts", case.connections))
    figures = {"requests a second": rate, "99th percentile, in ms": p99}
    return figures | ({"rows a second in batches": BATCH * finish(large)[0]} if large else {})


def compare(folder: Path, ports: dict[str, int], case: Case, asked: Any) -> None:
    rounds = []
    for port in ports.values():
        measure(folder, port, case, 1)
    for number in range(asked.rounds):
        order = reversed(ports) if number % 2 else ports
        rounds.append({name: measure(folder, ports[name], case, asked.seconds) for name in order})
    for figure in rounds[0]["fastText"]:
        peers, cells = [each["fastText"][figure] for each in rounds], []
        for effort in EFFORTS:
            ours = [each[effort][figure] for each in rounds]
            ratios = [own / other for own, other in zip(ours, peers, strict=True)]
            spread = f"{median(ratios):.2f} ({min(ratios):.2f}–{max(ratios):.2f})"
            cells += shown(median(ours)), spread
        print(f"| {' | '.join([case.title, figure, shown(median(peers)), *cells])} |", flush=True)


def shown(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.2f}"


def main(folder: Path, asked: Any) -> None:
    texts = corpus("test.tsv", asked)[0]
    for name, size in {"texts": 1, "batches": BATCH}.items():
        bodies = ({"texts": texts[n : n + size]} for n in range(0, len(texts) - size + 1, size))
        lines = (json.dumps(body, ensure_ascii=False) for body in bodies)
        (folder / name).write_text("\n".join(lines), "utf-8")
    (folder / "load.lua").write_text(LOAD)
    (folder / "peer.py").write_text(PEER)
    commands = {name: ("-m", "gallae", "serve", model_file(name, asked)) for name in EFFORTS}
    commands["fastText"] = "-m", "uvicorn", "peer:app", "--app-dir", folder, *PEER_FLAGS.split()
    peer_model = model_file("fastText", asked)
    cases = [CASES[number - 1] for number in asked.only]
    print("| load | figure | fastText | `fast` | ratio | `normal` | ratio |")
    print("| --- | --- |" + " ---: |" * 5)
    for workers in sorted({case.workers for case in cases}):
        with ExitStack() as stack:
            ports = {}
            for name, words in commands.items():
                server = serving(*words, "--workers", workers, MODEL=peer_model)
                ports[name] = stack.enter_context(server)[1]
            for case in cases:
                if case.workers == workers:
                    compare(folder, ports, case, asked)


if __name__ == "__main__":
    numbers = range(1, len(CASES) + 1)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", type=int, choices=numbers, default=numbers)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=2, help="for each side in each round")
    parser.add_argument("--rows", type=int, help="train on this many rows")
    parser.add_argument("--reuse", action="store_true", help="keep the models of the last run")
    parser.set_defaults(began=time.time(), set="nsmc")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args())
