"""``gallae tune``."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from gallae.cli import inputs
from gallae.cli import training_flags as flags
from gallae.cli.app import JsonFlag, Threads, new_app
from gallae.cli.console import asked_language, note, say, say_table
from gallae.cli.training_job import Job
from gallae.files.atomic import check_output
from gallae.jobs.training import make_options
from gallae.jobs.tuning import spread_over
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.threads import limit_threads
from gallae.training.options import parse_settings
from gallae.training.search.run import SearchRequest, SearchRun, run_search

app = new_app()

_SHOWN_TRIALS = 30

Search = Annotated[
    str | None,
    Option("--search", metavar="manual|grid|random|bayes", help="Default: by the space."),
]
SpaceFile = Annotated[
    str | None, Option("--space", metavar="FILE.toml", help="The values to try for each setting.")
]
Trials = Annotated[
    int | None, Option("--trials", metavar="N", help="The most trials. Default: the grid, or 30.")
]
Seconds = Annotated[
    float | None, Option("--seconds", metavar="X", help="Start no trial after this long.")
]
MetricName = Annotated[
    str, Option("--metric", metavar="NAME", help="What ranks the trials, such as accuracy.")
]
OneMethod = Annotated[
    str | None, Option("--method", metavar="nb|knn|svm|logistic|nbsvm", help="Try only this one.")
]
Fixed = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Fix a setting in every trial.")
]


@app.command()
def tune(
    data: inputs.Data,
    output: flags.Output = None,
    search: Search = None,
    space: SpaceFile = None,
    trials: Trials = None,
    seconds: Seconds = None,
    metric: MetricName = "macro_f1",
    cluster: flags.Cluster = None,
    text: inputs.Text = None,
    label: inputs.Label = None,
    test: flags.Test = None,
    report: flags.Report = None,
    no_examples: flags.NoExamples = False,
    method: OneMethod = None,
    settings: Fixed = None,
    validation: flags.Validation = None,
    folds: flags.Folds = None,
    group: flags.Group = None,
    time: flags.Time = None,
    positive: flags.Positive = None,
    min_precision: flags.MinPrecision = None,
    min_recall: flags.MinRecall = None,
    beta: flags.Beta = None,
    threshold: flags.Threshold = None,
    auto_accuracy: flags.AutoAccuracy = None,
    mask: flags.Mask = None,
    label_map: flags.LabelMap = None,
    label_separator: inputs.LabelSeparator = None,
    user_words: flags.UserWords = None,
    sheet: inputs.Sheet = None,
    encoding: inputs.Encoding = None,
    separator: inputs.Separator = None,
    seed: flags.TrainingSeed = None,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """Search for the best features, weighting and classifier.

    Finished trials are kept in MODEL.trials, so the same command resumes an interrupted search.
    """
    options = make_options(
        method=method and method.lower(),
        settings=parse_settings(settings or []),
        seed=seed,
        validation=validation and validation.lower(),
        folds=folds,
        positive=positive,
        min_precision=min_precision,
        min_recall=min_recall,
        beta=beta,
        threshold=threshold,
        auto_accuracy=auto_accuracy,
        mask=mask,
        label_map=label_map,
        user_words=user_words,
    )
    reading = inputs.remembered({}, label_separator)
    reading |= {
        "text": text,
        "label": label,
        "sheet": sheet,
        "encoding": encoding,
        "separator": separator,
    }
    job = Job(
        data, output, reading, group, time, test, report, asked_language.get(), not no_examples
    )
    journal, metric = f"{job.model_path}.trials", metric.lower().replace("-", "_")
    request = SearchRequest(search and search.lower(), space, trials, seconds, metric, journal)
    job.check([label_map, user_words, space])
    check_output(journal, [*data, test, label_map, user_words, space])
    if report is not None and Path(report).resolve() == Path(journal).resolve():
        raise GallaeValueError(f"{report} is where the trials are kept. Give another name.")
    with limit_threads(threads):
        dataset = job.read(options)
        found = run_search(dataset, options, request, spread_over(cluster))
        _note_budget(found, journal)
        if not as_json:
            _say_leaderboard(found)
        job.conclude(found.run, as_json, found.trials, search=found.about)


def _note_budget(found: SearchRun, journal: str) -> None:
    if resumed := found.about["resumed"]:
        note(f"Resumed: took {resumed:,} of the trials from {journal}.")
    if len(found.trials) < (grid := found.about["grid"] or 0):
        note(f"The budget ended after {len(found.trials):,} of the {grid:,} trials.")


def _say_leaderboard(found: SearchRun) -> None:
    about, trials = found.about, found.trials
    say(f"Trials by {about['metric']}, on {about['split']} of {about['rows']:,} rows\n")
    say_table(
        ["trial", "training", "validation", "settings"],
        [
            [each["number"], each["training"], each["validation"], _spell(each["settings"])]
            for each in trials[:_SHOWN_TRIALS]
        ],
    )
    if len(trials) > _SHOWN_TRIALS:
        say(f"and {len(trials) - _SHOWN_TRIALS:,} more, which --json and --report list.")


def _spell(settings: Mapping[str, Any]) -> str:
    """As --method and --set take them."""

    def value(given: Any) -> str:
        if isinstance(given, Mapping):
            return ",".join(f"{name}:{each}" for name, each in given.items())
        if isinstance(given, list | tuple):
            return ",".join(map(str, given))
        return str(given).lower() if given is None or isinstance(given, bool) else str(given)

    own = (f"{name}={value(given)}" for name, given in settings.items() if name != "method")
    return " ".join([settings["method"], *own])
