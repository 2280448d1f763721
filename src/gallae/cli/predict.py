"""``gallae predict``."""

from typing import Annotated

import typer

from gallae.cli import inputs
from gallae.cli.app import JsonFlag, Threads, new_app
from gallae.cli.console import note
from gallae.cli.say import say_answer
from gallae.cli.training_flags import Cluster, ModelFile
from gallae.files.atomic import check_output
from gallae.model.answers import answer_columns
from gallae.model.model import load
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.threads import limit_threads

app = new_app()


@app.command()
def predict(
    model_file: ModelFile,
    data: Annotated[
        list[str] | None,
        typer.Argument(metavar="[DATA]...", help="Files or a folder; - is standard input."),
    ] = None,
    say: Annotated[
        list[str] | None, typer.Option("--say", metavar="TEXT", help="Label this text.")
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "-o",
            "--output",
            metavar="OUT",
            help="Its ending picks the format. Default: CSV on standard output.",
        ),
    ] = None,
    top_k: Annotated[
        int | None, typer.Option("--top-k", min=1, metavar="N", help="Add the N likeliest labels.")
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add the evidence.")] = False,
    text: inputs.Text = None,
    sheet: inputs.Sheet = None,
    encoding: inputs.Encoding = None,
    separator: inputs.Separator = None,
    raw: inputs.Raw = False,
    cluster: Cluster = None,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """Label new texts. Every row and column is kept, and the answers are added."""
    if bool(data) == bool(say):
        raise GallaeValueError("Give either a file to label, - for standard input, or --say TEXT.")
    if cluster is not None:
        if say:
            raise GallaeValueError("--cluster labels files, and --say needs none. Leave one out.")
        from gallae.cluster.prediction import AnswerColumns, predict_on_cluster
        from gallae.files.tables.table import ReadOptions

        asked, layout = AnswerColumns(top_k, explain, raw), ReadOptions(sheet, encoding, separator)
        with limit_threads(threads):
            done = predict_on_cluster(
                load(model_file), data or [], output, cluster, asked, text, layout, note
            )
        _sum_up(done.rows, done.doubtful, output)
        return
    if output not in (None, "-"):
        check_output(output, [model_file])
    model = load(model_file)
    if say and output is None:
        for each in say:
            say_answer(model, each, top_k, explain, as_json)
        return
    from gallae.files.tables.annotate import annotate
    from gallae.files.tables.writing import output_format, write_table

    default = "jsonl" if as_json else "csv"
    flat = output_format(output, default) != "jsonl"
    if say:
        columns = {"text": say} | answer_columns(
            model, say, top_k=top_k, explain=explain, flat=flat
        )
        write_table(
            output, list(columns), zip(*columns.values(), strict=True), raw, stdout_format=default
        )
        return
    doubtful = 0

    def compute(texts: list[str]) -> dict[str, list[object]]:
        nonlocal doubtful
        columns = answer_columns(model, texts, top_k=top_k, explain=explain, flat=flat)
        doubtful += sum(columns["needs_review"])
        return columns

    with limit_threads(threads):
        rows = annotate(
            data or [],
            output,
            compute,
            text=text,
            prefer_text=model.info()["columns"].get("text"),
            sheet=sheet,
            encoding=encoding,
            separator=separator,
            raw=raw,
            stdout_format=default,
            note=note,
        )
    _sum_up(rows, doubtful, output)


def _sum_up(rows: int, doubtful: int, output: str | None) -> None:
    place = "" if output in (None, "-") else f" into {output}"
    note(f"Labelled {rows:,} rows{place}. Marked for review: {doubtful:,}.")
