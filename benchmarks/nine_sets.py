"""gallae, scikit-learn and fastText on the nine sets, in one run and on the same cores.

    GALLAE_DATA=FOLDER python benchmarks/nine_sets.py [--sets nsmc mr] [--only gallae|peers]

Each system runs on each set in a process of its own. With every set and system present, the tables
and the plot of docs/benchmarks.md are rewritten. Results are kept, so after a run of each half,
--reuse-all writes them without running anything.

--training RUNS times training alone, so many times for the default effort and once for tuned
scikit-learn, and rewrites the table of their ratios.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from contenders import SYSTEMS, read
from nine_sets_output import draw, tables, training_table
from sklearn.metrics import f1_score

from gallae.evaluation.bootstrap import paired_bootstrap
from gallae.evaluation.labels import Labels

SETS = ["nsmc", "ynat", "ko_hate", "3i4k", "mr", "sms_spam", "banking77", "clinc150", "20ng"]
SUBWORD_SETS = ["nsmc", "ynat", "banking77"]
HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "benchmarks.md"


def run(system: str, folder: Path, reuse: bool, *runs: str) -> dict[str, Any]:
    saved = HERE / ".cache" / f"{' '.join([folder.name, system, *runs])}.json"
    if not (reuse and saved.exists()):
        saved.parent.mkdir(exist_ok=True)
        command = [sys.executable, HERE / "contenders.py", system, folder, saved, *runs]
        subprocess.run(command, check=True)
    result = json.loads(saved.read_text("utf-8"))
    if "predicted" in result:
        truth = read(folder / "test.tsv")[1]
        result["macro_f1"] = 100 * f1_score(truth, result["predicted"], average="macro")
    figures = (f"{name} {np.round(x, 2)}" for name, x in result.items() if name != "predicted")
    print(f"{folder.name}, {system}: {', '.join(figures)}", file=sys.stderr, flush=True)
    return result


def write(marker: str, text: str) -> None:
    between = re.compile(rf"(?<=<!-- {marker} -->\n).*(?=<!-- end of {marker} -->)", re.S)
    PAGE.write_text(between.sub(lambda _: text + "\n", PAGE.read_text("utf-8")), "utf-8")


def compare_training(asked: argparse.Namespace, data: Path) -> None:
    ours, peers = {}, {}
    for name in asked.sets:
        ours[name] = run("gallae normal", data / name, asked.reuse_all, str(asked.training))
        reuse = asked.reuse_all or asked.reuse_peers
        peers[name] = run("scikit-learn tuned", data / name, reuse, "1")
    print(text := training_table(ours, peers))
    if asked.sets == SETS:
        write("training", text)


def difference(folder: Path, old: dict[str, Any], new: dict[str, Any]) -> list[float]:
    """The 95% interval of the difference in macro-F1, in points."""
    truth = read(folder / "test.tsv")[1]
    labels = Labels.of(answers := truth + old["predicted"] + new["predicted"])
    codes = labels.encode(answers)
    compared = paired_bootstrap(*np.split(codes, 3), labels)
    return [100 * end for end in compared["macro_f1"]["interval"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--systems", nargs="+", choices=list(SYSTEMS), default=list(SYSTEMS))
    parser.add_argument("--only", choices=["gallae", "peers"], help="leave the other systems out")
    parser.add_argument("--reuse-peers", action="store_true", help="keep the peers' last results")
    parser.add_argument("--reuse-all", action="store_true", help="run only what has no result yet")
    parser.add_argument("--training", type=int, metavar="RUNS", help="compare training alone")
    asked = parser.parse_args()
    if asked.only:
        ours = asked.only == "gallae"
        asked.systems = [name for name in asked.systems if name.startswith("gallae") == ours]
    if "GALLAE_DATA" not in os.environ:
        parser.error("set GALLAE_DATA to the folder of corpora that docs/benchmarks.md describes")
    data = Path(os.environ["GALLAE_DATA"])
    if asked.training:
        compare_training(asked, data)
        return
    results: dict[str, dict[str, Any]] = {system: {} for system in asked.systems}
    intervals = {}
    for name in asked.sets:
        for system in asked.systems:
            if system != "fastText subwords" or name in SUBWORD_SETS:
                reuse = asked.reuse_all or (asked.reuse_peers and not system.startswith("gallae"))
                results[system][name] = run(system, data / name, reuse)
        if {"gallae normal", "scikit-learn tuned"} <= results.keys():
            pair = results["scikit-learn tuned"][name], results["gallae normal"][name]
            intervals[name] = difference(data / name, *pair)
    text = tables(results, asked.sets, intervals)
    print(text)
    if asked.sets == SETS and asked.systems == list(SYSTEMS):
        write("nine sets", text)
        draw(results, PAGE.with_suffix(".png"))


if __name__ == "__main__":
    main()
