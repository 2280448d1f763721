"""The arguments and options of commands that read or write tables."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from gallae.cli.console import note

if TYPE_CHECKING:
    from gallae.files.tables.documents import Documents
    from gallae.files.tables.reading import Sources

_FORMATS = "CSV, TSV, Excel, JSON, JSON Lines, Parquet, text lines, or a folder of text files"

Data = Annotated[list[str], typer.Argument(metavar="DATA...", help=f"{_FORMATS}.")]
OptionalData = Annotated[
    str | None, typer.Argument(metavar="[DATA]", help=f"{_FORMATS}; - is standard input.")
]
Text = Annotated[
    list[str] | None,
    typer.Option("--text", metavar="COL", help="The column of texts. Repeat it to join several."),
]
Label = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="COL", help="The column of labels. Repeat for 0/1 columns."),
]
Sheet = Annotated[
    str | None, typer.Option("--sheet", metavar="NAME", help="A sheet's name, or number from 1.")
]
Encoding = Annotated[
    str | None,
    typer.Option("--encoding", metavar="NAME", help="Such as utf-8 or cp949. Default: detected."),
]
Separator = Annotated[
    str | None,
    typer.Option("--separator", metavar="CHAR", help="A character, or tab. Default: detected."),
]
LabelSeparator = Annotated[
    str | None,
    typer.Option("--label-separator", metavar="CHAR", help="What parts several labels in a cell."),
]
Raw = Annotated[
    bool, typer.Option("--raw", help="Put no ' before CSV and TSV cells that look like formulas.")
]


def read_input(
    data: "Sources",
    text: list[str] | None = None,
    label: list[str] | None = None,
    *,
    labelled: bool | None = True,
    **options: Any,
) -> "Documents":
    """Call ``read_documents``, and say on standard error what it read."""
    from gallae.files.tables.documents import read_documents

    documents = read_documents(data, text, label, labelled=labelled, **options)
    for line in documents.notes:
        note(line)
    return documents


def remembered(columns: dict[str, Any], label_separator: str | None = None) -> dict[str, Any]:
    """The keywords with which ``read_documents`` prefers a model's own columns."""
    return {
        "prefer_text": columns.get("text"),
        "prefer_label": columns.get("label"),
        "label_separator": label_separator or columns.get("label_separator"),
    }


def file_rows(documents: "Documents") -> list[int] | None:
    """The rows' numbers in their file, unless they come from several."""
    return documents.rows if len(set(documents.files)) == 1 else None
