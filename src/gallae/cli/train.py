"""``gallae train``."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gallae.cli import inputs, training_flags
from gallae.cli.app import new_app, with_flags
from gallae.cli.console import note, say, say_json
from gallae.cli.scores import say_rules, say_scores, say_thresholds, say_validation_scores
from gallae.runtime.messages import Message

if TYPE_CHECKING:
    from gallae.jobs.job import Job
    from gallae.jobs.training import Trained

app = new_app()

MODEL_OUTPUT = inputs.output(Message("Default: DATA's name with .gallae."), "MODEL")
_STREAM = inputs.switch("--stream", Message("Read the files in parts, to save memory."))
# Below this many rows, an encoder's knowledge of the language outweighs what n-grams can learn.
_FEW_ROWS = 1000
_MANY_BLANKS = 20


@app.command()
@with_flags(
    MODEL_OUTPUT,
    training_flags.TEST,
    training_flags.REPORT,
    training_flags.TRAINING,
    training_flags.LLM,
    {"stream": _STREAM},
    training_flags.CLUSTER,
)
def train(data: inputs.Data, **flags: Any) -> None:
    from gallae.jobs.training import run_training

    job, as_json = saving_job(data, flags)
    trained = run_training(job)
    say_trained(job, trained, as_json)
    alone = len(data) == 1 and trained.model.info()["columns"].get("label") != ["predicted"]
    if not as_json and alone and trained.skipped.get("no label", 0) >= _MANY_BLANKS:
        note(Message("To write labels into the blank rows of this table, run gallae fill."))
    plain = job.options.method == "auto" and not job.options.encoder
    if plain and not as_json and len(trained.run.dataset.truth) < _FEW_ROWS:
        note(Message("With so few rows, an encoder may do better still: --encoder auto"))


def saving_job(data: list[str], flags: dict[str, Any]) -> tuple["Job", bool]:
    """As ``job_of``. Without ``-o``, the model is named after the data."""
    job, as_json = inputs.job_of(data, flags)
    return replace(job, output=job.output or f"{job.name or 'model'}.gallae"), as_json


def say_trained(job: "Job", trained: "Trained", as_json: bool) -> None:
    info = trained.model.info()
    if as_json:
        if info["test"] is None:
            del info["test"]
        info |= {"model": job.output, "report": job.report, "skipped": trained.skipped}
        searched = {"trials": trained.trials, "search": trained.search}
        say_json(info | (searched if trained.search else {}))
        return
    say_validation(job, trained)


def say_validation(job: "Job", trained: "Trained", marking: bool = False) -> None:
    """The scores, and what was saved. With ``marking``, the model marks rows for review unasked."""
    from gallae.model.model import classifier_of

    model = trained.sheet_model if marking else trained.model
    info, marking = model.info(), marking or job.options.auto_accuracy is not None
    say_validation_scores(classifier_of(model), marking)
    if info["test"] is not None:
        say()
        say_scores(Message("Tested on {data}", data=job.test), info["test"])
    say()
    say_rules(info)
    # Several labels a row have a threshold each, which only ``info`` lists in full.
    asked = info["options"]["positive"] is not None
    say_thresholds(info if asked else info | {"thresholds": []})
    if job.output is not None:
        say(Message("Saved the model to {path}.", path=job.output))
    if job.report is not None and (info["validation"] or info["test"]):
        say(Message("Saved the report to {path}.", path=job.report))
