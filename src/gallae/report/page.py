"""Writing the report. Commands import this to check ``--lang``, so the rest loads on use."""

from typing import TYPE_CHECKING, Any

from gallae.files.atomic import PathLike, atomic_write
from gallae.runtime.errors import GallaeValueError

if TYPE_CHECKING:
    from gallae.model.model import Model
    from gallae.model.scoring import ScoredRows
    from gallae.training.run import TrainingRun

LANGUAGES = ("en", "ko")


def check_language(lang: str | None) -> str | None:
    """The language in lower case, or None if the data is to decide."""
    if lang is None:
        return None
    if not isinstance(lang, str) or lang.lower() not in LANGUAGES:
        raise GallaeValueError(
            f"lang is {lang!r:.40}, and the report comes in English and Korean. Give en or ko."
        )
    return lang.lower()


def write_report(
    path: PathLike,
    model: "Model",
    *,
    run: "TrainingRun | None" = None,
    tested: "ScoredRows | None" = None,
    trials: list[dict[str, Any]] | None = None,
    lang: str | None = None,
    examples: bool = True,
) -> None:
    """Write one HTML page about ``tested`` or, without it, about the run's held-out rows.

    Without ``examples``, the page holds no text, no neighbour and no term of the vocabulary.
    """
    from gallae.report.rendering import render
    from gallae.report.subject import Subject

    lang = check_language(lang)
    page = render(Subject(model, run, tested, trials or [], examples), lang)
    with atomic_write(path) as temporary:
        # A lone surrogate in a user's text has no UTF-8 form.
        temporary.write_bytes(page.encode("utf-8", "replace"))
