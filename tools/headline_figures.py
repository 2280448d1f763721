"""Copies the headline figures from docs/benchmarks.md into both READMEs.

Run it after a benchmark has rewritten that page. ``tests/test_docs.py`` fails until you have.
"""

import re
from pathlib import Path
from statistics import mean

ROOT = Path(__file__).parent.parent
READMES = [ROOT / "README.md", ROOT / "README.ko.md"]
# The READMEs' rows, by their columns among the learning curves and among the nine sets.
SYSTEMS = [
    ("gallae", "gallae normal"),
    ("scikit-learn tuned", "scikit-learn tuned"),
    ("fastText", "fastText"),
    ("frozen encoder", None),
]
_FIGURES = re.compile(r"^(\| [^|]+ \|) \**\d+\.\d.*$", re.M)
_SPEED = re.compile(r"\d+(?= times as fast|배 빠)")


def table_after(page: str, mark: str) -> dict[str, dict[str, str]]:
    """The first table below ``mark``, by the first cell of each row and then by column."""
    lines = re.search(r"(?:^\|.*\n)+", page[page.index(mark) :], re.M)[0].splitlines()
    header, _, *rows = ([cell.strip() for cell in line[1:-1].split("|")] for line in lines)
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def headline(page: str) -> list[list[str]]:
    """Each system's mean macro-F1 at 100, 300, 1,000 and all rows."""
    curves = [row for name, row in table_after(page, "<!-- curves -->").items() if "*" not in name]
    scores = table_after(page, "### Macro-F1 on the test file")["**mean**"]
    rows = []
    for curve, whole in SYSTEMS:
        few = [mean(float(row[curve].split("/")[size]) for row in curves) for size in range(3)]
        last = f"{float(scores[whole]):.1f}" if whole else "–"
        rows.append([*(f"{score:.1f}" for score in few), last])
    return [[f"**{cell}**" for cell in rows[0]], *rows[1:]]


def with_figures(readme: str) -> str:
    page = (ROOT / "docs" / "benchmarks.md").read_text("utf-8")
    rows = iter(headline(page))
    text, count = _FIGURES.subn(lambda found: f"{found[1]} {' | '.join(next(rows))} |", readme)
    assert count == len(SYSTEMS), "the README's table doesn't have a row for each system"
    ratio = table_after(page, "<!-- training -->")["**all**"]["ratio"].split("×")[0]
    text, count = _SPEED.subn(f"{float(ratio):.0f}", text)
    assert count == 1, "the README doesn't say how fast gallae trains"
    return text


if __name__ == "__main__":
    for path in READMES:
        path.write_text(with_figures(path.read_text("utf-8")), "utf-8", newline="\n")
