"""An open project, as the page sees it: its state, the next text, searches and findings."""

import json
import random
import time
from collections import Counter
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from gallae.app.background import BackgroundSuggesting, BackgroundTraining
from gallae.app.editing import ClassTree, last_change
from gallae.app.learning import FEWEST_SCORED, KeptModel
from gallae.app.project import Project, ProjectRows, fold
from gallae.model.answers import answer_columns
from gallae.model.scoring import USUAL_GOAL
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, language

LONGEST_SHOWN = 10_000
_EXCERPT, _LEAD = 300, 60
_CURVE_POINTS = 24


class RowFilter(BaseModel):
    """``mistaken`` rows are those that validation got wrong, of which ``guess`` picks some."""

    query: str = Field("", max_length=200)
    show: Literal["all", "unlabelled", "labelled", "review", "skipped", "mistaken", "doubtful"] = (
        "all"
    )
    number: int | None = Field(None, alias="class")
    guess: int | None = None
    file: int | None = None


class Workspace:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.training = BackgroundTraining(project)
        self.suggesting = BackgroundSuggesting(project)
        self.changed(at_once=True)

    def close(self) -> None:
        self.training.follower.close()
        self.suggesting.follower.close()
        self.project.close()

    def changed(self, at_once: bool = False) -> None:
        self.training.follower.wake(at_once)
        self.suggesting.follower.wake(at_once)

    @property
    def goal(self) -> float:
        return self.project.setting("goal", USUAL_GOAL)

    def state(self) -> dict[str, Any]:
        """``tick`` lets the page ignore a state that a newer one has overtaken."""
        project, follower = self.project, self.training.follower
        busy = follower.busy and not self.training.paused
        with project.transaction(writing=False):
            counts = dict(self._pairs("SELECT class a, count(*) b FROM labels GROUP BY class"))
            state = {
                "tick": time.time_ns() // 1000,
                "name": project.name,
                "path": str(project.path),
                "rows": project.rows.sizes.total(),
                "skipped": counts.pop(None, 0),
                "labelled": sum(counts.values()),
                "files": self._files(),
                "classes": _classes(ClassTree(project), counts),
                "change": last_change(project),
                "goal": self.goal,
                "model": self._model(),
                "curve": self._curve(),
            }
        # Failing is to be expected of a handful of labels, and more of them is the remedy.
        problem = follower.current.problem if state["labelled"] >= FEWEST_SCORED else None
        step = None if follower.current.finished.is_set() else follower.current.step
        paused = self.training.paused
        return state | {
            "learning": {"busy": busy, "step": step, "paused": paused, "problem": problem}
        }

    def _pairs(self, query: str) -> list[Any]:
        return json.loads(
            self.project.value(f"SELECT json_group_array(json_array(a, b)) FROM ({query})")
        )

    def _files(self) -> list[dict[str, Any]]:
        sizes = self.project.rows.sizes
        labelled = dict(
            self._pairs(
                "SELECT file a, count(class) b FROM labels CROSS JOIN rows ON id = row "
                "GROUP BY file"
            )
        )
        return [
            file | {"rows": sizes[file["id"]], "labelled": labelled.get(file["id"], 0)}
            for file in self.project.files()
        ]

    def _model(self) -> dict[str, Any] | None:
        kept, guesses = self.training.kept, self.training.guesses
        if kept is None:
            return None
        return {name: kept.findings.get(name) for name in ("labels", "accuracy", "interval")} | {
            "id": kept.number,
            "pinned": kept.number == self.project.setting("pinned"),
            "guessed": guesses and guesses.rows is self.project.rows and guesses.model,
            "advice": self._advice(),
        }

    def _advice(self) -> Message:
        if (payoff := self.suggesting.payoff) is None:
            return Message("It is early yet: each label still helps a lot.")
        if payoff.paying:
            # The gain is a quick classifier's, and its figure could contradict the curve.
            return Message("More labels are likely to help.")
        return Message(
            "More labels will hardly help now. Mending wrong labels, or merging classes that "
            "overlap, will do more."
        )

    def _curve(self) -> list[tuple[int, float]]:
        """Each model's score. A model replaces the earlier ones that had as many labels or more."""
        points: list[tuple[int, float]] = []
        for each in self.project.models():
            while points and points[-1][0] >= each["labels"]:
                points.pop()
            if each["accuracy"] is not None:
                points.append((each["labels"], round(each["accuracy"], 3)))
        return list({_CURVE_POINTS * each[0] // points[-1][0]: each for each in points}.values())

    def card(self, row: int | None = None) -> dict[str, Any] | None:
        """A row with the model's guess: the one asked for, or else the next to label."""
        rows, kept = self.project.rows, self.training.kept
        position = self._next(rows) if row is None else rows.positions.get(row)
        if position is None:
            return None
        text, part = rows.texts[position], slice(position, position + 1)
        card = self._places(rows, [position])[0] | {
            "text": text[:LONGEST_SHOWN],
            "left_out": max(len(text) - LONGEST_SHOWN, 0),
            "clues": [str(each) for each in json.loads(rows.cells[position]).values() if each],
            "guesses": [],
            "parts": [],
        }
        return card | (kept.explain(text[:LONGEST_SHOWN], kept.columns(rows, part)) if kept else {})

    def _next(self, rows: ProjectRows) -> int | None:
        """The first open suggestion. Until there is one, any open row does."""
        open_rows = "id NOT IN (SELECT row FROM labels) AND trim(text, ' \t\r\n') != ''"
        row = self.project.value(
            "SELECT value FROM json_each(?) AS queue WHERE EXISTS "
            f"(SELECT * FROM rows WHERE rows.id = value AND {open_rows}) ORDER BY key LIMIT 1",
            json.dumps(self.suggesting.queue),
        )
        for start in (random.choice(rows.ids), 0):
            following = f"SELECT id FROM rows WHERE id >= ? AND {open_rows} LIMIT 1"
            row = row or self.project.value(following, start)
        return rows.positions.get(row)

    def _places(self, rows: ProjectRows, positions: list[int]) -> list[dict[str, Any]]:
        names = {file["id"]: file["name"] for file in self.project.files()}
        return [
            {
                "id": rows.ids[at],
                "number": rows.numbers[at],
                "file": names.get(rows.files[at]) if len(names) > 1 else None,
            }
            for at in positions
        ]

    def found(self, wanted: RowFilter) -> list[int]:
        rows, _, _, _, positions = self._search(wanted)
        return [rows.ids[at] for at in positions.tolist()]

    def listing(self, wanted: RowFilter, offset: int, limit: int) -> dict[str, Any]:
        rows, own, guess, confidence, positions = self._search(wanted)
        shown, words = positions[offset : offset + limit].tolist(), fold(wanted.query).split()
        listed = [
            place
            | {
                "text": _excerpt(rows.texts[at], rows.folded[at].find(words[0]) if words else 0),
                "class": int(own[at]),
                "guess": int(guess[at]),
                "confidence": float(confidence[at]),
            }
            for at, place in zip(shown, self._places(rows, shown), strict=True)
        ]
        return {"count": len(positions), "rows": listed}

    def _search(self, wanted: RowFilter) -> tuple[Any, ...]:
        """The rows, each one's class, guess and confidence, and the positions that were found."""
        rows, own, tree = self._labelling()
        guess, confidence, unsure = self._guessed(rows, own, tree)
        if wanted.show in ("mistaken", "doubtful"):
            guess, confidence = self._mistaken(rows, own, wanted.show == "doubtful")
        shown = {
            "unlabelled": own <= 0,
            "labelled": own > 0,
            "skipped": own < 0,
            "review": unsure | (confidence < self._threshold()) & (guess > 0),
            "all": np.ones(len(own), bool),
        }.get(wanted.show, guess > 0)
        if wanted.number is not None:
            inside = [wanted.number, *tree.below(wanted.number)]
            shown &= np.isin(np.where(own > 0, own, guess), inside)
        if wanted.guess is not None:
            shown &= guess == wanted.guess
        if wanted.file is not None:
            shown &= np.array(rows.files) == wanted.file
        positions = np.flatnonzero(shown)
        for word in fold(wanted.query).split():
            folded = rows.folded
            positions = np.array([at for at in positions.tolist() if word in folded[at]], int)
        if sign := {"review": 1, "mistaken": -1, "doubtful": -1}.get(wanted.show):
            positions = positions[np.argsort(sign * confidence[positions], kind="stable")]
        return rows, own, guess, confidence, positions

    def _labelling(self) -> tuple[ProjectRows, np.ndarray, ClassTree]:
        """Each row's class is 0 if it has none, and -1 if it was skipped."""
        with self.project.transaction(writing=False):
            rows, labels, tree = self.project.rows, self.project.labels(), ClassTree(self.project)
        own = np.zeros(len(rows.ids), int)
        own[[rows.positions[row] for row in labels]] = [each or -1 for each in labels.values()]
        return rows, own, tree

    def _threshold(self) -> float:
        return self.training.kept.threshold(self.goal) if self.training.kept else 0

    def _guessed(
        self, rows: ProjectRows, own: np.ndarray, tree: ClassTree
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each row with no label: the guess, its confidence, and whether it is unusable."""
        known = self.training.guesses
        if known is None or known.rows is not rows or self.training.kept is None:
            return np.zeros(len(own), int), np.zeros(len(own)), np.zeros(len(own), bool)
        is_open, exists = (own <= 0) & rows.written, np.isin(known.classes, list(tree.by_id))
        unsure = is_open & (known.unfamiliar | ~exists)
        return known.classes * (is_open & exists), known.confidence, unsure

    def _mistaken(
        self, rows: ProjectRows, own: np.ndarray, only_doubtful: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Validation's wrong guesses, for the rows whose label has not been changed since."""
        guess, confidence, kept = np.zeros(len(own), int), np.zeros(len(own)), self.training.kept
        confirmed = dict(self._pairs("SELECT row a, 1 b FROM labels WHERE source = 'confirmed'"))
        for row, number, given, sure, doubtful in kept.findings.get("mistakes", ()) if kept else ():
            at = rows.positions.get(row)
            wanted = not only_doubtful or (doubtful and row not in confirmed)
            if at is not None and own[at] == number and wanted:
                guess[at], confidence[at] = given, sure
        return guess, confidence

    def findings(self) -> dict[str, Any]:
        kept = self.training.kept
        if kept is None or "goals" not in kept.findings:
            return {}
        rows, own, tree = self._labelling()
        guess, confidence, unsure = self._guessed(rows, own, tree)

        def to_review(threshold: float) -> int | None:
            marked = unsure | (confidence < threshold) & (guess > 0)
            return int(marked.sum()) if guess.any() else None

        taken = self._mistaken(rows, own)[0]
        pairs = Counter(zip(own[taken > 0].tolist(), taken[taken > 0].tolist(), strict=True))
        return {
            "goals": [
                each | {"review": to_review(each["threshold"])} for each in kept.findings["goals"]
            ],
            "review": to_review(kept.threshold(self.goal)),
            "doubtful": int(np.count_nonzero(self._mistaken(rows, own, only_doubtful=True)[0])),
            "pairs": [{"class": a, "guess": b, "count": n} for (a, b), n in pairs.most_common(50)],
            "classes": sorted(kept.findings["classes"], key=lambda each: each["found"]),
            "warnings": kept.findings["warnings"][language()],
            "models": [each for each in reversed(self.project.models()) if each["kept"]],
        }

    def answer(self, text: str) -> dict[str, Any]:
        if len(text) > LONGEST_SHOWN:
            raise GallaeValueError(
                Message(
                    "This text has {length:,} characters, and up to {limit:,} can be tried here. "
                    "Try a part of it.",
                    length=len(text),
                    limit=LONGEST_SHOWN,
                )
            )
        kept = required(self.training.kept)
        blank = {name: [None] for name in kept.lesson.columns["use"]} or None
        model = kept.reviewing(self.goal)
        found = answer_columns(model, [text], explain=True, flat=False, columns=blank)
        return {name: values[0] for name, values in found.items()}


def required(kept: KeptModel | None) -> KeptModel:
    if kept is None:
        raise GallaeValueError(Message("There is no model yet. Label some rows first."))
    return kept


def _classes(tree: ClassTree, counts: dict[int, int]) -> list[dict[str, Any]]:
    return [
        tree[number]._asdict()
        | {
            "label": tree.label(number),
            "depth": len(tree.path(number)) - 1,
            "leaf": number not in tree.children,
            "total": sum(counts.get(each, 0) for each in (number, *tree.below(number))),
        }
        for number in tree.below(None)
    ]


def _excerpt(text: str, found: int) -> str:
    """The part of a long text in which a word was found."""
    start = found - _LEAD if len(text) > _EXCERPT and found > _EXCERPT - _LEAD else 0
    return "…" * (start > 0) + text[start : start + _EXCERPT] + "…" * (len(text) > start + _EXCERPT)
