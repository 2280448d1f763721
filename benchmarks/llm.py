"""What a language model adds to 100 people's labels, and whether what gallae says of it holds.

    GALLAE_DATA=FOLDER python benchmarks/llm.py [--sets mr ynat] [--seeds 0 1] [--models right]
    GALLAE_DATA=FOLDER python benchmarks/llm.py --llm URL --llm-model NAME --sets mr

Each run fills 3,000 training rows with and without up to 600 requests, through the same job as
``gallae fill``. Without ``--llm`` the models are SIMULATED: a server on loopback looks up each
text's true label, and spoils it as ``SIMULATED`` says. The classes are named as with ``--classes``
unless ``--unnamed`` is given. ``--keep FILE`` stores each run, so that a later one can go on.
"""

import argparse
import json
import os
import random
import re
import tempfile
import threading
import time
import warnings
from collections import Counter, defaultdict
from contextlib import contextmanager
from functools import cache, cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from pathlib import Path

import numpy as np
from contenders import read

from gallae.jobs.job import Job
from gallae.jobs.training import train_on
from gallae.llm.service import LanguageModel
from gallae.model.model import classifier_of
from gallae.runtime.threads import limit_threads
from gallae.sheets.sheet import Sheet

SETS = ["nsmc", "ynat", "ko_hate", "3i4k", "mr", "sms_spam", "banking77", "clinc150", "20ng"]
SEVERAL = ["unsmile", "kote", "nlupp_banking", "mams"]
LONGEST = 1000
SIMULATED = {
    "right": "90% right, with its mistakes at random",
    "weak": "60% right, with its mistakes at random",
    "hard": "80% right: it repeats half of the mistakes that gallae makes alone",
    "random": "answers at random",
    "same": "always names the commonest class",
    "partial": "90% right, but gives a third of the classes the next class's name",
    "copying": "repeats the label of the nearest example",
}


@cache
def corpus(name):
    return read(Path(os.environ["GALLAE_DATA"], name, "train.tsv"))


def words_of(text):
    return set(re.findall(r"\w+", text))


class Trial:
    """One sheet, whose first rows have their labels."""

    def __init__(self, name, seed, asked):
        texts, labels = corpus(name)
        order = np.random.default_rng(seed).permutation(len(texts))[: asked.rows]
        self.texts = [texts[row][:LONGEST] for row in order]
        self.truth = ["|".join(sorted(labels[row].split("|"))) for row in order]
        self.seed, self.size, self.classes = seed, asked.labels, sorted(set(self.truth))
        names = sorted({name for label in labels for name in label.split("|") if name})
        self.named, self.several = None if asked.unnamed else names, name in SEVERAL

    def spelt(self, label):
        """Several labels are compared as one joined string, and given as a list."""
        return list(filter(None, label.split("|"))) if self.several else label

    def fill(self, llm=None):
        """The model, and each blank row's guess and whether it is marked for review."""
        known = list(map(self.spelt, self.truth[: self.size]))
        sheet = Sheet(self.texts, known + [None] * (len(self.texts) - self.size))
        job = Job.of(sheet, classes=self.named, llm=llm)
        model = train_on(job, sheet, automated=True).sheet_model
        outcome = (own := classifier_of(model)).outcome(self.texts[self.size :])
        guesses = own.labels.joined(own.labels.decode(outcome.chosen), "|")
        return model, np.array(guesses), outcome.needs_review

    @cached_property
    def alone(self):
        return self.fill()

    @cached_property
    def rows_by_word(self):
        found = defaultdict(list)
        for row, text in enumerate(self.texts):
            for word in words_of(text):
                found[word].append(row)
        return found

    def row_of(self, masked):
        """Masking changes a text, so it is known by its words."""
        if masked in self.texts:
            return self.texts.index(masked)
        words = words_of(masked)
        rare = sorted(filter(None, map(self.rows_by_word.get, sorted(words))), key=len)[:8]
        near = [row for row, _ in Counter(x for rows in rare for x in rows).most_common(20)]
        return min(near or [0], key=lambda row: len(words ^ words_of(self.texts[row])))

    def simulated(self, kind, messages):
        row = self.row_of(messages[-1]["content"])
        true, luck = self.truth[row], random.Random(f"{self.seed} {row}")
        other = luck.choice([x for x in self.classes if x != true])
        if kind == "random":
            return luck.choice(self.classes)
        if kind == "same":
            return Counter(self.truth).most_common(1)[0][0]
        if kind == "copying":
            return json.loads(messages[-2]["content"])["label"]
        if kind == "hard":
            return self.guesses[row] if luck.random() < 0.5 else true
        if kind == "partial" and ((place := self.classes.index(true)) + self.seed) % 3 == 0:
            return self.classes[(place + 1) % len(self.classes)]
        return true if luck.random() < (0.6 if kind == "weak" else 0.9) else other

    @cached_property
    def guesses(self):
        """gallae's answers alone, which for the labelled rows are the held-out ones."""
        held = self.alone[0].held_out()
        rows = sorted(zip(held["row"], held["predicted"], strict=True))
        return [*(guess for _, guess in rows), *self.alone[1]]

    def micro_f1(self, guesses):
        both = zip(guesses, self.truth[self.size :], strict=True)
        pairs = [(set(self.spelt(x)), set(self.spelt(y))) for x, y in both]
        return 2 * sum(len(x & y) for x, y in pairs) / sum(len(x) + len(y) for x, y in pairs)

    def judge(self, llm):
        start, true = time.process_time(), np.array(self.truth[self.size :])
        model, guesses, marked = self.fill(llm)
        right, seconds = guesses == true, time.process_time() - start
        return model.info()["llm"] | {
            "estimate": model.estimate,
            "f1": [self.micro_f1(x) for x in (self.alone[1], guesses)] if self.several else None,
            "true_alone": np.mean(self.alone[1] == true),
            "true_together": right.mean(),
            "unmarked": 1 - marked.mean(),
            "unmarked_right": None if marked.all() else right[~marked].mean(),
            "cpu_seconds": seconds,
        }


@contextmanager
def serving(answer):
    """The address of a chat completions server on loopback, which gives ``answer(messages)``."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            content = json.dumps({"label": answer(asked["messages"])})
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def runs(asked, done):
    for seed, name in product(asked.seeds, asked.sets):
        trial = Trial(name, seed, asked)
        for kind in [asked.llm_model] if asked.llm else asked.models:
            key = {"seed": seed, "set": name, "model": kind}
            if any(key.items() <= run.items() for run in done):
                continue
            if asked.llm:
                yield trial.judge(LanguageModel.of(asked.llm, kind, asked.requests)) | key
                continue
            if kind == "hard":
                assert trial.guesses
            with serving(lambda x, own=trial, kind=kind: own.spelt(own.simulated(kind, x))) as url:
                # Two runs may get one port, and must not share their answers.
                llm = LanguageModel.of(url, f"simulated {kind} {name} {seed}", asked.requests)
                yield trial.judge(llm) | key


def covered(run):
    return run["estimate"]["low"] <= run["true_together"] <= run["estimate"]["high"]


def line(title, own):
    def mean(values):
        known = [x for x in values if x is not None]
        return f"{100 * np.mean(known):.1f}" if known else "-"

    estimated = [run for run in own if run["estimate"]]
    cells = [
        title,
        f"{np.mean([run['asked'] for run in own]):.0f}",
        mean(run["true_alone"] for run in own),
        mean(run["checked"]["right"] / n for run in own if (n := run["checked"]["rows"])),
        mean(run["true_together"] for run in own),
        f"{100 * min(run['true_together'] - run['true_alone'] for run in own):+.1f}",
        mean(run["estimate"]["accuracy"] - run["true_together"] for run in estimated),
        f"{sum(map(covered, estimated))} of {len(estimated)}",
        mean(run["unmarked"] for run in own),
        mean(run["unmarked_right"] for run in own),
    ]
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--models", nargs="+", default=list(SIMULATED), choices=SIMULATED)
    for name, usual in {"rows": 3000, "labels": 100, "requests": 600}.items():
        parser.add_argument(f"--{name}", type=int, default=usual)
    parser.add_argument("--unnamed", action="store_true")
    parser.add_argument("--llm")
    parser.add_argument("--llm-model")
    parser.add_argument("--keep", type=Path)
    asked, done = parser.parse_args(), []
    if asked.keep and asked.keep.exists():
        done = list(map(json.loads, asked.keep.read_text().splitlines()))
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, limit_threads(1):
        if not asked.llm:
            os.environ["GALLAE_CACHE"] = folder
        for run in runs(asked, done[:]):
            done.append(run)
            if asked.keep:
                asked.keep.write_text("".join(json.dumps(each) + "\n" for each in done))
    titles = "asked | alone | its checks | together | least gain | estimate's error | covered"
    for kind in dict.fromkeys(run["model"] for run in done):
        own = [run for run in done if run["model"] == kind]
        print(f"\n{f'SIMULATED: {SIMULATED[kind]}' if kind in SIMULATED else kind}\n")
        print(f"| set | {titles} | unmarked | of them right |\n{'| --- ' * 10}|")
        for name in dict.fromkeys(run["set"] for run in own):
            print(line(name, [run for run in own if run["set"] == name]))
        print(line("all", own))
        for run in (run for run in own if run["f1"]):
            print("Micro-F1 on {}: {:.3f} alone, {:.3f} together".format(run["set"], *run["f1"]))


if __name__ == "__main__":
    main()
