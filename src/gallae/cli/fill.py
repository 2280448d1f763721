"""``gallae fill``."""

import sys
from contextlib import nullcontext, redirect_stdout
from dataclasses import replace
from typing import Any

from gallae.cli import inputs, training_flags
from gallae.cli.app import new_app, with_flags
from gallae.cli.console import say, say_json
from gallae.cli.train import say_validation
from gallae.runtime.messages import Message, listed
from gallae.sheets.record import Author

app = new_app()

# A filled table doesn't record these.
_TO_REPEAT = ("text", "use", "classes", "rules", "label_map", "encoder", "llm")


@app.command()
@with_flags(
    inputs.output(Message("The filled table. Default: a new file beside DATA.")),
    {"model": inputs.flag(str, "--model", "OUT.gallae", Message("Also save the model."))},
    training_flags.TEST,
    training_flags.REPORT,
    training_flags.TRAINING,
    training_flags.LLM,
    inputs.RAW,
)
def fill(data: inputs.Data, **flags: Any) -> None:
    from gallae.jobs.filling import run_filling
    from gallae.jobs.outputs import default_output

    model, repeat = flags.pop("model"), any(map(flags.get, _TO_REPEAT))
    job, as_json = inputs.job_of(data, flags)
    job = replace(job, output=job.output or default_output(job, "filled"))
    trained, sheet, (_, guessed) = run_filling(job, model)
    filled, doubtful = len(guessed), sum(guessed.values())
    # When the table takes standard output, what is said about it goes to standard error.
    with redirect_stdout(sys.stderr) if job.output == "-" else nullcontext():
        if as_json:
            saved = {"output": job.output, "model": model, "report": job.report}
            counts = {"filled": filled, "needs_review": doubtful}
            say_json(trained.sheet_model.info() | saved | counts)
            return
        say_validation(replace(job, output=model), trained, marking=True)
        say(
            Message(
                "Filled {filled:,} {filled:row|rows} into {path}. Marked for review: {doubtful:,}.",
                filled=filled,
                path=job.output,
                doubtful=doubtful,
            )
        )
        if unknown := len(sheet.record.by(Author.UNKNOWN)):
            say(
                Message(
                    "Labels of unknown author were left as they are: {unknown:,}. The column "
                    "needs_review marks those that the model doubts.",
                    unknown=unknown,
                )
            )
        elif not filled:
            say(
                Message(
                    "Only blank cells of {columns} are filled. Clear any placeholders there, name "
                    "another column with --label, or name new classes with --classes.",
                    columns=listed(sheet.roles.labelled),
                )
            )
        if doubtful:
            say(
                Message(
                    "Correct the wrong labels there, put O in the checked column of the "
                    "right ones, and run fill on that file to learn from them."
                )
            )
            if repeat:
                say(Message("Give it the same flags as this time."))
