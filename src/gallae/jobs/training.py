"""Training: read the rows, fit and validate a model, test it, save it and report on it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from gallae.files.atomic import PathLike
from gallae.files.tables.writing import write_table
from gallae.jobs.assisting import train_assisted, with_language_model
from gallae.jobs.job import Job
from gallae.jobs.outputs import check_outputs
from gallae.jobs.project_answers import stored_answers
from gallae.model.model import Model
from gallae.runtime.errors import GallaeTypeError, GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import warn
from gallae.sheets.columns import ColumnRoles, LabelNeed
from gallae.sheets.sheet import Sheet
from gallae.training import memory
from gallae.training.run import TrainingRun, train_model

if TYPE_CHECKING:
    from gallae.llm.answers import LlmAnswers
    from gallae.llm.teaching import Assistance

Values = Iterable[Any]

_FOR_ROWS_IN_MEMORY = ("test", "report", "lang", "examples")


@dataclass(frozen=True, eq=False)
class Trained:
    """``skipped`` counts the rows that taught nothing, by reason. ``trials`` are a search's."""

    run: TrainingRun
    skipped: dict[str, int]
    trials: list[dict[str, Any]] | None = None
    search: dict[str, Any] = field(default_factory=dict)
    assistance: "Assistance | None" = None

    @property
    def model(self) -> Model:
        return self.run.model

    @property
    def sheet_model(self) -> Model:
        """The model for the sheet's own blank rows, some of which a language model has seen."""
        return self.model if self.assistance is None else self.assistance.for_sheet(self.model)


def run_training(job: Job) -> Trained:
    """Train as the job says. The model is saved if the job has an ``output``."""
    check_outputs(job, model=job.output)
    with job.running():
        if job.stream or job.cluster is not None:
            return _train_in_shards(job)
        return train_on(job, job.read(LabelNeed.REQUIRED, to_train=True))


def train_on(
    job: Job, sheet: Sheet, *, automated: bool = False, answers: "LlmAnswers | None" = None
) -> Trained:
    """``automated`` makes the model mark rows for review even if no accuracy was asked for.

    ``answers`` are what a language model said earlier, which a project has with its rows. The job's
    own language model, if it has one, adds to them.
    """
    if sheet.classes and not job.options.classes:
        job = replace(job, options=job.options.updated(classes=sheet.classes))
    test, dataset = test_rows(job, sheet.roles), job.dataset(sheet)
    answers = answers or stored_answers(sheet, job.options)
    if job.llm is None and answers is None:
        run, assistance = train_model(dataset, job.options), None
    else:
        assistance = train_assisted(dataset, job.options, job.llm, answers)
        run = assistance.run
    if automated and job.options.auto_accuracy is None:
        run = replace(run, model=run.automated())
    skipped = {reason: len(rows) for reason, rows in dataset.skipped.items()}
    return conclude(job, Trained(run, skipped, assistance=assistance), test)


def test_rows(job: Job, roles: ColumnRoles) -> Sheet | None:
    return None if job.test is None else job.read_beside(job.test, roles, LabelNeed.FOR_SCORING)


def conclude(job: Job, trained: Trained, test: Sheet | None) -> Trained:
    """Test the model, save it, and write the report."""
    run = trained.run
    if test is not None:
        run = run.tested_on(test.texts, test.labels, columns=test.used, file_rows=test.file_rows)
    trained = replace(trained, run=run)
    if job.output is not None:
        run.model.save(job.output)
    if job.held_out is not None and run.validated is not None:
        _write_held_out(job.held_out, run)
    if job.report is not None and run.model.validation is None and test is None:
        warn(Message("No report was written, since nothing was validated or tested."))
    elif job.report is not None:
        from gallae.report.page import write_report

        shown: dict[str, Any] = {"trials": trained.trials, "examples": job.examples}
        write_report(
            job.report,
            trained.sheet_model,
            run=run,
            tested=run.tested,
            lang=job.lang,
            masked=job.options.mask,
            **shown,
        )
    return trained


def _write_held_out(path: PathLike, run: TrainingRun) -> None:
    """Rows are numbered as in their file, or else from 1."""
    held, places = run.model.held_out(), run.validated.file_rows
    rows = [places[row] if places else row + 1 for row in held.pop("row")]
    held |= {x: run.validated.labels.joined(held[x], "|") for x in ("label", "predicted")}
    held = {"row": rows, "text": run.validated.texts} | held
    write_table(path, list(held), zip(*held.values(), strict=True))


def _train_in_shards(job: Job) -> Trained:
    from gallae.training.streaming.run import FileTraining, train_streaming

    reading, limit, tests = job.reading, memory.parse_size(job.memory), []
    whole: dict[str, Any] = {
        "--level": reading.level or (not reading.label and reading.preferred("level")),
        "--use": reading.use or reading.preferred("use"),
        "--weight": reading.weight,
        "--coder": reading.coder,
    }
    whole["--classes"] = job.options.classes
    whole["--llm"] = job.llm
    whole["--unlabelled"] = job.unlabelled is not None
    if flag := next((flag for flag, given in whole.items() if given), None):
        raise GallaeValueError(
            Message(
                "{flag} needs all the rows in memory. Leave it out, or train without --stream and "
                "--cluster.",
                flag=flag,
            )
        )
    if job.test is not None and limit is not None:
        memory.check_test_file(job.test, memory.Budget.of(limit, job.options).room // 2)

    files = FileTraining(
        job.data, reading, job.options, limit, lambda roles: tests.append(test_rows(job, roles))
    )
    if job.cluster is None:
        run, summary = train_streaming(files)
    else:
        from gallae.cluster.training import train_on_cluster

        run, summary = train_on_cluster(files, job.cluster)
    return conclude(job, Trained(run, dict(summary.skipped)), tests[0])


def train(
    texts: Any,
    labels: Values | None = None,
    *,
    effort: str | None = None,
    method: str | None = None,
    set: Mapping[str, Any] | None = None,
    seed: int | None = None,
    threads: int | None = None,
    memory: str | int | None = None,
    validation: str | None = None,
    folds: int | None = None,
    group: Values | None = None,
    time: Values | None = None,
    weights: Values | None = None,
    columns: Mapping[str, Values] | None = None,
    levels: Mapping[str, Values] | None = None,
    unlabelled: Any = None,
    classes: Mapping[Any, str | None] | Values | PathLike | None = None,
    positive: Any = None,
    min_precision: float | None = None,
    min_recall: float | None = None,
    beta: float | None = None,
    threshold: float | None = None,
    auto_accuracy: float | None = None,
    min_confidence: float | None = None,
    rules: Mapping[Any, Any] | Values | PathLike | None = None,
    costs: Mapping[Any, float] | PathLike | None = None,
    order: Values | None = None,
    mask: bool | None = None,
    label_map: Mapping[Any, Any] | PathLike | None = None,
    user_words: Values | PathLike | None = None,
    encoder: PathLike | None = None,
    llm: str | None = None,
    llm_model: str | None = None,
    llm_rows: int | None = None,
    like: Model | PathLike | None = None,
    test: Any = None,
    report: PathLike | None = None,
    lang: str | None = None,
    examples: bool = True,
    progress: Callable[[str], object] | None = None,
    **settings: Any,
) -> Model:
    """Train and validate a classifier. The options are the flags of ``gallae train``.

    A label is a string, a number or a boolean, a list of them if rows have several, or None if the
    row isn't labelled yet. ``group``, ``time`` and ``weights`` give a value for each text, and
    ``columns`` and ``levels`` map names to such values. ``test`` is a pair of texts and labels.
    ``classes`` names the classes, or maps each to a description: with it, no row needs a label.
    A method's settings go in ``set`` or as keywords, as in ``method="knn", k=7``.

    ``rules`` maps phrases and /patterns/ to the label that each forces, or to None for review.
    ``costs`` maps (true, predicted) to what that mistake costs. ``order`` lists a scale's labels.
    ``llm`` is the address of a language model, ``llm_model``, to ask about up to ``llm_rows`` rows.

    A file or a data frame may take the place of the texts and labels. Its columns are then named
    as on the command line: ``train(frame, text="body", label="team", use=["channel"])``.
    """
    return run_training(Job.of_texts(**with_language_model(arguments(locals())))).model


def train_files(
    source: Any,
    text: Any = None,
    label: Any = None,
    *,
    memory: str | int | None = None,
    cluster: str | None = None,
    group: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    label_separator: str | None = None,
    threads: int | None = None,
    progress: Callable[[str], object] | None = None,
    **options: Any,
) -> Model:
    """Train on files without holding them in memory, like ``gallae train --stream``.

    ``memory`` is a limit such as ``"2GB"``. ``cluster`` is a Dask scheduler's address, or
    ``"local"``. ``group`` names a column. The other options are those of ``gallae.train``.
    """
    given = arguments(locals(), "options")
    if strays := [name for name in _FOR_ROWS_IN_MEMORY if name in options]:
        raise GallaeTypeError(
            Message(
                "train_files has no option {name!r}. Use the command: gallae train --stream",
                name=strays[0],
            )
        )
    return run_training(Job.of(given.pop("source"), stream=True, **given)).model


def arguments(names: Mapping[str, Any], rest: str = "settings") -> dict[str, Any]:
    """A function's ``locals()`` at its start, with its ``**rest`` among the other keywords."""
    return {name: value for name, value in names.items() if name != rest} | names[rest]
