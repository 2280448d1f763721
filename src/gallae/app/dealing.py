"""Which row a tab labels next: a suggestion, or now and then a row drawn at random."""

import random
import threading
import time
from collections.abc import Container, Iterator, Sequence
from itertools import chain, islice

from gallae.files.project.records import OWNER, DrawRecord, ProjectContents, runs_of
from gallae.files.project.store import Project
from gallae.model.forecast import SAMPLE_ROWS
from gallae.sheets.record import Choice

# One row in so many is drawn at random: until the sample is large enough, and after that.
_WHILE_SMALL, _AFTERWARDS = 3, 10
_DRAWN_AT_ONCE = 10
# A row is dealt to another tab once the tab that shows it has been silent for so long.
_HELD_SECONDS = 60


def awaited_rows(contents: ProjectContents) -> Iterator[int]:
    """The rows that were drawn, and have been neither labelled nor skipped since."""
    for _, draw in sorted(contents.draws.items()):
        for row in draw.rows:
            label = contents.labels.get((row, OWNER))
            unseen = label is None or (label.classes is None and label.choice != Choice.SAMPLE)
            if unseen and row in contents.rows.positions and row not in contents.votes:
                yield row


class RowDealer:
    """Deals each tab a row that no other tab is showing."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._shown: dict[str, int] = {}
        self._heard: dict[str, float] = {}
        self._lock = threading.RLock()

    def hear(self, tab: str) -> None:
        if tab in self._shown:
            self._heard[tab] = time.monotonic()

    def hold(self, tab: str, row: int) -> None:
        with self._lock:
            self._shown[tab], self._heard[tab] = row, time.monotonic()

    def release(self, tab: str) -> None:
        with self._lock:
            self._shown.pop(tab, None)

    def held(self, tab: str) -> tuple[int | None, set[int]]:
        """The row that this tab is showing, and those that the others are."""
        with self._lock:
            since = time.monotonic() - _HELD_SECONDS
            self._shown = {x: row for x, row in self._shown.items() if self._heard[x] > since}
            self._heard = {x: self._heard[x] for x in self._shown}
            return self._shown.get(tab), {row for x, row in self._shown.items() if x != tab}

    def deal(
        self, tab: str, suggested: Sequence[int], *, only_sample: bool, sample_wanted: bool
    ) -> tuple[int, Choice] | None:
        with self._lock:
            own, taken = self.held(tab)
            contents, row = self._project.contents, None
            if only_sample or _is_samples_turn(contents, sample_wanted):
                row, contents = self._drawn(contents, taken), self._project.contents
                # A row that was just skipped waits a turn, or the key would seem to have failed.
                if row == own and row in contents.skipped and not only_sample:
                    row = None
            if row is None:
                # A drawn row waits for its turn, so that the sample stays in its random order.
                awaited = list(awaited_rows(contents))
                row = _suggested(contents, suggested, taken.union(awaited))
                row = row or _suggested(contents, awaited, taken) or _suggested(contents, (), ())
            if row is None:
                return None
            self._shown[tab], self._heard[tab] = row, time.monotonic()
        is_drawn = row in awaited_rows(self._project.contents)
        return row, Choice.SAMPLE if is_drawn else Choice.SUGGESTION

    def _drawn(self, contents: ProjectContents, taken: Container[int]) -> int | None:
        """A row that is awaited comes first, since one that is passed over weakens the sample."""
        for row in awaited_rows(contents):
            if row not in taken:
                return row
        with self._project.editing() as edit:
            drawn = {row for draw in edit.start.draws.values() for row in draw.rows}
            drawn |= edit.start.given.keys() | edit.start.votes.keys()
            texts = zip(edit.start.rows.ids, edit.start.rows.texts, strict=True)
            pool = [row for row, text in texts if row not in drawn and text.strip()]
            rows = random.sample(pool, min(_DRAWN_AT_ONCE, len(pool)))
            if rows:
                edit.put(DrawRecord(edit.new_ids("draws"), runs_of(pool), rows))
        return next(iter(rows), None)


def _is_samples_turn(contents: ProjectContents, wanted: bool) -> bool:
    small = wanted or sum(len(draw.rows) for draw in contents.draws.values()) <= SAMPLE_ROWS
    between = (_WHILE_SMALL if small else _AFTERWARDS) - 1
    dealt = [x.choice for x in contents.latest if x.choice in (Choice.SAMPLE, Choice.SUGGESTION)]
    return dealt[:between] == [Choice.SUGGESTION] * between


def _suggested(
    contents: ProjectContents, suggested: Sequence[int], taken: Container[int]
) -> int | None:
    """The first open suggestion. Until there is one, any open row does."""
    rows = contents.rows
    start = random.randrange(len(rows))
    for row in chain(suggested, islice(rows.ids, start, None), rows.ids):
        is_open = (row, OWNER) not in contents.labels and row not in contents.votes
        if is_open and row not in taken and row in rows.positions:
            return row
    return None
