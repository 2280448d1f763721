"""The arguments and flags of commands that read or write tables."""

from typing import Annotated, Any

from typer import Argument, Option

from gallae.cli.app import JsonFlag, Threads
from gallae.cli.console import asked_language
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message


def flag(kind: Any, names: str, metavar: str | None, help: str, **limits: Any) -> Any:
    """The annotation of a flag that is None unless it is given. ``names`` may be "-o --output"."""
    return Annotated[kind | None, Option(*names.split(), metavar=metavar, help=help, **limits)]


def switch(name: str, help: str) -> Any:
    return Annotated[bool, Option(name, help=help)]


def output(help: str, metavar: str = "OUT") -> dict[str, Any]:
    return {"output": flag(str, "-o --output", metavar, help)}


ModelFile = Annotated[
    str, Argument(metavar="MODEL", help=Message("A file that gallae train saved."))
]
Data = Annotated[
    list[str],
    Argument(
        metavar="DATA...",
        help=Message(
            "CSV, TSV, Excel, JSON, JSON Lines, Parquet, text lines, or a folder of files."
        ),
    ),
]
OptionalData = Annotated[
    str | None,
    Argument(metavar="[DATA]", help=Message("A table, or a folder of files; - is standard input.")),
]
Text = Annotated[
    list[str] | None,
    Option(
        "--text", metavar="COL", help=Message("The column of texts. Repeat it to join several.")
    ),
]
Sheet = Annotated[
    str | None, Option("--sheet", metavar="NAME", help=Message("A sheet's name, or number from 1."))
]
Encoding = Annotated[
    str | None,
    Option(
        "--encoding", metavar="NAME", help=Message("Such as utf-8 or cp949. Default: detected.")
    ),
]
Separator = Annotated[
    str | None,
    Option("--separator", metavar="CHAR", help=Message("A character, or tab. Default: detected.")),
]

#: Groups for ``with_flags``. Their names are keywords of ``Job.of``.
TEXTS = {"text": Text, "sheet": Sheet, "encoding": Encoding, "separator": Separator}
LABELS = {
    "label": flag(
        list[str],
        "--label",
        "COL",
        Message("The labels' column. Repeat it for each theme or code."),
    ),
    "level": flag(
        list[str],
        "--level",
        "COL",
        Message("A column for each level of a hierarchy. Repeat it, the broadest first."),
    ),
    "label_separator": flag(
        str, "--label-separator", "CHAR", Message("What parts several labels in a cell.")
    ),
    "coder": flag(
        list[str],
        "--coder",
        "COL",
        Message("A coder's column; repeat it for each. Or the one column of coders' names."),
    ),
}
OVERWRITE = {
    "overwrite": switch("--overwrite", Message("Replace an output even if it holds corrections."))
}
RAW = OVERWRITE | {
    "raw": switch("--raw", Message("Put no ' before CSV and TSV cells that look like formulas."))
}
DATES = {
    "date_order": flag(
        str, "--date-order", "ymd|dmy|mdy", Message("The order of a date's numbers, if unclear.")
    ),
    "timezone": flag(
        str, "--timezone", "ZONE", Message("The zone of Unix times and of times that name none.")
    ),
}
RUNNING = {"threads": Threads, "as_json": JsonFlag}


def job_of(data: Any, flags: dict[str, Any]) -> tuple[Any, bool]:
    """The ``Job`` that a command's flags describe, and whether its result is wanted as JSON."""
    from gallae.jobs.assisting import with_language_model
    from gallae.jobs.job import Job
    from gallae.training.options import parse_settings

    given = with_language_model(flags)
    as_json = given.pop("as_json")
    if as_json and given.get("output") == "-":
        raise GallaeValueError(
            Message("-o - and --json both need standard output. Give -o a file.")
        )
    given |= {"examples": not given.pop("no_examples", False), "lang": asked_language.get()}
    return Job.of(data, set=parse_settings(given.pop("settings", None) or []), **given), as_json
