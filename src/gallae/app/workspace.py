"""An open project, as the page sees it: its state, a row to label, and the check of its model."""

from collections import Counter

import numpy as np

from gallae.app import responses as to
from gallae.app.assistant import Assistant
from gallae.app.background import BackgroundSuggesting, BackgroundTraining
from gallae.app.classes import class_label
from gallae.app.dealing import RowDealer, awaited_rows
from gallae.app.models import FEWEST_SCORED, ProjectModel
from gallae.app.search import RowSearch, row_view
from gallae.app.team.coding import CoderWork
from gallae.app.trend import ProjectTrend
from gallae.evaluation.estimates import USUAL_GOAL
from gallae.exploration.suggesting import stopping_advice
from gallae.files.project.records import ASKING, ChangeRecord, ModelRecord, ProjectContents
from gallae.files.project.store import Project
from gallae.model.answers import answer_columns
from gallae.model.model import classifier_of
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, language
from gallae.sheets.record import Choice

LONGEST_SHOWN = 10_000
GOALS = [percent / 100 for percent in (*range(50, 80, 5), 80, 82, 85, 88, 90, 92, *range(94, 100))]
_CURVE_POINTS, _RECENT = 24, 5
# A curve that starts beyond this share of the labels would be only a dot.
_CURVE_SPAN = 0.8


class Workspace:
    def __init__(self, project: Project) -> None:
        self.project, self._noticed = project, project.contents
        self.training = BackgroundTraining(project)
        self.suggesting = BackgroundSuggesting(project)
        self.dealer = RowDealer(project)
        self.coding = CoderWork(project, self.dealer, lambda: self.suggesting.queue)
        self.assistant = Assistant(project)
        self.trend = ProjectTrend(project)
        self.wake(at_once=True)
        self.trend.work.wake()

    def close(self) -> None:
        self.assistant.stop()
        self.training.close()
        self.suggesting.work.close()
        self.trend.work.close()
        self.project.close()

    def wake(self, at_once: bool = False) -> None:
        self.training.wake(at_once)
        self.suggesting.work.wake(at_once)

    @property
    def goal(self) -> float:
        return self.project.contents.setting("goal", USUAL_GOAL)

    def search(self, contents: ProjectContents | None = None) -> RowSearch:
        contents, training = contents or self.project.contents, self.training
        return RowSearch(contents, training.model, training.guesses, self.trend.rows_behind)

    def state(self, tab: str) -> to.ProjectState:
        """Asking for the state also starts the learning of what this process or another changed."""
        project, work = self.project, self.training.work
        # Read before the contents, so that an asking which has ended has stored its answers.
        asking = self.assistant.asking
        with project.unchanging():
            tick, contents, records = next(to.TICKS), project.contents, project.models()
            changes = [project.last_change(*x) for x in ((), (tab,), (tab, ("label", "skip")))]
            self._notice(contents)
        self.dealer.hear(tab)
        latest, own, own_label = map(change_view, changes)
        recent = [each.row for each in contents.latest if each.classes][:_RECENT]
        none_class = contents.setting("none_class")
        # Failing is to be expected of a handful of labels, and more of them is the remedy.
        problem = work.current.problem if len(contents.given) >= FEWEST_SCORED else None
        paused = self.training.paused
        return to.ProjectState(
            tick=tick,
            name=project.name,
            path=str(project.path),
            rows=len(contents.rows),
            labelled=len(contents.given),
            skipped=len(contents.skipped),
            disputed=len(contents.disputed),
            files=_files(contents),
            classes=_classes(contents),
            coding=contents.setting("coding", "one"),
            none_class=none_class if none_class in contents.tree.classes else None,
            groups=len(contents.groups),
            recent=[row_view(contents, row) for row in recent],
            change=latest,
            own_change=own,
            own_label=own_label,
            goal=contents.setting("goal", USUAL_GOAL),
            learning=to.LearningView(busy=work.busy and not paused, paused=paused, problem=problem),
            assistance=self.assistant.view(self.training.model, asking),
            model=self._model(contents),
            curve=_curve(records),
            new_topics=self.trend.news(contents),
        )

    def _notice(self, now: ProjectContents) -> None:
        before, self._noticed = self._noticed, now
        if now.labels is not before.labels or now.classes is not before.classes:
            self.wake(at_once=abs(len(now.labels) - len(before.labels)) > 1)
        settings = (now.settings.get(x) != before.settings.get(x) for x in ("pinned", ASKING))
        if now.rows is not before.rows or any(settings):
            self.wake(at_once=True)
        if now.rows is not before.rows:
            self.trend.work.wake()

    def _model(self, contents: ProjectContents) -> to.ModelView | None:
        model, guesses = self.training.model, self.training.guesses
        if model is None:
            return None
        search, forecast, labelled = self.search(contents), model.forecast, len(contents.given)
        goal = contents.setting("goal", USUAL_GOAL)
        review = int(search.to_review(goal).sum()) if search.guessed else None
        advice = stopping_advice(
            self.suggesting.payoff, labelled, len(contents.rows) - labelled, review
        )
        found = forecast.estimate
        return to.ModelView(
            id=model.number,
            labels=model.labelled,
            pinned=model.number == contents.setting("pinned"),
            validated=bool(model.findings.found),
            guessed=model.has_guessed(guesses, contents),
            skewed=forecast.skewed,
            estimate=found and to.EstimateView(**found._asdict(), source=found.source),
            withheld=model.withheld,
            rows_wanted=forecast.rows_wanted,
            advice=advice.message,
            enough=advice.stop,
        )

    def next_card(self, tab: str, only_sample: bool = False) -> to.Card | None:
        model = self.training.model
        wanted = model is not None and model.forecast.rows_wanted > 0
        queue = self.suggesting.queue
        dealt = self.dealer.deal(tab, queue, only_sample=only_sample, sample_wanted=wanted)
        return dealt and self.card(tab, *dealt)

    def card(self, tab: str, row: int, choice: Choice) -> to.Card | None:
        """A row to label, with the model's guess unless the row was drawn at random."""
        contents, model = self.project.contents, self.training.model
        rows = contents.rows
        if (at := rows.positions.get(row)) is None:
            return None
        self.dealer.hold(tab, row)
        if row in awaited_rows(contents):
            choice = Choice.SAMPLE
        elif choice == Choice.SAMPLE and not any(row in x.rows for x in contents.draws.values()):
            choice = Choice.SEARCH
        text, roles = rows.texts[at], rows.files[at].roles
        clues = (rows.cell(at, name) for name in (*roles["use"], roles["time"]))
        card = to.Card(
            **row_view(contents, row).model_dump(exclude={"text"}),
            text=text[:LONGEST_SHOWN],
            choice=choice,
            left_out=max(len(text) - LONGEST_SHOWN, 0),
            clues=[str(each) for each in clues if each],
        )
        if model is not None and choice != Choice.SAMPLE and card.label is None:
            cells = model.clues(rows, range(at, at + 1))
            model.explain(card, cells)
        return card

    def check(self) -> to.CheckView:
        model, search = required(self.training.model), self.search()

        def to_review(goal: float) -> int | None:
            return int(search.to_review(goal).sum()) if search.guessed else None

        pairs = Counter(
            (lost, added)
            for row, guess, _ in search.mistaken()
            for lost in {*search.contents.classes_of(row)} - {*guess}
            for added in {*guess} - {*search.contents.classes_of(row)}
        )
        found = sorted(model.findings.found, key=lambda each: each[1])
        stored = [x for x in self.project.models() if x.stored or x.id == model.number]
        held_out, top_level = _scores(model)
        return to.CheckView(
            held_out=held_out,
            top_level=top_level,
            goals=[
                to.GoalView(**model.forecast.automation(goal), review=to_review(goal))
                for goal in GOALS
            ],
            review=to_review(self.goal),
            doubtful=len(search.mistaken(only_doubtful=True)),
            pairs=[
                to.ConfusedPair(label=a, guess=b, count=n) for (a, b), n in pairs.most_common(50)
            ],
            classes=[to.ClassRecall(label=number, found=share) for number, share in found],
            warnings=model.findings.warnings[language()],
            models=[to.StoredModelView(**each._asdict()) for each in reversed(stored)],
        )

    def answer(self, text: str) -> to.TriedText:
        if len(text) > LONGEST_SHOWN:
            raise GallaeValueError(
                Message(
                    "This text has {length:,} characters, and up to {limit:,} can be tried here. "
                    "Try a part of it.",
                    length=len(text),
                    limit=LONGEST_SHOWN,
                )
            )
        model = required(self.training.model).reviewing(self.goal)
        blank = {name: [None] for name in classifier_of(model).columns} or None
        found = answer_columns(model, [text], explain=True, flat=False, columns=blank)
        return to.TriedText(answer={name: values[0] for name, values in found.items()})


def _scores(model: ProjectModel) -> tuple[float | None, to.LevelScore | None]:
    """The held-out accuracy where it stands in for an estimate, and the top level's score."""
    forecast, scores = model.forecast, model.model.validation or {}
    levels, top = scores.get("levels", ()), forecast.top_level
    held_out = None if forecast.blank or forecast.skewed else scores.get("accuracy")
    if len(levels) < 2 or (top is None and held_out is None):
        return held_out, None
    accuracy = levels[0]["accuracy"] if top is None else top.accuracy
    return held_out, to.LevelScore(name=levels[0]["level"], accuracy=accuracy)


def required(model: ProjectModel | None) -> ProjectModel:
    if model is None:
        raise GallaeValueError(Message("There is no model yet. Label some rows first."))
    return model


def change_view(change: ChangeRecord | None) -> to.ChangeView | None:
    return change and to.ChangeView(id=change.id, tab=change.tab, **change.about)


def _files(contents: ProjectContents) -> list[to.FileView]:
    given = np.sort(np.fromiter(contents.given, int, len(contents.given)))
    files = [file for file, _ in contents.rows.parts]
    books = {file.content: file.id for file in reversed(files)}
    return [
        to.FileView(
            id=file.id,
            name=file.name,
            sheet=file.sheet,
            book=books[file.content],
            rows=file.size,
            labelled=int(np.ptp(np.searchsorted(given, (file.rows.start, file.rows.stop)))),
            **{role: file.roles[role] for role in ("text", "label", "use", "time")},
        )
        for file in files
    ]


def _classes(contents: ProjectContents) -> list[to.ClassView]:
    tree, counts = contents.tree, contents.counts
    themes = set(tree.themes if contents.several else ())
    return [
        to.ClassView(
            **tree.classes[number]._asdict(),
            label=class_label(tree, number),
            depth=len(path) - 1,
            leaf=number not in tree.children,
            theme=number in themes,
            tone=tree.tone(number) if contents.several else None,
            own=counts[number],
            total=sum(counts[each] for each in tree.within(number)),
        )
        for number, path in tree.paths.items()
    ]


def _curve(models: list[ModelRecord]) -> list[tuple[int, float]]:
    """Each model's estimate. A model replaces the earlier ones that had as many labels or more."""
    points: list[tuple[int, float]] = []
    for each in models:
        while points and points[-1][0] >= each.labels:
            points.pop()
        if each.accuracy is not None:
            points.append((each.labels, round(each.accuracy, 3)))
    if not points or points[0][0] > _CURVE_SPAN * points[-1][0]:
        return []
    return list({_CURVE_POINTS * each[0] // points[-1][0]: each for each in points}.values())
