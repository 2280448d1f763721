"""The tables and the plot of nine_sets.py."""

from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median
from typing import Any

Results = dict[str, dict[str, dict[str, Any]]]

# Each measure's title, its format, and how the last row sums it up.
MEASURES: dict[str, tuple[str, str, str, Callable[[list[float]], float]]] = {
    "macro_f1": ("Macro-F1 on the test file", ".2f", "mean", fmean),
    "train_seconds": ("Training, in seconds", ",.1f", "total", sum),
    "rows_a_second": ("Rows predicted a second", ",.0f", "least", min),
    "one_row_us": ("One row, in microseconds (median)", ",.0f", "most", max),
    "peak_mb": ("Peak memory in training, in MB", ",.0f", "most", max),
    "model_mb": ("Model file, in MB", ",.1f", "most", max),
}


def _table(title: str, header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def tables(results: Results, sets: list[str], intervals: dict[str, list[float]]) -> str:
    parts = []
    for key, (title, style, name, summarise) in MEASURES.items():
        columns = [
            [found[s][key] if s in found else None for s in sets] for found in results.values()
        ]
        for column in columns:
            column.append(None if None in column else summarise(column))  # type: ignore[arg-type]
        cells = [["" if value is None else format(value, style) for value in c] for c in columns]
        rows = [list(row) for row in zip([*sets, f"**{name}**"], *cells, strict=True)]
        parts.append(_table(title, ["set", *results], rows))
    if intervals:
        rows = []
        for name, (low, high) in intervals.items():
            ours, peer = results["gallae normal"][name], results["scikit-learn tuned"][name]
            ratios = [
                ours["rows_a_second"] / peer["rows_a_second"],
                peer["one_row_us"] / ours["one_row_us"],
            ]
            gain = f"{ours['macro_f1'] - peer['macro_f1']:+.2f} ({low:+.2f} to {high:+.2f})"
            rows.append([name, gain, *(f"{ratio:.1f}×" for ratio in ratios)])
        header = ["set", "macro-F1 (95% interval)", "batches", "one row"]
        parts.append(_table("`normal` against tuned scikit-learn", header, rows))
    if {"gallae fast", "fastText"} <= results.keys() and results.get("fastText subwords"):
        rows = []
        for name, peer in results["fastText subwords"].items():
            ours = results["gallae fast"][name]
            ratios = [
                results["fastText"][name]["train_seconds"] / ours["train_seconds"],
                ours["rows_a_second"] / peer["rows_a_second"],
                ours["rows_a_second_on_one_core"] / peer["rows_a_second"],
            ]
            rows.append([name, *(f"{ratio:.1f}×" for ratio in ratios)])
        header = ["set", "training, against the search", "batches, against subwords", "on one core"]
        parts.append(_table("`fast` against fastText", header, rows))
    return "\n".join(parts)


def training_table(ours: dict[str, dict[str, Any]], peers: dict[str, dict[str, Any]]) -> str:
    """Each figure is the median of gallae's runs, with the lowest and the highest."""

    def spread(values: list[float], unit: str = "") -> str:
        return f"{median(values):.1f}{unit} ({min(values):.1f} to {max(values):.1f})"

    def row(name: str, score: float, runs: list[float], peer: float) -> list[str]:
        ratios = [peer / seconds for seconds in runs]
        return [name, f"{score:.2f}", spread(runs), f"{peer:.1f}", spread(ratios, "×")]

    scores, runs = ([each[key] for each in ours.values()] for key in ("macro_f1", "seconds"))
    theirs = [peers[name]["seconds"][0] for name in ours]
    rows = list(map(row, ours, scores, runs, theirs))
    rows.append(row("**all**", fmean(scores), list(map(sum, zip(*runs, strict=True))), sum(theirs)))
    header = ["set", "gallae's macro-F1", "gallae, seconds", "scikit-learn, seconds", "ratio"]
    return _table("Training `normal`, against tuned scikit-learn", header, rows)


def draw(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    most = max(map(len, results.values()))
    points = {
        system: (
            sum(each["train_seconds"] for each in found.values()),
            fmean(each["macro_f1"] for each in found.values()),
        )
        for system, found in results.items()
        if len(found) == most
    }
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(*zip(*(p for s, p in points.items() if "gallae" in s), strict=True), color="#9ecfca")
    for system, point in points.items():
        colour = "#0f766e" if "gallae" in system else "#64748b"
        axes.scatter(*point, color=colour, zorder=3)
        axes.annotate(
            system, point, xytext=(0, 8), textcoords="offset points", ha="center", color=colour
        )
    axes.set(xscale="log", xlabel="seconds to train on all nine sets", ylabel="mean macro-F1")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(0.15)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)
