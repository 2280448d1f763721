"""Runs the manual's examples, and writes what they print into the pages.

    python tools/doc_examples.py [PAGE...]

A page's ``python`` blocks, and the ``gallae`` lines of its ``sh`` blocks, run in order in one
folder. An ``output`` block shows what the Python or the last command before it prints, or only the
first lines if it ends in ``…``. In an ``output-approx`` block, a score may be off by ``TOLERANCE``,
because processors round differently. A block under ``<!-- neural -->`` needs the neural extra.

Only the outputs that no longer match are rewritten. ``tests/test_docs.py`` fails on the same ones.
"""

import io
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

from gallae.cli.main import main as run_command

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
TOLERANCE = 0.02
MORE = "…"

_EXAMPLE = re.compile(
    r"^(?P<neural><!-- neural -->\n)?```(?P<language>python|sh)\n(?P<code>(?:(?!```).*\n)*)```\n"
    r"(?:\n```output(?P<approximate>-approx)?\n(?P<shown>(?:(?!```).*\n)*)```\n)?",
    re.M,
)
_SCORE = re.compile(r"([-+]?\d+(?:\.\d+)?%|[-+]?\d+\.\d+)")


class Example(NamedTuple):
    """``shown`` is the page's output block, if it has one, and ``span`` is where that lies."""

    language: str
    code: str
    neural: bool
    shown: str | None
    approximate: bool
    span: tuple[int, int]


def find_examples(text: str) -> list[Example]:
    return [
        Example(
            found["language"],
            found["code"],
            bool(found["neural"]),
            found["shown"],
            bool(found["approximate"]),
            found.span("shown"),
        )
        for found in _EXAMPLE.finditer(text)
    ]


def outdated(examples: list[Example], folder: Path) -> Iterator[tuple[Example, str]]:
    """Run the examples in ``folder``. Give each whose output is wrong, with the right output."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    names: dict[str, Any] = {"__name__": "example"}
    variables = {"GALLAE_CACHE": str(folder / "cache"), "GALLAE_LANG": "en", "COLUMNS": "100"}
    for example in examples:
        with chdir(folder), patch.dict(os.environ, variables):
            printed = _run(example, names)
        if example.shown is not None:
            printed = _as_much_as_shown(printed, example.shown)
            if not agree(example.shown, printed, TOLERANCE if example.approximate else 0):
                yield example, printed


def agree(shown: str, printed: str, tolerance: float) -> bool:
    """Whether both have the same words on the same lines. Only spacing and scores may differ."""
    first, second = (_SCORE.split(_without_spacing(text)) for text in (shown, printed))
    if not tolerance or len(first) != len(second):
        return first == second
    return first[::2] == second[::2] and all(
        one.endswith("%") == other.endswith("%")
        and abs(_fraction(one) - _fraction(other)) <= tolerance + 1e-9
        for one, other in zip(first[1::2], second[1::2], strict=True)
    )


def _run(example: Example, names: dict[str, Any]) -> str:
    if example.language == "python":
        return _printed_by(exec, example.code, names)
    lines = example.code.replace("\\\n", " ").splitlines()
    printed = [_printed_by(_run_line, line) for line in lines if line.startswith("gallae ")]
    return printed[-1] if printed else ""


def _printed_by(function: Callable[..., None], *arguments: Any) -> str:
    # A command may write bytes to the buffer beneath standard output.
    output = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="\n", write_through=True)
    with redirect_stdout(output):
        function(*arguments)
    output.seek(0)
    return output.read()


def _run_line(line: str) -> None:
    try:
        run_command(shlex.split(line, comments=True)[1:])
    except SystemExit as stop:
        if stop.code:
            raise RuntimeError(f"{line} ended with status {stop.code}") from None


def _as_much_as_shown(printed: str, shown: str) -> str:
    lines = [line.rstrip() for line in printed.strip("\n").splitlines()]
    wanted = shown.splitlines()
    if wanted[-1:] == [MORE] and len(lines) >= len(wanted):
        lines = [*lines[: len(wanted) - 1], MORE]
    return "".join(f"{line}\n" for line in lines)


def _without_spacing(text: str) -> str:
    """A table's rules and padding follow the width of its numbers, so neither counts."""
    lines = (" ".join(line.split()) for line in re.sub("─+", "─", text).splitlines())
    return "\n".join(filter(None, lines))


def _fraction(score: str) -> float:
    return float(score[:-1]) / 100 if score.endswith("%") else float(score)


def refresh(page: Path) -> None:
    text = page.read_text("utf-8")
    examples = [each for each in find_examples(text) if not each.neural or find_spec("torch")]
    with tempfile.TemporaryDirectory() as folder:
        changes = list(outdated(examples, Path(folder)))
    for example, printed in reversed(changes):
        text = text[: example.span[0]] + printed + text[example.span[1] :]
    if changes:
        page.write_text(text, "utf-8", newline="\n")
        print(f"{page.name}: outputs rewritten: {len(changes)}")


if __name__ == "__main__":
    for chosen in map(Path, sys.argv[1:] or PAGES):
        refresh(chosen)
