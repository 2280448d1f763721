"""Printing scores."""

from typing import Any

from gallae.cli.console import say, say_table

# The confusion matrix is printed up to this many labels. --json always has it.
_MATRIX_LABELS = 12


def say_scores(title: str, scores: dict[str, Any], details: bool = False) -> None:
    """Print the classes and the headline scores. ``details`` adds all else that was measured."""
    say(f"{title} ({scores['rows']:,} rows)\n")
    columns = {"precision": "precision", "recall": "recall", "F1": "f1"}
    if scores["beta"] != 1:
        columns[f"F{scores['beta']:g}"] = "fbeta"
    if details:
        columns |= {
            "FP rate": "false_positive_rate",
            "ROC AUC": "roc_auc",
            "PR AUC": "average_precision",
        }
    rows = [
        [str(c["label"]), c["support"], *(c[key] for key in columns.values())]
        for c in scores["classes"]
    ]
    for name in ("macro", "weighted", "micro") if details else ():
        values = (scores if name == "macro" else {}) | scores["averages"][name]
        rows.append([f"({name} average)", None, *(values.get(key) for key in columns.values())])
    say_table(["label", "rows", *columns], rows)
    say()
    if details and not scores["multi_label"] and len(scores["labels"]) <= _MATRIX_LABELS:
        names = list(map(str, scores["labels"]))
        matrix = zip(names, scores["confusion"], strict=True)
        say_table(["true \\ predicted", *names], [[name, *row] for name, row in matrix])
        say()
    say_headline(scores)


def say_headline(scores: dict[str, Any]) -> None:
    baseline = scores["baseline"]
    names = {
        "macro_f1": "macro-F1",
        "accuracy": "exact match" if scores["multi_label"] else "accuracy",
    }
    say_table(
        ["", "score", "95% interval", f"majority baseline ({baseline['label']})"],
        [
            [name, scores[key], "{:.3f} to {:.3f}".format(*scores["intervals"][key]), baseline[key]]
            for key, name in names.items()
        ],
    )
    if scores["coverage"] < 1:
        rest = scores["answered_accuracy"]
        right = "" if rest is None else f", and {rest:.1%} of the others are right"
        say(f"\n{1 - scores['coverage']:.1%} of the rows need review{right}.")


def say_thresholds(info: dict[str, Any]) -> None:
    for each in info["thresholds"]:
        say(f"{each['label']} is chosen from a probability of {each['threshold']:.3f}.")
    if info["review_below"]:
        say(f"A row needs review below a confidence of {info['review_below']:.3f}.")
