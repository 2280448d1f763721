"""``gallae trend``."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from gallae.cli import inputs
from gallae.cli.app import new_app, with_flags
from gallae.cli.console import say, say_json, say_table
from gallae.runtime.messages import Message

if TYPE_CHECKING:
    from gallae.exploration.trends import Trend

app = new_app()

_PERIODS, _CLASSES, _CHANGES = 6, 20, 10


@app.command()
@with_flags(
    {"time": inputs.flag(str, "--time", "COL", Message("The column of dates."))},
    inputs.output(Message("Write the figures: as .xlsx with charts, or as a plain table.")),
    {"report": inputs.flag(str, "--report", "FILE.html", Message("Write a page with charts."))},
    inputs.TEXTS,
    inputs.RAW,
    inputs.RUNNING,
)
def trend(
    model: inputs.ModelFile,
    data: inputs.Data,
    every: Annotated[
        str | None,
        Option(
            "--every",
            metavar="day|week|month",
            help=Message("The length of a period. Default: chosen from the dates."),
        ),
    ] = None,
    level: Annotated[
        str | None,
        Option(
            "--level", metavar="COL", help=Message("Count the classes of this level of the model.")
        ),
    ] = None,
    **flags: Any,
) -> None:
    from gallae.jobs.trends import run_trend

    job, as_json = inputs.job_of(data, flags)
    found = run_trend(job, model, every and every.lower(), level)
    if as_json:
        say_json(found.to_json() | {"output": job.output, "report": job.report})
    elif job.output != "-":
        _say_shares(found)
        say()
        _say_changes(found)
        if job.output is not None:
            say(Message("Saved the figures to {path}.", path=job.output))
        if job.report is not None:
            say(Message("Saved the report to {path}.", path=job.report))


def _say_shares(found: "Trend") -> None:
    shares, low, high = (found.grid(key)[-_PERIODS:] for key in ("share", "low", "high"))
    header = [Message("class"), *found.periods[-_PERIODS:]]
    rows = [[Message("rows"), *(period[0] for period in found.grid("rows")[-_PERIODS:])]]
    shown = found.leading(_CLASSES)
    rows += [[str(found.labels[n]), *(f"{period[n]:.1%}" for period in shares)] for n in shown]
    if low[-1][0] is not None:
        header.append(Message("latest 95% interval"))
        intervals = ["", *(f"{low[-1][n]:.1%}–{high[-1][n]:.1%}" for n in shown)]
        rows = [[*row, interval] for row, interval in zip(rows, intervals, strict=True)]
    say_table(header, rows)
    if len(found.periods) > _PERIODS or len(found.labels) > _CLASSES:
        say(Message("This is a part of the figures. -o FILE writes them all."))


def _say_changes(found: "Trend") -> None:
    from gallae.exploration.trends import change_message

    for change in found.changes[:_CHANGES]:
        say(change_message(change, str(change["label"])))
    if not found.changes:
        say(Message("No class rose or fell beyond chance."))
    elif (more := len(found.changes) - _CHANGES) > 0:
        say(Message("The workbook and the page list {more:,} more.", more=more))
