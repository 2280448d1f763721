"""The two threads that keep up with the labels: one trains, and one chooses the next rows.

Each replaces its result as a whole, so a request reads the latest one and never waits for them.
"""

import threading
import time
from collections.abc import Callable

from gallae.app.learning import KeptModel, Lesson, RowGuesses, findings_of
from gallae.app.project import Project, ProjectRows
from gallae.app.tasks import WatchedWork, in_background
from gallae.exploration.suggesting import Payoff, payoff, suggest_rows
from gallae.model.answers import warm
from gallae.runtime.messages import Message
from gallae.runtime.reporter import progress, warn
from gallae.runtime.threads import limit_threads, one_blas_thread, thread_count
from gallae.training.counted_texts import CountedTexts

# Work starts after so many changes, or after so long without one.
_CHANGES, _QUIET_SECONDS = 10, 0.8
_SUGGESTED = 40


class Follower:
    """Does ``work`` after each burst of changes. ``current`` is the latest run of it."""

    def __init__(self, work: Callable[[], None]) -> None:
        self.current = WatchedWork()
        self.current.finished.set()
        self._work, self._changes, self._closed = work, 0, False
        self._changed = threading.Condition()
        self._thread = in_background(self._follow)

    @property
    def behind(self) -> bool:
        return self._changes > 0

    @property
    def busy(self) -> bool:
        with self._changed:
            return self.behind or not self.current.finished.is_set()

    def wake(self, at_once: bool = False) -> None:
        with self._changed:
            self._changes += _CHANGES if at_once else 1
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = self.current.cancelled = True
            self.wake(at_once=True)
        self._thread.join(5)

    def _follow(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.behind)
                while self._changes < _CHANGES and self._changed.wait(_QUIET_SECONDS):
                    pass
                if self._closed:
                    return
                self._changes, self.current = 0, WatchedWork()
            # One core is left to the browser and the requests.
            with limit_threads(max(thread_count() - 1, 1)), one_blas_thread:
                self.current.run(self._work)


class BackgroundTraining:
    """``kept`` is the model in use: the pinned one, or else the latest."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.kept: KeptModel | None = None
        self.guesses: RowGuesses | None = None
        self.paused = False
        self._guessing = threading.Lock()
        self.follower = Follower(self._catch_up)

    def pause(self, paused: bool) -> None:
        self.paused = paused
        self.follower.current.cancelled |= paused
        self.follower.wake(at_once=True)

    def settled(self) -> KeptModel | None:
        """The model in use, once it has learnt from every label."""
        while self.follower.busy:
            progress(Message("Learning from your latest labels"))
            time.sleep(0.05)
        project = self._project
        learnt = project.value("SELECT max(revision) FROM models") == project.setting("revision")
        if self.kept is not None and not learnt and project.setting("pinned") is None:
            warn(
                Message("Learning is paused or has failed, so the model lacks your latest labels.")
            )
        return self.kept

    def guesses_of(self, kept: KeptModel, rows: ProjectRows) -> RowGuesses:
        with self._guessing:
            known = self.guesses
            if known is None or known.model != kept.number or known.rows is not rows:
                progress(Message("Guessing the labels of all the rows"))
                known = self.guesses = kept.guess(rows)
            return known

    def _catch_up(self) -> None:
        project = self._project
        self._open_wanted()
        with project.transaction(writing=False):
            revision, rows, lesson = project.setting("revision"), project.rows, Lesson.of(project)
        if len(lesson.leaves) < 2:
            self.kept = None
            return
        if not self.paused and all(each["revision"] != revision for each in project.models()):
            self._train(lesson, rows, revision)
        # While labels keep coming, learning from them matters more than the other rows' guesses.
        if self.kept is not None and not (self.follower.behind and self.guesses):
            self.guesses_of(self.kept, rows)

    def _train(self, lesson: Lesson, rows: ProjectRows, revision: int) -> None:
        run = lesson.train(rows)
        findings = findings_of(run, lesson, rows, self.follower.current.warnings)
        kept = KeptModel.store(self._project, run, revision, findings)
        if self._project.setting("pinned") is None:
            self._use(kept)

    def _open_wanted(self) -> None:
        latest = self._project.value("SELECT max(id) FROM models")
        wanted = self._project.setting("pinned") or latest
        if wanted is not None and (self.kept is None or self.kept.number != wanted):
            self._use(KeptModel.open(self._project, wanted))

    def _use(self, kept: KeptModel) -> None:
        warm(kept.model)
        self.kept = kept


class BackgroundSuggesting:
    """``queue`` holds the rows most worth labelling, and ``payoff`` whether more would help."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.queue: list[int] = []
        self.payoff: Payoff | None = None
        self._counted: tuple[ProjectRows, CountedTexts] | None = None
        self._counting = threading.Lock()
        self.follower = Follower(self._suggest)

    def counted(self, rows: ProjectRows) -> CountedTexts:
        with self._counting:
            if self._counted is None or self._counted[0] is not rows:
                self._counted = rows, CountedTexts(rows.texts)
            return self._counted[1]

    def _suggest(self) -> None:
        with self._project.transaction(writing=False):
            rows, given = self._project.rows, self._project.labels()
        rows.folded  # noqa: B018 (made here, so that the first search needn't wait for it)
        counted, labels = self.counted(rows), list(map(given.get, rows.ids))
        skipped = [rows.positions[row] for row, number in given.items() if number is None]
        chosen = suggest_rows(counted, labels, _SUGGESTED, exclude=skipped)
        self.queue = [rows.ids[position] for position in chosen]
        self.payoff = payoff(counted, labels)
