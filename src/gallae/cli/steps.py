"""Printing a named method's steps, as a textbook would set them out."""

from collections.abc import Sequence
from typing import Any

from gallae.cli.console import say, say_table
from gallae.runtime.messages import Message

# The likeliest labels get a column each. --json has them all.
_LABELS = 6


def say_weights(title: str, terms: Sequence[dict[str, Any]]) -> None:
    keys = ("tf", "df", "idf", "weight")
    rows = ([_shown(x["term"]), *(x[key] for key in keys)] for x in terms)
    say_table([title, *keys[:-1], Message("weight")], rows)


def _shown(term: str) -> str:
    """A run of characters may start or end with a space, which only quotes make visible."""
    return term if term == term.strip() else f'"{term}"'


def say_weighting(name: str, documents: int) -> None:
    say(
        Message(
            "Weighting {name}, over N = {documents:,} documents", name=name, documents=documents
        )
    )


def say_steps(steps: dict[str, Any], confidences: list[float]) -> None:
    """``confidences`` are the model's probabilities, which are calibrated unless it was asked."""
    if "priors" not in steps or any(x["weight"] != x["tf"] for x in steps["terms"]):
        say()
        say_weighting(steps["weighting"], steps["documents"])
        say_weights(Message("term"), steps["terms"])
    if (own := steps.get("probabilities")) is None:
        return
    shown = sorted(range(len(own)), key=lambda number: -own[number])[:_LABELS]
    say()
    if "priors" in steps:
        rows = [*_bayes_rows(steps, shown), [Message("probability"), "", *(own[n] for n in shown)]]
    else:
        rows = [[Message("share of the vote"), "", *(own[n] for n in shown)]]
    if max(abs(a - b) for a, b in zip(own, confidences, strict=True)) >= 0.0005:
        rows.append([Message("after calibration"), "", *(confidences[n] for n in shown)])
    header = ["", "", *(str(steps["labels"][n]) for n in shown)]
    if not any(row[1] for row in rows):
        header, *rows = ([row[0], *row[2:]] for row in (header, *rows))
    say_table(header, rows)


def _bayes_rows(steps: dict[str, Any], shown: list[int]) -> list[list[Any]]:
    """Say the formula, and give the rows of the prior, of each term and of the score."""
    sizes = {"alpha": steps["alpha"], "terms": steps["vocabulary"]}
    if steps["variant"] == "bernoulli":
        formula = Message(
            "P(term | label) = (rows with it + α) / (rows + 2α), with α = {alpha:g}. Each of the "
            "{terms:,} terms that the text lacks counts with 1 − P.",
            **sizes,
        )
    elif steps["variant"] == "complement":
        formula = Message(
            "P(term | other labels) = (count + α) / (total + α|V|), with α = {alpha:g} and |V| = "
            "{terms:,}. The score is −Σ log P, without the prior.",
            **sizes,
        )
    else:
        formula = Message(
            "P(term | label) = (count + α) / (total + α|V|), with α = {alpha:g} and |V| = "
            "{terms:,}.",
            **sizes,
        )
    say(formula)

    def fraction(term: dict[str, Any], number: int) -> str:
        above, below = term["counts"][number] + steps["alpha"], steps["denominators"][number]
        return f"{above:g}/{below:g} = {term['likelihoods'][number]:.3g}"

    def times(term: dict[str, Any]) -> str:
        return "" if steps["variant"] == "bernoulli" else f"×{term['weight']:.3g}"

    return [
        [Message("prior"), "", *(steps["priors"][n] for n in shown)],
        *([_shown(x["term"]), times(x), *(fraction(x, n) for n in shown)] for x in steps["terms"]),
        [Message("log score"), "", *(steps["log_scores"][n] for n in shown)],
    ]
