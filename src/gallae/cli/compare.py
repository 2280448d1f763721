"""``gallae compare``."""

from typing import Annotated, Any

from typer import Argument, Option

from gallae.cli import inputs
from gallae.cli import training_flags as flags
from gallae.cli.app import JsonFlag, Seed, Threads, new_app
from gallae.cli.console import say, say_json, say_table
from gallae.cli.outputs import check_table
from gallae.files.tables.documents import Documents, place_columns, place_name
from gallae.files.tables.table import counted
from gallae.files.tables.writing import write_table
from gallae.jobs import comparing
from gallae.model.model import classifier_of, load
from gallae.runtime.messages import excerpt, listed

app = new_app()

_VERDICTS = {
    "better": "The new model is better than the old one.",
    "worse": "The new model is worse than the old one.",
    "mixed": "The new model is better by one score and worse by the other.",
    "unclear": "Neither model is clearly better on these rows.",
}
_ANSWERS = ("label", "old", "new")
_CLASSES, _ROWS = 20, 10


@app.command()
def compare(
    old: Annotated[str, Argument(metavar="OLD", help="The model in use.")],
    new: Annotated[str, Argument(metavar="NEW", help="The model that may replace it.")],
    data: inputs.Data,
    output: Annotated[
        str | None,
        Option("-o", "--output", metavar="OUT", help="Write the rows whose answers differ."),
    ] = None,
    text: inputs.Text = None,
    label: inputs.Label = None,
    label_map: flags.LabelMap = None,
    label_separator: inputs.LabelSeparator = None,
    sheet: inputs.Sheet = None,
    encoding: inputs.Encoding = None,
    separator: inputs.Separator = None,
    raw: inputs.Raw = False,
    seed: Seed = 0,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """Say whether a new model is better than an old one, for which classes and in which rows."""
    check_table(output, data, [old, new, label_map], as_json)
    before, after = load(old), load(new)
    earlier, later = (classifier_of(model).about["columns"] for model in (before, after))
    own = inputs.remembered(earlier | {key: x for key, x in later.items() if x}, label_separator)
    rows = inputs.read_input(
        data, text, label, sheet=sheet, encoding=encoding, separator=separator, **own
    )
    result = comparing.compare(
        before, after, rows.texts, rows.labels, label_map=label_map, seed=seed, threads=threads
    )
    changes, mark = result["changes"], own["label_separator"] or "|"
    if output is not None:
        places = place_columns(rows)
        table = (
            [*(column[x["row"]] for column in places.values()), *_cells(x, rows, mark)]
            for x in changes
        )
        write_table(output, [*places, "change", *_ANSWERS, "text"], table, raw)
    if as_json:
        placed = [x | {"file": rows.files[x["row"]], "row": rows.rows[x["row"]]} for x in changes]
        say_json(result | {"changes": placed, "output": output})
    elif output != "-":
        _say_scores(result)
        _say_changes(result, rows, mark)
        if output is not None:
            say(f"\nSaved {counted(len(changes), 'changed row')} to {output}.")


def _cells(change: dict[str, Any], rows: Documents, mark: str) -> list[Any]:
    answers = (change[name] for name in _ANSWERS)
    joined = (mark.join(map(str, x)) if isinstance(x, list) else x for x in answers)
    return [change["change"], *joined, rows.texts[change["row"]]]


def _say_scores(result: dict[str, Any]) -> None:
    def cells(entry: dict[str, Any]) -> list[Any]:
        change = "{:+.3f} ({:+.3f} to {:+.3f})".format(entry["difference"], *entry["interval"])
        return [entry["old"], entry["new"], change, entry["verdict"]]

    header = ["old", "new", "change (95% interval)", "verdict"]
    say(f"{_VERDICTS[result['verdict']]}\n")
    scores = {"accuracy": result["accuracy"], "macro-F1": result["macro_f1"]}
    say_table([counted(result["rows"], "row"), *header], ([x, *cells(scores[x])] for x in scores))
    classes = result["classes"]
    telling = sorted(classes, key=lambda x: (x["verdict"] == "unclear", -abs(x["difference"])))
    shown = sorted(telling[:_CLASSES], key=lambda x: x["difference"])
    say(f"\nF1 of the {_CLASSES} classes that changed most" if len(classes) > _CLASSES else "\nF1")
    say_table(
        ["class", "rows", *header], ([str(x["label"]), x["support"], *cells(x)] for x in shown)
    )
    lists = {
        "Only the new model has": result["added_labels"],
        "Only the old model has": result["removed_labels"],
        "Counted as one, by a label map": [f"{a} → {b}" for a, b in result["renamed"].items()],
    }
    for title, labels in lists.items():
        if labels:
            say(f"{title}: {listed(list(map(str, labels)), 10)}.")


def _say_changes(result: dict[str, Any], rows: Documents, mark: str) -> None:
    changes = result["changes"]
    say(
        f"\n{counted(len(changes), 'answer')} changed: {result['fixed']:,} became right and "
        f"{result['broken']:,} became wrong."
    )
    if len(changes) > _ROWS:
        say(f"These are the first {_ROWS}. -o FILE writes them all.")
    if changes:
        cells = ((place_name(rows, x["row"]), _cells(x, rows, mark)) for x in changes[:_ROWS])
        table = ([place, *each[:-1], excerpt(each[-1], 50)] for place, each in cells)
        say_table(["where", "change", *_ANSWERS, "text"], table)
