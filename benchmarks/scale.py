"""Training beyond memory and on a cluster, on nsmc.

    GALLAE_DATA=FOLDER python benchmarks/scale.py [stream] [quality] [--rows N] [--memory LIMIT]

``stream`` trains on N rows of varied nsmc, sorted by label, and on a tenth of them. ``quality``
trains on nsmc in memory, by stream and on two worker processes, and predicts on those workers.
Each run is the whole command in a process of its own. The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import polars as pl
import psutil

import gallae
from gallae.cluster.engine import connect
from gallae.runtime.threads import limit_threads
from gallae.text.normalize import normalize
from gallae.training.memory import estimate, parse_size
from gallae.training.options import Options
from gallae.training.recipe import Profile

# Ten times the rows may take this many times as long, and still count as linear.
LINEAR = 12


class Run(NamedTuple):
    output: str
    seconds: float
    peak: int


def command(*words):
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        arguments = [sys.executable, "-m", "gallae", *map(str, words)]
        process = psutil.Popen(arguments, stdout=out, stderr=err)
        while process.poll() is None:
            with suppress(psutil.Error, OSError):
                peak = max(peak, resident(process))
            time.sleep(0.05)
        out.seek(0), err.seek(0)
        if process.returncode:
            sys.exit(err.read().decode())
        return Run(out.read().decode(), time.perf_counter() - started, peak)


def resident(process):
    """The high-water mark where the system keeps one, since a poll can miss a spike."""
    if (status := Path(f"/proc/{process.pid}/status")).exists():
        lines = [x for x in status.read_text().splitlines() if x.startswith("VmHWM")]
        return int(lines[0].split()[1]) * 1024 if lines else 0
    info = process.memory_info()
    return getattr(info, "peak_wset", info.rss)


def train(name, data, nsmc, model, *flags):
    run = command("train", data, "--test", nsmc / "test.tsv", "-o", model, "--json", *flags)
    score = json.loads(run.output)["test"]["macro_f1"]
    print(f"{name:<28}{run.seconds:>8.1f} s{run.peak / 1e6:>8.0f} MB   macro-F1 {score:.4f}")
    sys.stdout.flush()
    return run, score


def write_varied(path, documents, rows):
    """Each row loses a word, and gains one from another review and a word of its own."""
    draw = random.Random(0)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("text\tlabel\n")
        labels = sorted(set(documents.labels))
        for label in labels:
            pairs = zip(documents.texts, documents.labels, strict=True)
            own = [text.split() for text, other in pairs if other == label and text.strip()]
            for row in range(rows // len(labels)):
                words = list(own[row % len(own)])
                if len(words) > 3:
                    del words[draw.randrange(len(words))]
                words.insert(draw.randrange(len(words) + 1), draw.choice(draw.choice(own)))
                text = " ".join([*words, f"{draw.getrandbits(24):x}"]).replace('"', "'")
                file.write(f"{text}\t{label}\n")


def stream(nsmc, folder, arguments):
    documents, runs = gallae.read_documents(nsmc / "train.tsv"), []
    for rows in (arguments.rows // 10, arguments.rows):
        write_varied(data := folder / "varied.tsv", documents, rows)
        flags = "--stream", "--memory", arguments.memory
        runs.append(train(f"stream, {rows:,} rows", data, nsmc, folder / "m.gallae", *flags)[0])
    growth = runs[1].seconds / runs[0].seconds
    return {
        f"peak under {arguments.memory}": max(r.peak for r in runs) < parse_size(arguments.memory),
        f"ten times the rows take {growth:.1f} times as long": growth <= LINEAR,
    }


def quality(nsmc, folder, arguments):
    data, model, checks = nsmc / "train.tsv", folder / "local.gallae", {}
    texts = gallae.read_documents(data).texts
    profile = Profile.of(normalize(texts), 2)
    with limit_threads(2), connect("local") as client:
        cluster = "--cluster", client.scheduler.address
        for method in arguments.method or ["auto"]:
            _, local = train(f"{method} in memory", data, nsmc, model, "--method", method)
            print(f"{'  estimate':<38}{estimate(profile, Options(method=method)) / 1e6:>8.0f} MB")
            for flags in (("--stream", "--memory", arguments.memory), cluster):
                name, other = f"{method} {flags[0]}", folder / "other.gallae"
                _, score = train(name, data, nsmc, other, "--method", method, *flags)
                checks[f"{name} is {100 * (score - local):+.2f} points"] = score > local - 0.01
        words = "predict", model, nsmc / "test.tsv", "-o"
        command(*words, folder / "local.parquet")
        command(*words, folder / "parts.parquet", *cluster)
    frames = [pl.read_parquet(folder / name) for name in ("local.parquet", "parts.parquet")]
    return checks | {"the workers' predictions equal the local ones": frames[0].equals(frames[1])}


def main():
    parts = {"stream": stream, "quality": quality}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", metavar="stream|quality", default=list(parts))
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--memory", default="2GB")
    parser.add_argument("--method", action="append", help="For quality; repeat it. Default: auto.")
    arguments = parser.parse_args()
    if "GALLAE_DATA" not in os.environ:
        sys.exit("Set GALLAE_DATA to the folder that holds nsmc.")
    checks = {}
    with tempfile.TemporaryDirectory() as folder:
        for part in arguments.parts:
            checks |= parts[part](Path(os.environ["GALLAE_DATA"], "nsmc"), Path(folder), arguments)
    for claim, met in checks.items():
        print(f"{'met   ' if met else 'MISSED'}  {claim}")
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main()
