"""A model's answers as the columns that ``gallae predict`` adds to a table."""

from dataclasses import asdict
from typing import Any

import numpy as np

from gallae.model.explanation import Explanation
from gallae.model.model import Model, classifier_of
from gallae.runtime.kernels import running

# A table's cell shows this many of an explanation's parts, the weightiest first.
_SHOWN = 8


def answer_columns(
    model: Model,
    texts: list[str],
    *,
    top_k: int | None = None,
    explain: bool = False,
    flat: bool = True,
) -> dict[str, list[Any]]:
    """With ``flat``, every value fits a spreadsheet's cell. Otherwise lists and objects stay so."""
    parts = classifier_of(model)
    logits, chosen, confidence, doubtful = parts.outcome(texts)
    predicted = parts.labels.decode(chosen)
    columns: dict[str, list[Any]] = {
        "predicted": predicted,
        "confidence": confidence.tolist(),
        "needs_review": doubtful.tolist(),
    }
    if flat and model.multilabel:
        separator = parts.about["columns"].get("label_separator") or "|"
        columns["predicted"] = [separator.join(map(str, labels)) for labels in predicted]
    if top_k:
        chances = parts.labels.probabilities(logits)
        for rank, numbers in enumerate(np.argsort(-chances, kind="stable").T[:top_k], 1):
            columns[f"label_{rank}"] = parts.labels.decode(numbers)
            columns[f"probability_{rank}"] = chances[np.arange(len(numbers)), numbers].tolist()
    if explain:
        wanted = (
            [labels or [None] for labels in predicted]
            if model.multilabel
            else [[x] for x in predicted]
        )
        found = [
            [model.explain(text, x) for x in labels]
            for text, labels in zip(texts, wanted, strict=True)
        ]
        columns["explanation"] = [_present(each, model.multilabel, flat) for each in found]
    return columns


def _present(explanations: list[Explanation], several: bool, flat: bool) -> Any:
    if not flat:
        return list(map(asdict, explanations)) if several else asdict(explanations[0])
    if several:
        return "; ".join(f"{each.label}: {summary(each)}" for each in explanations)
    return summary(explanations[0])


def summary(explanation: Explanation) -> str:
    """The weightiest words, or the nearest neighbours, on one line."""
    if near := explanation.neighbors:
        return "; ".join(f"{n.label} ({n.vote:.2f}): {excerpt(n.text)}" for n in near[:_SHOWN])
    parts = sorted(explanation.parts, key=lambda part: -abs(part.share))[:_SHOWN]
    named = ((excerpt(p.text) if p.source == "word" else f"[{p.source}]", p.share) for p in parts)
    return ", ".join(f"{name} ({share:+.2f})" for name, share in named if share)


def excerpt(text: str, most: int = 80) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def warm(model: Model) -> None:
    """Load or compile its kernels, build its tables, and start its analyser and encoder."""
    texts = ["The parcel hasn't come. Where is it? 🙂", ""]
    # Korean would make any model that reads lemmas start Kiwi, which takes 500 MB.
    if classifier_of(model).about["kiwi"]:
        texts.append("택배가 아직 안 왔어요.")
    with running("compiled"):
        answer_columns(model, texts, explain=True)
        model.classify(texts[:1])
