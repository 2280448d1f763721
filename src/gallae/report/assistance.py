"""A language model's help in words. gallae counted every number here, and the model wrote none."""

from collections.abc import Iterator, Mapping
from typing import Any

from gallae.runtime.messages import Message, joined, listed

_FAULTS = {
    "refused": Message("refused"),
    "cut_off": Message("cut off"),
    "unreadable": Message("unreadable"),
    "failed": Message("server errors"),
}
_CONTENDERS = {
    "alone": Message("gallae alone"),
    "llm_alone": Message("the language model alone"),
    "together": Message("both together"),
}
# A class is named as weak if it got at most half of at least so many rows right.
_FEWEST_JUDGED = 4


def accuracies(summary: Mapping[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """Each one's name and its estimate for the blank rows, if there are two to compare."""
    known: list[Any] = [(name, summary[key]) for key, name in _CONTENDERS.items() if summary[key]]
    return known if len(known) > 1 else []


def assistance_in_words(summary: Mapping[str, Any]) -> list[Message]:
    """From ``TrainingSummary.llm``."""
    return [*_asking(summary), *_checking(summary), *_outcome(summary)]


def proposal_in_words(proposal: Mapping[str, str]) -> Message:
    named = Message("The language model proposes “{name}”.", name=proposal["name"])
    return joined(filter(None, [named, proposal["description"]]))


def _asking(summary: Mapping[str, Any]) -> Iterator[Message]:
    if not summary["asked"]:
        return
    usage = summary["usage"]
    yield Message(
        "The language model {model} was asked about {asked:,} {asked:row|rows} (new requests: "
        "{requests:,}, from the cache: {cached:,}, tokens: {tokens:,}).",
        model=summary["model"],
        asked=summary["asked"],
        requests=usage["requests"],
        cached=usage["cached"],
        tokens=usage["prompt_tokens"] + usage["completion_tokens"],
    )
    if unanswered := summary["unanswered"]:
        counts = (joined([_FAULTS[why], f"{count:,}"], ": ") for why, count in unanswered.items())
        yield Message("Some rows got no answer ({counts}).", counts=joined(counts, ", "))


def _checking(summary: Mapping[str, Any]) -> Iterator[Message]:
    if summary["checked"]["rows"]:
        yield Message(
            "Without seeing people's labels, it agreed with {right:,} of {rows:,}.",
            **summary["checked"],
        )
    judged = (x for x in summary["classes"] if x["rows"] >= _FEWEST_JUDGED)
    weak = [
        f"{x['label']} ({x['right']}/{x['rows']})" for x in judged if 2 * x["right"] <= x["rows"]
    ]
    if weak and summary["used"]:
        yield Message(
            "It often missed {classes}, and its answers were weighed accordingly.",
            classes=listed(weak, 5),
        )


def _outcome(summary: Mapping[str, Any]) -> Iterator[Message]:
    if summary["stopped"] == "failed" and summary["used"]:
        yield Message("The language model's server failed. Run this again to ask about the rest.")
    elif summary["stopped"] == "failed":
        yield Message("The language model's server failed, so this result is gallae's alone.")
    elif summary["stopped"] == "useless":
        yield Message(
            "Its answers were of no use, so gallae stopped asking. This result is gallae's alone."
        )
    elif summary["stopped"] == "cancelled":
        yield Message("Asking was stopped early. Ask again to go on.")
    elif not summary["used"]:
        yield Message("The language model added nothing, so this result is gallae's alone.")
    elif summary["stopped"] == "settled":
        yield Message("Its answers had stopped changing any guess, so gallae stopped asking.")
    if summary["no_class"]:
        yield Message(
            "It found no fitting class for {rows:,} {rows:row|rows}. A class may be missing.",
            rows=summary["no_class"],
        )
