"""Finding a project's rows by their words, their number, their label or the model's guess."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import BaseModel, Field

from gallae.app.labels import has_classes
from gallae.app.models import ProjectModel, RowGuesses
from gallae.app.responses import RowPage, RowView
from gallae.files.project.records import NO_THEME, ProjectContents, RowIndex
from gallae.sheets.record import Choice
from gallae.sheets.shapes import as_list

_EXCERPT, _LEAD = 300, 60
_ROW_NUMBER = re.compile(r"(?:#|row\s*)?(\d{1,9})\s*(?:행|번)?")
_folded: WeakKeyDictionary[RowIndex, list[str]] = WeakKeyDictionary()

Shown = Literal[
    "all",
    "unlabelled",
    "labelled",
    "recent",
    "partial",
    "review",
    "unfitting",
    "skipped",
    "answered",
    "mistaken",
    "doubtful",
]
#: Among these rows, which have no label, a class means the rows that are guessed to be of it.
_BY_GUESS = ("unlabelled", "review", "unfitting", "skipped", "answered")


class RowFilter(BaseModel):
    """``partial`` rows have a class with narrower ones, and ``mistaken`` ones fooled validation.

    ``behind`` names a number of the trend's report.
    """

    query: str = Field("", max_length=200)
    show: Shown = "all"
    label: int | None = None
    guess: int | None = None
    file: int | None = None
    behind: str = Field("", max_length=200)


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def folded_texts(rows: RowIndex) -> list[str]:
    if rows not in _folded:
        _folded[rows] = list(map(fold, rows.texts))
    return _folded[rows]


def row_view(contents: ProjectContents, row: int, around: int = 0) -> RowView:
    """A row with the start of its text, or with the part ``around`` a word that was found."""
    rows = contents.rows
    at = rows.positions[row]
    file, text = rows.files[at], rows.texts[at]
    start = around - _LEAD if len(text) > _EXCERPT and around > _EXCERPT - _LEAD else 0
    place = [file.name, file.sheet] if len(contents.files) > 1 else []
    place.append(rows.cell(at, "file") if file.roles.get("documents") else None)
    return RowView(
        id=row,
        number=rows.numbers[at],
        place=" › ".join(filter(None, place)) or None,
        text="…" * (start > 0) + text[start:][:_EXCERPT] + "…" * (len(text) > start + _EXCERPT),
        label=contents.given.get(row),
        labels=contents.classes_of(row),
        version=contents.version(row),
        skipped=row in contents.skipped,
    )


class GuessedClasses(NamedTuple):
    """By position: the first class of a guess or else 0, its confidence, and any several themes."""

    first: np.ndarray
    confidence: np.ndarray
    themes: Mapping[int, Sequence[int]]


class RowSearch:
    """Each row's class and, if it has none, its guess. Every screen counts from these arrays."""

    def __init__(
        self,
        contents: ProjectContents,
        model: ProjectModel | None,
        guesses: RowGuesses | None,
        rows_behind: Callable[[str], list[int]],
    ) -> None:
        self._rows_behind = rows_behind
        self.contents, self._model, rows = contents, model, contents.rows
        self.own = np.zeros(len(rows), int)
        self.own[[rows.positions[row] for row in contents.given]] = list(contents.given.values())
        self.guess, self.confidence = np.zeros(len(rows), int), np.zeros(len(rows))
        self.unfamiliar = self._unusable = np.zeros(len(rows), bool)
        self.guessed = bool(model and guesses and guesses.rows is rows)
        if self.guessed and guesses:
            blank = self.own == 0
            exists = np.isin(guesses.classes, [NO_THEME, *contents.tree.classes])
            self.guess, self.confidence = guesses.classes * (blank & exists), guesses.confidence
            self.unfamiliar = blank & guesses.unfamiliar
            if model and model.assisted and not contents.several:
                unnamed = [rows.positions[x] for x, own in contents.answers.items() if not own]
                self.unfamiliar[unnamed] = blank[unnamed]
            self._unusable = self.unfamiliar | (blank & ~exists)
            # The sheet keeps a label of unknown author, and marks it if the guess is another.
            for row, classes in contents.unclaimed.items():
                at = rows.positions[row]
                guess = guesses.themes.get(at, [guesses.classes[at]])
                self._unusable[at] |= blank[at] and {*guess} != {*classes}
        themes = guesses.themes if self.guessed and guesses else {}
        self.guesses = GuessedClasses(self.guess, self.confidence, themes)

    def having(self, number: int, guesses: GuessedClasses | None = None) -> np.ndarray:
        """Which rows have a class or one under it: as their label, or else in these guesses."""
        contents, wanted = self.contents, self.contents.tree.within(number)
        first, positions = self.own if guesses is None else guesses.first, contents.rows.positions
        found = np.isin(first, wanted)
        if contents.several:
            own = ((positions[row], x.classes or ()) for row, x in contents.standing.items())
            for at, classes in own if guesses is None else guesses.themes.items():
                found[at] |= bool(first[at]) and any(x in wanted for x in classes)
        return found

    def to_review(self, goal: float) -> np.ndarray:
        threshold = self._model.threshold(goal) if self._model else 0
        return self._unusable | (self.confidence < threshold) & (self.guess != 0)

    def unfitting(self) -> np.ndarray:
        """The rows that the model finds unfamiliar, or that are taken for "None of these"."""
        none = self.contents.setting("none_class", -1)
        return self.unfamiliar | (self.own == none) | (self.guess == none)

    def mistaken(self, only_doubtful: bool = False) -> list[tuple[int, list[int], float]]:
        """Validation's wrong guesses and their confidence, for rows that still have that label."""
        contents, found = self.contents, []
        for row, own, given, sure, doubtful in self._model.findings.mistakes if self._model else ():
            guess = as_list(given)
            exists = contents.tree.classes.keys() >= {*guess}
            if not (exists and has_classes(contents, row, as_list(own))):
                continue
            if not only_doubtful or (doubtful and not contents.standing[row].confirmed):
                found.append((row, guess, sure))
        return found

    def find(self, wanted: RowFilter, goal: float) -> list[int]:
        """The ids of the rows that pass the filter, in the order in which they are listed."""
        contents, rows = self.contents, self.contents.rows
        guess, confidence, _ = guesses = self._guesses(wanted)
        shown = self._kind(wanted.show, guess, goal)
        if wanted.label is not None:
            shown = shown & self.having(wanted.label, guesses if wanted.show in _BY_GUESS else None)
        if wanted.guess is not None:
            shown = shown & (
                self.having(wanted.guess, guesses) if contents.several else guess == wanted.guess
            )
        if wanted.behind:
            shown = shown & np.isin(rows.ids, self._rows_behind(wanted.behind))
        positions = np.flatnonzero(shown)
        if sign := {"review": 1, "mistaken": -1, "doubtful": -1}.get(wanted.show):
            positions = positions[np.argsort(sign * confidence[positions], kind="stable")]
        places = positions.tolist()
        if wanted.file is not None:
            places = [at for at in places if rows.files[at].id == wanted.file]
        found = [rows.ids[at] for at in _matching(rows, places, fold(wanted.query).strip())]
        if wanted.show == "recent":
            found = [row for row in found if contents.standing[row].choice != Choice.FILE]
            found.sort(key=contents.version, reverse=True)
        return found

    def page(self, wanted: RowFilter, goal: float, offset: int, limit: int) -> RowPage:
        contents, found = self.contents, self.find(wanted, goal)
        (guess, confidence, themes), words = self._guesses(wanted), fold(wanted.query).split()
        views = []
        for row in found[offset : offset + limit]:
            at = contents.rows.positions[row]
            view = row_view(
                contents, row, folded_texts(contents.rows)[at].find(words[0]) if words else 0
            )
            view.guess, view.confidence = int(guess[at]) or None, float(confidence[at])
            view.guessed = list(themes.get(at, [view.guess])) if view.guess else []
            view.unfamiliar = bool(self.unfamiliar[at])
            if view.label is None:
                view.answered, view.unclaimed = (
                    contents.answers.get(row),
                    contents.unclaimed.get(row),
                )
            views.append(view)
        labelled = sum(map(contents.given.__contains__, found))
        return RowPage(count=len(found), labelled=labelled, digest=self.digest(found), rows=views)

    def digest(self, found: list[int]) -> str:
        contents, rows = self.contents, sorted(found)
        versions = [contents.version(row) for row in rows if row in contents.given]
        return hashlib.sha256(np.array(rows + versions, np.int64).tobytes()).hexdigest()[:16]

    def _guesses(self, wanted: RowFilter) -> GuessedClasses:
        if wanted.show not in ("mistaken", "doubtful"):
            return self.guesses
        first, confidence, themes = np.zeros(len(self.own), int), np.zeros(len(self.own)), {}
        for row, guess, sure in self.mistaken(wanted.show == "doubtful"):
            at = self.contents.rows.positions[row]
            first[at], confidence[at], themes[at] = (guess or [NO_THEME])[0], sure, guess
        return GuessedClasses(first, confidence, themes)

    def _kind(self, show: Shown, guess: np.ndarray, goal: float) -> np.ndarray:
        match show:
            case "all":
                return np.ones(len(guess), bool)
            case "unlabelled":
                return self.own == 0
            case "labelled" | "recent":
                return self.own != 0
            case "partial":
                return np.isin(self.own, list(filter(None, self.contents.tree.children)))
            case "skipped":
                return np.isin(self.contents.rows.ids, list(self.contents.skipped))
            case "answered":
                return np.isin(self.contents.rows.ids, list(self.contents.answers)) & (
                    self.own == 0
                )
            case "review":
                return self.to_review(goal)
            case "unfitting":
                return self.unfitting()
        return guess != 0


def _matching(rows: RowIndex, places: list[int], query: str) -> list[int]:
    """The rows that hold every word. Those whose number the query is come first."""
    number = _ROW_NUMBER.fullmatch(query)
    numbered = [at for at in places if rows.numbers[at] == int(number[1])] if number else []
    for word in query.split():
        folded = folded_texts(rows)
        places = [at for at in places if word in folded[at]]
    return list(dict.fromkeys(numbered + places)) if numbered else places
