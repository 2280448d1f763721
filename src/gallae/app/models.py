"""A project's models: training one, storing it, and what it says of the project's rows."""

import base64
import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from gallae.app.classes import class_label
from gallae.app.responses import Card, ClassChance, WordShare
from gallae.app.scratch import on_disk
from gallae.evaluation.estimates import ReviewCurve
from gallae.evaluation.labels import Labels, labels_named
from gallae.files.project.records import (
    ASKING,
    NO_THEME,
    ClassRecord,
    ClassTree,
    ModelRecord,
    ProjectContents,
    RowIndex,
    RowLabel,
    key_of,
)
from gallae.files.project.store import Project
from gallae.files.project.table import ProjectColumns
from gallae.jobs.job import Job
from gallae.jobs.training import Trained, train_on
from gallae.model.classifier import Outcome
from gallae.model.forecast import Forecast
from gallae.model.model import Model, classifier_of, load
from gallae.model.regrouping import regrouped, regrouped_rows
from gallae.model.scoring import ScoredRows
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import LANGUAGES, Message, localized
from gallae.runtime.reporter import check_cancelled
from gallae.sheets.reading import project_sheet
from gallae.sheets.record import Author, Choice
from gallae.training.audit.doubts import doubt_labels
from gallae.training.representation import FEWEST_ROWS
from gallae.training.run import TrainingRun

#: With fewer held-out rows, the classes' scores would only mislead.
FEWEST_SCORED = 20
_GUESSED_AT_ONCE = 10_000
_EXPLAINED = 5
_LATEST_STORED, _STAGES_STORED = 2, 3


def learnt_digest(contents: ProjectContents) -> str:
    """Stands for all that a model learns from, so any process can tell whether one is current."""
    files = [(file.id, file.reading, file.roles) for file, _ in contents.rows.parts]
    classes = [each[:4] for each in contents.tree.classes.values()]
    labels = sorted(
        (x.row, x.name, x.classes or [], x.choice, bool(x.accepted))
        for x in contents.labels.values()
        if x.classes is not None or x.choice == Choice.SAMPLE
    )
    more = filter(None, [contents.several, contents.setting(ASKING)])
    return hashlib.sha256(json.dumps([files, classes, labels, *more]).encode()).hexdigest()


@dataclass(frozen=True)
class TrainingFindings:
    """The classes and labels that a model learnt, and what its validation showed of them.

    ``found`` has each class with the share of its rows that were found. ``mistakes`` has, the
    surest first, each row, its class, the guess, its confidence and whether the label looks wrong.
    ``held_out`` has what a report needs of the validated rows, and the model's file lacks.
    ``new_texts`` is the review curve of texts that no language model saw, if one saw these rows.
    """

    classes: list[Any]
    labels: list[Any]
    warnings: dict[str, list[str]]
    found: list[Any] = field(default_factory=list)
    mistakes: list[Any] = field(default_factory=list)
    held_out: dict[str, Any] | None = None
    new_texts: list[list[float]] | None = None

    @cached_property
    def tree(self) -> ClassTree:
        return ClassTree({each[0]: ClassRecord(*each) for each in self.classes})

    def numbers(self, labels: Iterable[str]) -> list[int]:
        by_label = {class_label(self.tree, number): number for number in self.tree.paths}
        by_label |= {self.tree.theme_label(number): number for number in self.tree.paths}
        return [by_label[label] for label in labels]

    def as_then(self, contents: ProjectContents) -> ProjectContents:
        """The project with the classes and labels that it had at the training."""
        labels = (RowLabel(*each) for each in self.labels)
        return replace(contents, classes=self.tree.classes, labels={key_of(x): x for x in labels})


class RowGuesses(NamedTuple):
    """For each of ``rows``, a class's id, its confidence, and whether it may fit no class."""

    model: int
    rows: RowIndex
    #: What ``ProjectModel.successors`` gave at the time.
    successors: list[int | None]
    classes: np.ndarray
    confidence: np.ndarray
    unfamiliar: np.ndarray
    #: By position, the guesses of several themes or of none. ``classes`` has only the first.
    themes: dict[int, list[int]]


@dataclass(frozen=True, eq=False)
class ProjectModel:
    """One of a project's models, with its classes as they were when it was trained."""

    number: int
    learnt: str
    model: Model
    findings: TrainingFindings

    @classmethod
    def train(
        cls, project: Project, contents: ProjectContents, warnings: list[str]
    ) -> "ProjectModel | None":
        """None if a file left the project meanwhile. ``warnings`` fills as the training goes."""
        trained = train_project(project.name, contents)
        run, model = trained.run, _unmarking(trained.sheet_model)
        findings = _findings(run, contents, warnings)
        if trained.assistance is not None:
            findings = replace(findings, new_texts=list(classifier_of(run.model).forecast.curve))
        estimate, learnt = classifier_of(run.model).forecast.estimate, learnt_digest(contents)
        about = list(contents.files), len(contents.given), estimate and estimate.accuracy
        number = project.add_model(learnt, *about)
        return None if number is None else cls(number, learnt, model, findings)

    @classmethod
    def load(cls, project: Project, record: ModelRecord) -> "ProjectModel":
        findings, content = project.stored_model(record.id)
        with on_disk("model.gallae", content) as path:
            loaded = cls(
                record.id,
                record.learnt,
                _unmarking(load(path)),
                TrainingFindings(**json.loads(findings)),
            )
        loaded.findings.numbers(loaded.model.labels)
        return loaded

    def store(self, project: Project) -> None:
        """Store the model's file, and drop those that are no longer worth their room."""
        with on_disk("model.gallae") as path:
            self.model.save(path)
            findings = {x.name: getattr(self.findings, x.name) for x in fields(self.findings)}
            project.store_model(self.number, json.dumps(findings), path.read_bytes())
        stored = [each for each in project.models() if each.stored]
        wanted = {*worth_storing(stored), self.number, project.contents.setting("pinned")}
        project.drop_model_files(each.id for each in stored if each.id not in wanted)

    @cached_property
    def classes(self) -> np.ndarray:
        """The id in the project of each of the model's labels."""
        return np.array(self.findings.numbers(self.model.labels))

    @cached_property
    def labelled(self) -> int:
        """How many labelled rows it learnt."""
        labels = (RowLabel(*each) for each in self.findings.labels)
        return len({x.row for x in labels if x.classes is not None and x.author == Author.PERSON})

    @cached_property
    def withheld(self) -> Message | None:
        """Why there is no estimate. A sample that has only just begun is the plainest reason."""
        labels = (RowLabel(*each) for each in self.findings.labels)
        sampled = len(
            {x.row for x in labels if x.choice == Choice.SAMPLE and x.classes is not None}
        )
        if self.forecast.rows_wanted and 0 < sampled < FEWEST_ROWS:
            return Message(
                "A first score needs labels on {wanted} rows drawn at random, and has {sampled}.",
                wanted=FEWEST_ROWS,
                sampled=sampled,
            )
        return self.forecast.withheld

    @property
    def forecast(self) -> Forecast:
        return classifier_of(self.model).forecast

    @property
    def assisted(self) -> bool:
        """Whether it learnt from a language model's answers."""
        return bool((classifier_of(self.model).training.llm or {}).get("used"))

    def for_new_texts(self) -> "ProjectModel":
        """The model as it is taken away, for texts that get no help from a language model."""
        if self.findings.new_texts is None:
            return self
        forecast = replace(self.forecast, curve=ReviewCurve(*self.findings.new_texts))
        return replace(self, model=Model(classifier_of(self.model).with_forecast(forecast)))

    def threshold(self, goal: float) -> float:
        """The confidence from which a guess needs no review."""
        return classifier_of(self.reviewing(goal)).decision.review_below

    def reviewing(self, goal: float) -> Model:
        """The model, marking for review what it must to reach the goal."""
        return Model(classifier_of(self.model).with_review_goal(goal))

    def clues(self, rows: RowIndex, positions: range) -> dict[str, list[Any]] | None:
        """These rows' cells in the other columns that the model reads."""
        names = classifier_of(self.model).columns
        return {name: [rows.cell(at, name) for at in positions] for name in names} or None

    def successors(self, contents: ProjectContents) -> list[int | None]:
        """What each of its classes is now: itself, the one that it was merged into, or none."""
        records, found = contents.classes, []
        for record in map(records.get, self.classes.tolist()):
            while record is not None and record.removed:
                record = records.get(record.merged_into or 0)
            found.append(record and record.id)
        return found

    def following(self, contents: ProjectContents, goal: float | None = None) -> Model:
        """The model, answering in the project's present classes, without learning anything."""
        tree, successors = contents.tree, self.successors(contents)
        if not (kept := list(dict.fromkeys(filter(None, successors)))):
            raise GallaeValueError(
                Message("Every class of the model in use has been deleted. Use the latest model.")
            )
        if self.model.multilabel and not contents.several:
            raise GallaeValueError(
                Message("The model in use gives several themes a row. Let gallae learn again.")
            )
        labels = Labels([class_label(tree, number) for number in kept])
        if contents.several:
            labels = labels_named(list(map(tree.theme_label, kept)), self.model.multilabel)
        elif tree.depth > 1:
            levels = tuple(ProjectColumns.of(contents).label)
            labels = replace(labels, levels=levels, paths=tuple(tree.paths[x] for x in kept))
        into = np.array([kept.index(x) if x else -1 for x in successors])
        own = classifier_of(self.model if goal is None else self.reviewing(goal))
        return Model(regrouped(own, labels, into))

    def validated(self, model: Model, rows: RowIndex) -> ScoredRows | None:
        """The held-out rows, under the labels and the goal of ``model``, a form of this one."""
        own, stored = classifier_of(self.model), self.findings.held_out
        if stored is None or (held := own.held_out) is None:
            return None
        logits = np.frombuffer(base64.b64decode(stored["logits"]), "<f4").astype(float)
        logits = logits.reshape(len(held.rows), -1)
        # Class numbers need room for arithmetic, and marks of several labels stay marks.
        truth, chosen = (x.astype(int) if x.ndim == 1 else x for x in (held.truth, held.chosen))
        chances = own.labels.chances_of(chosen, own.labels.probabilities(logits))
        confidence = chances.reshape(len(chosen), -1).prod(axis=1)
        outcome = Outcome(logits, chosen, confidence, np.isin(stored["rows"], stored["marked"]))
        # The rows of a file whose adding was undone still count, but can't be quoted.
        places = list(map(rows.positions.get, stored["rows"]))
        one_file = len(rows.parts) == 1 and None not in places
        found = ScoredRows(
            ["" if at is None else rows.texts[at] for at in places],
            held.rows,
            own.labels,
            truth,
            outcome,
            own.training.options,
            folds=held.folds,
            file_rows=rows.numbers if one_file else None,
            columns={
                name: [None if at is None else rows.cell(at, name) for at in places]
                for name in own.columns
            },
            class_weights=stored["class_weights"] and np.array(stored["class_weights"]),
        )
        return regrouped_rows(found, classifier_of(model))

    def has_guessed(self, guesses: RowGuesses | None, contents: ProjectContents) -> bool:
        now = self.number, contents.rows, self.successors(contents)
        return guesses is not None and guesses[:3] == now

    def guess(self, contents: ProjectContents) -> RowGuesses:
        rows, successors, pieces = contents.rows, self.successors(contents), []
        own = classifier_of(self.following(contents))
        classes = np.array(list(dict.fromkeys(filter(None, successors))))
        for start in range(0, len(rows), _GUESSED_AT_ONCE):
            check_cancelled()
            part = slice(start, start + _GUESSED_AT_ONCE)
            outcome = own.outcome(rows.texts[part], self.clues(rows, range(len(rows))[part]))
            pieces.append((outcome.chosen, outcome.confidence, outcome.needs_review))
        chosen, confidence, unfamiliar = map(np.concatenate, zip(*pieces, strict=True))
        ids = ids_in(classes.tolist(), own.labels, chosen)
        first = np.array([each[0] if each else NO_THEME for each in ids])
        themes = {at: each for at, each in enumerate(ids) if len(each) != 1}
        return RowGuesses(self.number, rows, successors, first, confidence, unfamiliar, themes)

    def explain(self, card: Card, clues: dict[str, list[Any]] | None) -> None:
        """Give a card its guess, its likeliest classes, and each word's share in the guess."""
        own = classifier_of(self.model)
        (batch,) = own.batches([card.text], clues)
        outcome = own.answer(batch)
        chances = own.labels.probabilities(outcome.logits)[0]
        chosen = own.labels.cells(outcome.chosen)[1].tolist()
        card.guesses = [
            ClassChance(id=int(self.classes[n]), confidence=float(chances[n]))
            for n in dict.fromkeys([*chosen, *np.argsort(-chances)[:10].tolist()])
        ]
        card.guessed = [each.id for each in card.guesses[: len(chosen)]]
        card.confidence = float(outcome.confidence[0])
        card.unfamiliar = bool(outcome.needs_review[0])
        # Of several themes, a word shows what it does for the one that it does most for.
        accounts = [own.explain(batch, number).parts for number in chosen[:_EXPLAINED]]
        best = (max(parts, key=lambda x: x.share) for parts in zip(*accounts, strict=False))
        card.parts = [WordShare(**asdict(part)) for part in best]


def _unmarking(model: Model) -> Model:
    """The project's goal says which guesses are too unsure, so the model marks only odd texts."""
    return Model(classifier_of(model).with_review_below(0.0))


def ids_in(classes: Sequence[int], labels: Labels, chosen: np.ndarray) -> list[list[int]]:
    """Each row's labels, by the ids that ``classes`` gives them."""
    found: list[list[int]] = [[] for _ in chosen]
    for row, number in zip(*(x.tolist() for x in labels.cells(chosen)), strict=True):
        found[row].append(int(classes[number]))
    return found


def train_project(name: str, contents: ProjectContents) -> Trained:
    sheet = project_sheet(name, contents)
    return train_on(Job.of(sheet), sheet)


def stage(labels: int) -> int:
    """A new stage of the work begins each time that the labels have doubled."""
    return labels.bit_length()


def worth_storing(models: list[ModelRecord]) -> set[int]:
    """The latest, and the best from each of the last few stages. A model takes about 12 MB."""
    best = {stage(x.labels): x.id for x in sorted(models, key=lambda each: each.accuracy or 0)}
    stages = sorted(best)[-_STAGES_STORED:]
    return {*map(best.__getitem__, stages), *(each.id for each in models[-_LATEST_STORED:])}


def _findings(run: TrainingRun, contents: ProjectContents, warnings: list[str]) -> TrainingFindings:
    said = {lang: [localized(each, lang) for each in warnings] for lang in LANGUAGES}
    learnt = list(contents.tree.classes.values()), list(contents.labels.values())
    findings, held = TrainingFindings(*learnt, said), run.validated
    if held is None or len(held.rows) < FEWEST_SCORED:
        return findings
    numbers, outcome = findings.numbers(held.labels), held.outcome
    ids = [contents.rows.ids[at] for at in held.rows.tolist()]
    scores = zip(numbers, held.scores["classes"], strict=True)
    likely_wrong, wrong = doubt_labels(held).likely_wrong, np.flatnonzero(~held.correct)
    mistakes = [
        [
            ids[at],
            *(
                ids_in(numbers, held.labels, x[at : at + 1])[0]
                for x in (held.truth, outcome.chosen)
            ),
            round(float(outcome.confidence[at]), 4),
            bool(likely_wrong[at]),
        ]
        for at in wrong[np.argsort(-outcome.confidence[wrong], kind="stable")].tolist()
    ]
    found = [[number, each["recall"]] for number, each in scores if each["support"]]
    held_out = {
        "rows": ids,
        "logits": base64.b64encode(outcome.logits.astype("<f4").tobytes()).decode(),
        "marked": list(compress(ids, outcome.needs_review)),
        "class_weights": None if held.class_weights is None else held.class_weights.tolist(),
    }
    return replace(findings, found=found, mistakes=mistakes, held_out=held_out)
