"""Coders' agreement in plain words, and its page."""

from collections.abc import Mapping
from typing import Any

from gallae.analysis.quotes import masked_quotes
from gallae.evaluation.agreement import reliability
from gallae.files.atomic import PathLike
from gallae.report.shell import language_of, shorten, write_page
from gallae.runtime.messages import Message
from gallae.sheets.sheet import Sheet

_QUOTED_ROWS, _QUOTE_LENGTH = 100, 200
#: A word for each result of ``reliability``.
RELIABILITY = {
    "reliable": Message("reliable"),
    "tentative": Message("tentative"),
    "unreliable": Message("unreliable"),
    None: Message("too few rows"),
}


def agreement_in_words(found: Mapping[str, Any]) -> list[str]:
    """What ``measure_agreement`` found, for a reader who has never heard of alpha."""
    low, high = found["agreement_interval"]
    said: list[str] = [
        Message(
            "On the {rows:,} {rows:row|rows} that several coders labelled, two of them give the "
            "same answer {share:.1%} of the time (95% interval: {low:.1%} to {high:.1%}).",
            rows=found["rows"],
            share=found["agreement"],
            low=low,
            high=high,
        )
    ]
    if found["alpha"] is None:
        return [*said, Message("Only one answer was used, so chance alone would agree as often.")]
    low, high = found["alpha_interval"]
    said.append(
        Message(
            "Krippendorff's α is {alpha:.3f} ({low:.3f} to {high:.3f}), where 0 is chance and 1 "
            "is full agreement.",
            alpha=found["alpha"],
            low=low,
            high=high,
        )
    )
    verdicts = {
        "reliable": Message("From 0.8, labels are usually taken to be reliable."),
        "tentative": Message("Between 0.667 and 0.8, labels support only tentative conclusions."),
        "unreliable": Message(
            "Under 0.667, labels are too unreliable to draw conclusions from. Describe the "
            "classes better, and label again."
        ),
    }
    said.append(verdicts[found["reliability"]])
    if reliability(low) != reliability(high):
        said.append(Message("With more rows in common, that verdict could still change."))
    if found["metric"] == "ordinal":
        said.append(Message("The labels have an order, so a near miss counts for less in α and κ."))
    if found["metric"] == "sets":
        said.append(
            Message(
                "Two answers are the same only if all their labels are. α and κ go label by label."
            )
        )
    return said


def coders_in_words(coders: Mapping[str, Any]) -> list[str]:
    """What a model's training found of its coders. ``beside_coders`` gives the figures."""
    said: list[str] = [
        Message(
            "Of the {rows:,} {rows:row|rows} that several coders labelled, {disputed:,} "
            "{disputed:is|are} in dispute and {settled:,} {settled:was|were} settled.",
            **coders,
        )
    ]
    if coders["compared"]:
        said.append(
            Message(
                "On {rows:,} such {rows:row|rows}, held out, the model agrees with a coder "
                "{model:.1%} of the time. The coders agree with each other {coders:.1%} of the "
                "time.",
                **coders["compared"],
            )
        )
    return said


def confused_names(labels: list[Any]) -> list[str]:
    return [Message("(left out)") if label is None else str(label) for label in labels]


def write_agreement_page(
    path: PathLike,
    found: Mapping[str, Any],
    sheet: Sheet,
    *,
    examples: bool,
    masked: bool,
    lang: str | None,
) -> None:
    disputes = sheet.record.disputes()
    rows = sorted(disputes)[: _QUOTED_ROWS if examples else 0]
    texts = [" ".join(sheet.texts[row].split()) for row in rows]
    quotes = masked_quotes(texts, _QUOTE_LENGTH) if masked else texts
    quoted = [
        {
            "place": sheet.place_name(row),
            "text": shorten(quote, _QUOTE_LENGTH),
            "votes": {
                name: " + ".join(x) or Message("(none)") if isinstance(x, list) else str(x)
                for name, x in disputes[row].items()
            },
        }
        for row, quote in zip(rows, quotes, strict=True)
    ]
    write_page(
        path,
        "agreement.html",
        lang or language_of(sheet.texts),
        found=found,
        words=agreement_in_words(found),
        disputes=quoted,
        verdicts=RELIABILITY,
        confused_names=confused_names,
    )
