"""``gallae predict``."""

from typing import Annotated, Any

from typer import Argument

from gallae.cli import inputs, training_flags
from gallae.cli.app import new_app, with_flags
from gallae.cli.console import note
from gallae.cli.inputs import flag, switch
from gallae.cli.say import say_answer
from gallae.model.model import load
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message

app = new_app()

_WANTED = {
    "top_k": flag(int, "--top-k", "N", Message("Add the N likeliest labels."), min=1),
    "explain": switch("--explain", Message("Add the evidence, or a named method's steps.")),
    "uncalibrated": switch(
        "--uncalibrated", Message("Give the textbook's probabilities, for --method nb or knn.")
    ),
    "keep_workbook": switch(
        "--keep-workbook", Message("Write into a copy of the XLSX file, with all its formatting.")
    ),
}


@app.command(help=Message("Label new texts. Every row and column is kept, and answers are added."))
@with_flags(
    {"say": flag(list[str], "--say", "TEXT", Message("Label this text."))},
    inputs.output(Message("Its ending picks the format. Default: CSV on standard output.")),
    _WANTED,
    training_flags.only("min_confidence"),
    inputs.TEXTS,
    inputs.RAW,
    training_flags.CLUSTER,
    inputs.RUNNING,
)
def predict(
    model_file: inputs.ModelFile,
    data: Annotated[
        list[str] | None,
        Argument(metavar="[DATA]...", help=Message("Files or a folder; - is standard input.")),
    ] = None,
    **flags: Any,
) -> None:
    texts, as_json, output = flags.pop("say"), flags.pop("as_json"), flags["output"]
    top_k, explain, uncalibrated, keep_workbook = map(flags.pop, _WANTED)
    if bool(data) == bool(texts):
        raise GallaeValueError(
            Message("Give either a file to label, - for standard input, or --say TEXT.")
        )
    if texts and output is None and flags["cluster"] is None:
        model = load(model_file, min_confidence=flags["min_confidence"])
        model = model.uncalibrated() if uncalibrated else model
        for text in texts:
            say_answer(model, text, top_k, explain, as_json)
        return
    from gallae.jobs.job import Job
    from gallae.jobs.predicting import run_prediction
    from gallae.model.answers import Wanted
    from gallae.sheets.sheet import Sheet

    job = Job.of(data, **flags) if data else Job.of(Sheet(texts), **flags | {"text": None})
    rows, doubtful = run_prediction(
        job,
        model_file,
        Wanted(top_k, explain),
        uncalibrated=uncalibrated,
        keep_workbook=keep_workbook,
        stdout_format="jsonl" if as_json else "csv",
    )
    if output in (None, "-"):
        said = Message("Labelled {rows:,} rows.", rows=rows)
    else:
        said = Message("Labelled {rows:,} rows into {path}.", rows=rows, path=output)
    note(Message("{said} Marked for review: {doubtful:,}.", said=said, doubtful=doubtful))
