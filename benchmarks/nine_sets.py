"""gallae, scikit-learn and fastText on the nine sets, in one run and on the same cores.

    GALLAE_DATA=FOLDER python benchmarks/nine_sets.py [--sets nsmc mr] [--only gallae|peers]

Each system runs on each set in a process of its own. With every set and system present, the tables
and the plot of docs/benchmarks.md are rewritten. Results are kept, so after a run of each half,
--reuse-all writes them without running anything.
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
from nine_sets_output import draw, tables
from sklearn.metrics import f1_score

from gallae.evaluation.bootstrap import paired_bootstrap
from gallae.evaluation.labels import Labels

SETS = ["nsmc", "ynat", "ko_hate", "3i4k", "mr", "sms_spam", "banking77", "clinc150", "20ng"]
SUBWORD_SETS = ["nsmc", "ynat", "banking77"]
HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "benchmarks.md"


def run(system: str, folder: Path, reuse: bool) -> dict[str, Any]:
    saved = HERE / ".cache" / f"{folder.name} {system}.json"
    if not (reuse and saved.exists()):
        saved.parent.mkdir(exist_ok=True)
        subprocess.run([sys.executable, HERE / "contenders.py", system, folder, saved], check=True)
    result = json.loads(saved.read_text("utf-8"))
    truth = read(folder / "test.tsv")[1]
    result["macro_f1"] = 100 * f1_score(truth, result["predicted"], average="macro")
    figures = (f"{name} {value:,.2f}" for name, value in result.items() if name != "predicted")
    print(f"{folder.name}, {system}: {', '.join(figures)}", file=sys.stderr, flush=True)
    return result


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
    asked = parser.parse_args()
    if asked.only:
        ours = asked.only == "gallae"
        asked.systems = [name for name in asked.systems if name.startswith("gallae") == ours]
    if "GALLAE_DATA" not in os.environ:
        parser.error("set GALLAE_DATA to the folder of corpora that docs/benchmarks.md describes")
    data = Path(os.environ["GALLAE_DATA"])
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
        between = re.compile(r"(?<=<!-- nine sets -->\n).*(?=<!-- end of nine sets -->)", re.S)
        PAGE.write_text(between.sub(lambda _: text + "\n", PAGE.read_text("utf-8")), "utf-8")
        draw(results, PAGE.with_suffix(".png"))


if __name__ == "__main__":
    main()
