"""``gallae.evaluate``."""

from collections.abc import Iterable
from typing import Any

from gallae.files.atomic import PathLike, check_output
from gallae.model.model import Model, classifier_of
from gallae.model.scoring import score_rows
from gallae.report.page import check_language, write_report


def evaluate(
    model: Model,
    texts: Iterable[str],
    labels: Iterable[Any],
    *,
    beta: float | None = None,
    report: PathLike | None = None,
    lang: str | None = None,
    examples: bool = True,
) -> dict[str, Any]:
    """Score a model on labelled texts as ``gallae evaluate`` does, and write a ``report`` if asked.

    ``beta`` defaults to the one that the model was trained with, or 1.
    """
    parts = classifier_of(model)
    check_language(lang)
    if report is not None:
        check_output(report)
    if beta is None:
        beta = parts.about["options"]["beta"] or 1.0
    tested = score_rows(parts, texts, labels, beta=beta)
    if report is not None:
        write_report(report, model, tested=tested, lang=lang, examples=examples)
    return tested.scores
