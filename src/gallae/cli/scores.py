"""Printing scores."""

from typing import TYPE_CHECKING, Any

from gallae.cli.console import say, say_table
from gallae.runtime.messages import Message, listed

if TYPE_CHECKING:
    from gallae.model.classifier import Classifier

# The confusion matrix is printed up to this many labels. --json always has it.
_MATRIX_LABELS = 12
_AVERAGES = {
    "macro": Message("(macro average)"),
    "weighted": Message("(weighted average)"),
    "micro": Message("(micro average)"),
}


def say_title(title: str, scores: dict[str, Any]) -> None:
    say(Message("{title} ({rows:,} {rows:row|rows})", title=title, rows=scores["rows"]))
    say()


def say_scores(title: str, scores: dict[str, Any], details: bool = False) -> None:
    """Print the classes and the headline scores. ``details`` adds all else that was measured."""
    say_title(title, scores)
    say_classes(scores, details)
    say_headline(scores)


def say_classes(scores: dict[str, Any], details: bool = False) -> None:
    columns = {Message("precision"): "precision", Message("recall"): "recall", "F1": "f1"}
    if scores["beta"] != 1:
        columns[f"F{scores['beta']:g}"] = "fbeta"
    if details:
        columns[Message("FP rate")] = "false_positive_rate"
        columns |= {"ROC AUC": "roc_auc", "PR AUC": "average_precision"}
    rows = [
        [str(c["label"]), c["support"], *(c[key] for key in columns.values())]
        for c in scores["classes"]
    ]
    for name, shown in _AVERAGES.items() if details else ():
        values = (scores if name == "macro" else {}) | scores["averages"][name]
        rows.append([shown, None, *(values.get(key) for key in columns.values())])
    say_table([Message("label"), Message("rows"), *columns], rows)
    say()
    if details and not scores["multi_label"] and len(scores["labels"]) <= _MATRIX_LABELS:
        names = list(map(str, scores["labels"]))
        matrix = zip(names, scores["confusion"], strict=True)
        say_table([Message("true \\ predicted"), *names], [[name, *row] for name, row in matrix])
        say()


def say_headline(scores: dict[str, Any], review: bool = True) -> None:
    baseline = scores["baseline"]
    names = {
        "macro_f1": Message("macro-F1"),
        "accuracy": Message("exact match") if scores["multi_label"] else Message("accuracy"),
    }
    rows = [
        [name, scores[key], interval(*scores["intervals"][key]), baseline[key]]
        for key, name in names.items()
    ]
    for level in scores.get("levels", [])[:-1]:
        title = Message("accuracy in {level}", level=level["level"])
        rows.append([title, level["accuracy"], interval(*level["intervals"]["accuracy"]), None])
    others = {
        "mean_absolute_error": Message("mean absolute error"),
        "weighted_kappa": Message("weighted kappa"),
        "mean_cost": Message("mean cost"),
    }
    rows += [[name, scores[key], None, None] for key, name in others.items() if key in scores]
    majority = Message("majority baseline ({label})", label=baseline["label"])
    say_table(["", Message("score"), Message("95% interval"), majority], rows)
    if unscored := scores.get("unscored_labels"):
        say()
        say(Message("No held-out row has {labels}.", labels=listed(list(map(str, unscored)), 10)))
    if review and scores["coverage"] < 1:
        say()
        say(_review(1 - scores["coverage"], scores["answered_accuracy"]))


def interval(low: float, high: float) -> str:
    return Message("{low:.3f} to {high:.3f}", low=low, high=high)


def _review(share: float, right: float | None) -> str:
    if right is None:
        return Message("{share:.1%} of the rows need review.", share=share)
    return Message(
        "{share:.1%} of the rows need review, and {right:.1%} of the others are right.",
        share=share,
        right=right,
    )


def say_validation_scores(classifier: "Classifier", marking: bool, classes: bool = True) -> None:
    """What to expect of the blank rows, and then the scores on the labelled ones if they are fair.

    With ``marking``, the model marks for review the rows that it can't answer alone.
    """
    _say_model_scores(classifier, marking, classes)
    if classifier.training.llm:
        _say_assistance(classifier.training.llm)
    if coders := classifier.training.coders:
        from gallae.report.agreement import coders_in_words

        say()
        for sentence in coders_in_words(coders):
            say(sentence)
        if coders["disputed"]:
            say(Message("To settle the disputes, run gallae agree with -o disputed.xlsx"))


def _say_assistance(summary: dict[str, Any]) -> None:
    from gallae.report.assistance import accuracies, assistance_in_words

    say()
    for sentence in assistance_in_words(summary):
        say(sentence)
    if rows := [[x, y["accuracy"], interval(y["low"], y["high"])] for x, y in accuracies(summary)]:
        say()
        titles = Message("on the blank rows"), Message("accuracy"), Message("95% interval")
        say_table(list(titles), rows)


def _say_model_scores(classifier: "Classifier", marking: bool, classes: bool) -> None:
    forecast, training = classifier.forecast, classifier.training
    if (scores := training.validation) is None:
        return
    say()
    if forecast.cautious:
        say(forecast.withheld or "")
        if forecast.wants_sample:
            say(Message("Draw it with gallae sample -n {rows}", rows=forecast.rows_wanted))
        if marking and forecast.blank:
            say(Message("Until then, guesses are marked for review with caution."))
        return
    if (estimate := forecast.estimate) is not None:
        say(
            Message(
                "About {accuracy:.0%} of the guesses for the {blank:,} blank {blank:row|rows} are "
                "right (95% interval: {low:.0%} to {high:.0%}).",
                blank=forecast.blank,
                **estimate._asdict(),
            )
        )
        say(estimate.source)
        _say_automation(classifier.automation, marking)
        say()
    if forecast.skewed:
        if classes:
            say_title(Message("The labelled rows, which may be easier or harder"), scores)
            say_classes(scores)
        return
    say_title(Message("Validated on {split}", split=training.split), scores)
    if classes:
        say_classes(scores)
    say_headline(scores, review=False)
    if estimate is None:
        say()
        _say_automation(classifier.automation, marking)


def _say_automation(found: dict[str, Any], marking: bool) -> None:
    if not found["met"]:
        say(
            Message(
                "No rows could be automated at {goal:.0%} accuracy yet. Label more of them.",
                **found,
            )
        )
    elif marking:
        say(
            Message(
                "The surest {share:.0%} need no review, and about {accuracy:.0%} of those are "
                "right.",
                **found,
            )
        )
    else:
        say(
            Message(
                "The surest {share:.0%} of the rows could be automated, and about {accuracy:.0%} "
                "of those are right. --auto-accuracy {goal:g} marks the others for review.",
                **found,
            )
        )


def say_rules(info: dict[str, Any]) -> None:
    if not info["rules"]:
        return
    review = Message("(review)")
    rows = [
        [x["rule"], review if x["label"] is None else str(x["label"])]
        + [x[count] for count in ("fired", "labelled", "disagreed")]
        for x in info["rules"]
    ]
    counts = Message("fires on"), Message("of them labelled"), Message("labels disagree")
    say_table([Message("rule"), Message("label"), *counts], rows)
    say()


def say_thresholds(info: dict[str, Any]) -> None:
    for each in info["thresholds"]:
        say(Message("{label} is chosen from a probability of {threshold:.3f}.", **each))
    if (below := max(info["review_below"], info["min_confidence"])) > 1:
        say(Message("Every row needs review."))
    elif below:
        say(Message("A row needs review below a confidence of {below:.3f}.", below=below))
