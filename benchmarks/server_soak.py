"""`gallae serve` for an hour under a steady load, while its model is swapped again and again.

    python benchmarks/server_soak.py DATA MODEL MODEL... [--minutes 60] [--rate 200]

The texts of DATA go out in bursts of small requests, beside large batches and explanations. Every
answer is compared with the library's, and the server's count of texts with the client's. The memory
of all its processes is read whenever the first model is back in use, and a line is fitted to the
readings after the warm-up.
"""

import argparse
import asyncio
import json
import random
import re
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

import psutil
from scipy.stats import linregress
from server import BATCH, serving

import gallae
from gallae.model.storage import read_model_archive

TEXTS, EXPLAINED = 20_000, 100
CONNECTIONS = 20
# The share of the run that counts as warm-up, and of the memory that may be added after it.
WARM_UP, FLAT = 1 / 6, 0.02
# The library's own confidence can differ by this much between one batch and another.
TOLERANCE = 1e-6


class LibraryAnswers:
    def __init__(self, file: Path, texts: list[str]) -> None:
        model = gallae.load(file)
        self.predictions = model.classify(texts)
        self.likeliest = model.predict_proba(texts).max(axis=1).tolist()
        self.explanations = [asdict(model.explain(text)) for text in texts[:EXPLAINED]]

    def agree(self, number: int, row: dict[str, Any]) -> bool:
        (label, confidence, review), likeliest = self.predictions[number], self.likeliest[number]
        return (
            (row["predicted"], row["needs_review"]) == (label, review)
            and abs(row["confidence"] - confidence) < TOLERANCE
            and abs(row.get("probability_1", likeliest) - likeliest) < TOLERANCE
            and ("explanation" not in row or row["explanation"] == self.explanations[number])
        )


class Connection:
    """A bare HTTP client, because a full one would take more processor time than the server."""

    def __init__(self, port: int) -> None:
        self._port, self._streams = port, None

    async def ask(self, path: str, body: Any = None) -> bytes:
        """A connection is closed now and then, and another is opened, as a client's pool does."""
        reader, writer = self._streams or await asyncio.open_connection("127.0.0.1", self._port)
        content = json.dumps(body).encode() if body else b""
        start = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\n"
        writer.write(f"{start}Content-Length: {len(content)}\r\n\r\n".encode() + content)
        async with asyncio.timeout(60):
            head = await reader.readuntil(b"\r\n\r\n")
            said = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        if head.split()[1] != b"200":
            raise RuntimeError(f"{path} answered {head!r} {said!r}")
        self._streams = writer.close() if random.random() < 0.01 else (reader, writer)
        return said


class Soak:
    def __init__(self, asked: Any) -> None:
        self.asked, self.texts = asked, gallae.read_documents(asked.data).texts[:TEXTS]
        self.fingerprints = [read_model_archive(file).fingerprint for file in asked.models]
        answers = (LibraryAnswers(file, self.texts) for file in asked.models)
        self.expected = dict(zip(self.fingerprints, answers, strict=True))
        self.counts: Counter[str] = Counter()
        self.memory: list[tuple[float, float]] = []
        self.began = 0.0

    async def every(self, seconds: float) -> AsyncIterator[int]:
        for turn in count(1):
            if turn * seconds > 60 * self.asked.minutes:
                return
            await asyncio.sleep(self.began + turn * seconds - time.monotonic())
            yield turn

    async def keep_asking(self, port: int, kind: str, seconds: float) -> None:
        connection = Connection(port)
        among = range(min(len(self.texts), EXPLAINED if kind == "explanations" else TEXTS))
        async for _ in self.every(seconds):
            size = BATCH if kind == "batches" else random.choice([1, 1, 1, 1, 2, 5])
            numbers = random.choices(among, k=size)
            body = {"texts": [self.texts[number] for number in numbers]}
            body |= {"top_k": 2} if random.random() < 0.1 else {}
            path = "/explain" if kind == "explanations" else "/predict"
            self.check(numbers, json.loads(await connection.ask(path, body)))
            self.counts[kind] += 1

    def check(self, numbers: Sequence[int], answer: dict[str, Any]) -> None:
        expected, rows = self.expected[answer["model"]], answer["predictions"]
        right = sum(expected.agree(*pair) for pair in zip(numbers, rows, strict=True))
        self.counts.update({"texts": len(rows), "wrong": len(rows) - right})

    async def keep_swapping(self, port: int, server: psutil.Process, served: Path) -> None:
        connection, models = Connection(port), self.asked.models
        async for turn in self.every(self.asked.swap):
            if (turn - 1) % len(models) == 0:
                family = [server, *server.children()]
                megabytes = sum(each.memory_info().rss for each in family) / 1e6
                self.memory.append(((time.monotonic() - self.began) / 3600, megabytes))
                print(f"{60 * self.memory[-1][0]:.1f} min, {megabytes:.1f} MB", dict(self.counts))
            Path(shutil.copy(models[turn % len(models)], served.with_name("next"))).replace(served)
            async with asyncio.timeout(120):
                wanted = self.fingerprints[turn % len(models)].encode()
                while wanted not in await connection.ask("/health"):
                    await asyncio.sleep(0.1)
            await connection.ask("/metrics")
            self.counts["swaps"] += 1

    async def run(self, port: int, server: psutil.Process, served: Path) -> bool:
        self.began, pause = time.monotonic(), CONNECTIONS / self.asked.rate
        await asyncio.gather(
            *(self.keep_asking(port, "small requests", pause) for _ in range(CONNECTIONS)),
            self.keep_asking(port, "batches", 1),
            self.keep_asking(port, "explanations", 1),
            self.keep_swapping(port, server, served),
        )
        metrics = await Connection(port).ask("/metrics")
        counted = float(re.search(rb"(?m)^gallae_texts_total (.*)", metrics)[1])
        print(f"{dict(self.counts)}; the server counted {counted:,.0f} texts.")
        flat = self.report_memory(self.memory[int(WARM_UP * len(self.memory)) :])
        self.report_memory(self.memory[len(self.memory) // 2 :])
        return flat and not self.counts["wrong"] and counted == self.counts["texts"]

    def report_memory(self, readings: list[tuple[float, float]]) -> bool:
        hours, megabytes = zip(*readings, strict=True)
        line = linregress(hours, megabytes)
        print(
            f"From minute {60 * hours[0]:.0f}, {len(hours)} readings of {min(megabytes):.0f} to "
            f"{max(megabytes):.0f} MB: {line.slope:+.1f} ± {2 * line.stderr:.1f} MB an hour."
        )
        return line.slope * (hours[-1] - hours[0]) < FLAT * min(megabytes)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--rate", type=float, default=200, help="small requests a second")
    parser.add_argument("--swap", type=float, default=20, help="seconds between swaps")
    parser.add_argument("--workers", type=int, default=2)
    soak = Soak(asked := parser.parse_args())
    with tempfile.TemporaryDirectory() as folder:
        served = Path(shutil.copy(asked.models[0], Path(folder, "served")))
        with serving("-m", "gallae", "serve", served, "--workers", asked.workers) as (server, port):
            met = asyncio.run(soak.run(port, server, served))
    print("Met." if met else "MISSED: a wrong answer, a wrong count or growing memory.")
    return met


if __name__ == "__main__":
    sys.exit(not main())
