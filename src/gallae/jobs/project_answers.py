"""A language model's answers as a project stores them: by row and class, and not by text."""

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from gallae.files.project.records import ASKING, ProjectContents
from gallae.model.batch import TextBatch
from gallae.model.familiarity import text_hashes
from gallae.sheets.shapes import as_list
from gallae.sheets.sheet import Sheet
from gallae.training.options import Options

if TYPE_CHECKING:
    from gallae.llm.answers import LlmAnswers

_LISTS_OF_TEXTS = "checks", "chosen", "passed_over"


def stored_answers(sheet: Sheet, options: Options) -> "LlmAnswers | None":
    """Those of the project that is the whole sheet. Using them sends nothing anywhere."""
    contents = sheet.parts[0].table.project if len(sheet.parts) == 1 else None
    if contents is None or not (asking := contents.setting(ASKING)):
        return None
    from gallae.llm.answers import LlmAnswers

    named = chain(contents.answers, *asking["nearest"], *(asking[x] for x in _LISTS_OF_TEXTS))
    rows = sorted({*named} & contents.rows.positions.keys())
    hashes = dict(zip(rows, _hashes(contents, rows, options), strict=True))
    saved = {x: [*{hashes[row]: 0 for row in asking[x] if row in hashes}] for x in _LISTS_OF_TEXTS}
    labels = {hashes[row]: spelt_answer(contents, own) for row, own in contents.answers.items()}
    nearest = {hashes[a]: hashes[b] for a, b in asking["nearest"] if a in hashes and b in hashes}
    # A row whose answer went with a class may be chosen again.
    saved["chosen"] = [each for each in saved["chosen"] if each in labels]
    return LlmAnswers.from_json(asking | saved | {"labels": labels, "nearest": nearest})


def by_row(
    answers: "LlmAnswers", contents: ProjectContents, options: Options
) -> tuple[dict[int, list[str]], dict[str, Any]]:
    """Each answered row's labels, and the value of the project's ``ASKING`` setting."""
    ids, asking = contents.rows.ids, answers.to_json()
    hashes = dict(zip(ids, _hashes(contents, ids, options), strict=True))
    rows = {own: row for row, own in hashes.items()}
    del asking["labels"]
    asking |= {name: [rows[own] for own in asking[name]] for name in _LISTS_OF_TEXTS}
    asking["nearest"] = [[rows[a], rows[b]] for a, b in asking["nearest"]]
    return {row: answers.labels[x] for row, x in hashes.items() if x in answers.labels}, asking


def spelt_answer(contents: ProjectContents, classes: Sequence[int]) -> list[str]:
    return as_list(contents.spelt(classes)) if classes else []


def _hashes(contents: ProjectContents, rows: Sequence[int], options: Options) -> list[int]:
    texts = [contents.rows.texts[contents.rows.positions[row]] for row in rows]
    return text_hashes(TextBatch.of(texts, options.masking).normalized()).tolist()
