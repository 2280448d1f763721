"""``gallae tune``."""

from collections.abc import Mapping
from typing import Annotated, Any

from typer import Option

from gallae.cli import inputs, training_flags
from gallae.cli.app import new_app, with_flags
from gallae.cli.console import say, say_table
from gallae.cli.inputs import flag
from gallae.cli.train import MODEL_OUTPUT, saving_job, say_trained
from gallae.runtime.messages import Message

app = new_app()

_SHOWN_TRIALS = 30
_SEARCH = {
    "search": flag(str, "--search", "manual|grid|random|bayes", Message("Default: by the space.")),
    "space": flag(str, "--space", "FILE.toml", Message("The values to try for each setting.")),
    "trials": flag(int, "--trials", "N", Message("The most trials. Default: the grid, or 30.")),
    "seconds": flag(float, "--seconds", "X", Message("Start no trial after this long.")),
}
_NARROWING = {
    "method": flag(str, "--method", "nb|knn|svm|logistic|nbsvm", Message("Try only this one.")),
    "settings": flag(list[str], "--set", "KEY=VALUE", Message("Fix a setting in every trial.")),
}


@app.command(
    help=Message(
        "Search for the best features, weighting and classifier. Finished trials are kept in "
        "MODEL.trials, so the same command resumes an interrupted search."
    )
)
@with_flags(
    MODEL_OUTPUT,
    _SEARCH,
    _NARROWING,
    training_flags.TEST,
    training_flags.REPORT,
    training_flags.without("effort", "encoder", "like", "unlabelled"),
    training_flags.CLUSTER,
)
def tune(
    data: inputs.Data,
    metric: Annotated[
        str, Option(metavar="NAME", help=Message("What ranks the trials, such as accuracy."))
    ] = "macro_f1",
    **flags: Any,
) -> None:
    from gallae.jobs.tuning import SearchRequest, run_tuning

    search, *budget = map(flags.pop, _SEARCH)
    job, as_json = saving_job(data, flags)
    space, trials, seconds = budget
    metric, journal = metric.lower().replace("-", "_"), f"{job.output}.trials"
    request = SearchRequest(search and search.lower(), space, trials, seconds, metric, journal)
    trained = run_tuning(job, request)
    if not as_json:
        _say_leaderboard(trained.search, trained.trials or [])
    say_trained(job, trained, as_json)


def _say_leaderboard(about: Mapping[str, Any], trials: list[dict[str, Any]]) -> None:
    facts = {name: about[name] for name in ("metric", "split", "rows")}
    say(Message("Trials by {metric}, on {split} of {rows:,} rows", **facts))
    say()
    say_table(
        [Message("trial"), Message("training"), Message("validation"), Message("settings")],
        [
            [each["number"], each["training"], each["validation"], _spell(each["settings"])]
            for each in trials[:_SHOWN_TRIALS]
        ],
    )
    if (more := len(trials) - _SHOWN_TRIALS) > 0:
        say(Message("and {more:,} more, which --json and --report list.", more=more))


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
