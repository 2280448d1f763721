"""Load on `gallae serve`: 64 connections for a minute through a model swap, beside /health.

    python benchmarks/server.py [--seconds 60] [--data TRAIN.tsv]

Every answer is checked against the library's. The client shares the machine with the server, so
compare /predict with /health of the same run.
"""

import argparse
import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import count
from pathlib import Path

import numpy as np
import psutil

import gallae
from gallae.model.storage import read_model_archive

TEXTS = 2000
# Memory is flat if the last quarter of the run adds less than this share.
FLAT = 0.02


def request(path, body=None):
    start = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\n"
    content = json.dumps(body).encode() if body else b""
    return f"{start}Content-Length: {len(content)}\r\n\r\n".encode() + content


async def load(port, requests, check, seconds, connections):
    """A bare HTTP client, because a full one would take more processor time than the server."""
    times, errors, turns, began = [], Counter(), count(), time.perf_counter()

    async def connection():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (start := time.perf_counter()) < began + seconds:
            number = next(turns) % len(requests)
            writer.write(requests[number])
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            times.append(time.perf_counter() - start)
            if (status := head.split()[1].decode()) != "200":
                errors[status] += 1
            elif not check(number, json.loads(body)):
                errors["wrong answer"] += 1
        writer.close()

    running = (asyncio.wait_for(connection(), seconds + 30) for _ in range(connections))
    errors.update(repr(x) for x in await asyncio.gather(*running, return_exceptions=True) if x)
    return len(times) / (time.perf_counter() - began), np.percentile(times, [50, 99]), errors


async def measure(port, server, texts, expected, swap, given):
    used, memory = Counter(), []

    def is_right(number, answer):
        used[answer["model"]] += 1
        (row,), wanted = answer["predictions"], expected[answer["model"]][number]
        same = (row["predicted"], row["needs_review"]) == (wanted.label, wanted.needs_review)
        return same and abs(row["confidence"] - wanted.confidence) < 1e-6

    async def watch():
        for quarter in range(4):
            await asyncio.sleep(given.seconds / 4)
            memory.append(server.memory_info().rss / 1e6)
            if quarter == 0:
                swap()

    health = await load(
        port, [request("/health")], lambda *_: True, given.seconds / 4, given.connections
    )
    requests = [request("/predict", {"texts": [text]}) for text in texts]
    predict, _ = await asyncio.gather(
        load(port, requests, is_right, given.seconds, given.connections), watch()
    )
    for name, (rate, (median, p99), errors) in {"/health": health, "/predict": predict}.items():
        print(
            f"{name:9} {rate:7,.0f} requests/s, median {1000 * median:.1f} ms, "
            f"p99 {1000 * p99:.1f} ms, errors: {dict(errors) or 0}"
        )
    print(
        f"/predict over /health: {predict[0] / health[0]:.2f} of the rate, "
        f"{predict[1][1] / health[1][1]:.2f} times the p99"
    )
    print("Answers by model:", dict(used))
    print("MB at each quarter, with the swap after the first:", *(f"{x:.0f}" for x in memory))
    flat = memory[3] < (1 + FLAT) * memory[2]
    return flat and len(used) == 2 and not health[2] and not predict[2]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--connections", type=int, default=64)
    parser.add_argument("--data", default=Path(__file__).parents[1] / "examples/support_ko.csv")
    given = parser.parse_args()
    rows = gallae.read_documents(given.data)
    texts, expected = rows.texts[:TEXTS], {}
    with tempfile.TemporaryDirectory() as folder:
        old, new = files = [Path(folder, name) for name in ("served", "next")]
        for seed, file in enumerate(files):
            gallae.train(rows.texts, rows.labels, seed=seed).save(file)
            expected[read_model_archive(file).fingerprint] = gallae.load(file).classify(texts)
        command = [sys.executable, "-m", "gallae", "serve", old, "--port", "0"]
        environment = os.environ | {"GALLAE_TOKEN": ""}
        with psutil.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
            try:
                found = (re.search(r"http://127\.0\.0\.1:(\d+)", line) for line in server.stderr)
                port = int(next(filter(None, found))[1])
                job = measure(port, server, texts, expected, lambda: new.replace(old), given)
                met = asyncio.run(job)
            finally:
                server.terminate()
    print("Met." if met else "MISSED: there were errors, growing memory or no swap.")
    return not met


if __name__ == "__main__":
    sys.exit(main())
