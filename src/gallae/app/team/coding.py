"""What a coder sees of a project, and the changes that they can make to it.

A coder sees no guess and nobody else's label, so they can't tell which rows go to two people.
Their changes stay out of the project's history, which is the owner's to undo.
"""

import hmac
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from itertools import islice

from gallae.app.classes import StaleView, class_label
from gallae.app.dealing import RowDealer
from gallae.app.labels import check_row, current_classes
from gallae.app.responses import TICKS
from gallae.app.team import responses as to
from gallae.app.team.dealing import (
    MOST_DRAWN,
    USUAL_OVERLAP,
    LabelIndex,
    LabelKey,
    LabelTable,
    drawn_rows,
)
from gallae.app.team.links import CoderLink
from gallae.app.themes import toned_class
from gallae.files.project.history import Edit
from gallae.files.project.records import (
    OWNER,
    DrawRecord,
    ProjectContents,
    RowLabel,
    SettingRecord,
    flag_name,
    runs_of,
)
from gallae.files.project.store import Project
from gallae.report.shell import shorten
from gallae.runtime.messages import Message
from gallae.sheets.record import Choice

EXAMPLES, EXAMPLE_LENGTH = 3, 200
_LONGEST_SHOWN, _RECENT, _DRAWN_AT_ONCE = 10_000, 6, 25
# A page that is left open keeps its row for so long.
_IDLE_SECONDS = 600

#: A class and, in a project of themes with tones, its tone.
ClassPick = tuple[int, int | None]


class CoderWork:
    """``dealer`` is the owner's, which knows the rows that are on anyone's screen."""

    def __init__(
        self, project: Project, dealer: RowDealer, suggested: Callable[[], Sequence[int]]
    ) -> None:
        self._project, self._dealer, self._suggested = project, dealer, suggested
        self._index, self._lock = LabelIndex(USUAL_OVERLAP), threading.RLock()
        self._dealt: dict[str, float] = {}
        #: The labels before and after each coder's change, and its key, which spare a search.
        self._steps: deque[tuple[object, LabelTable, LabelKey]] = deque()

    def state(self, coder: CoderLink) -> to.CoderState:
        with self._lock:
            contents, index = self._current(), self._index
            if time.monotonic() < self._dealt.get(coder.name, 0) + _IDLE_SECONDS:
                self._dealer.hear(coder.person)
            tree = contents.tree
            themes = set(tree.themes if contents.several else ())
            return to.CoderState(
                tick=next(TICKS),
                project=self._project.name,
                name=coder.name,
                rows=len(contents.rows),
                labelled=len(index.labellers),
                coding=contents.setting("coding", "one"),
                own=index.counts[coder.name],
                classes=[
                    to.CodedClass(
                        **tree.classes[number]._asdict(),
                        label=class_label(tree, number),
                        leaf=number not in tree.children,
                        theme=number in themes,
                        tone=tree.tone(number) if contents.several else None,
                    )
                    for number in tree.paths
                ],
                recent=self.work(coder, 0, _RECENT),
            )

    def work(self, coder: CoderLink, offset: int, limit: int) -> list[to.CoderRow]:
        """This person's own labels and skips, the latest first."""
        with self._lock:
            contents = self._current()
            rows = islice(reversed(self._index.own[coder.name]), offset, offset + limit)
            return [_row(contents, coder, row, EXAMPLE_LENGTH) for row in rows]

    def examples(self, coder: CoderLink) -> dict[int, list[str]]:
        """Rows that the owner labelled. One that this coder did too would give its answer away."""
        with self._lock:
            contents, own = self._current(), self._index.own
            labels = [x for x in own[OWNER].values() if x.row not in own[coder.name]]
        found = owners_examples(contents, labels)
        return {
            number: [shorten(x, EXAMPLE_LENGTH) for x in texts] for number, texts in found.items()
        }

    def next_card(self, coder: CoderLink) -> to.CoderRow | None:
        """The row that this person was last dealt, if it still needs them, or else another."""
        with self._lock:
            self._draw_more()
            contents, (row, taken) = self._current(), self._dealer.held(coder.person)
            if row not in contents.rows.positions or not self._index.awaits(coder.name, row or 0):
                row = self._index.next_row(contents, coder.name, self._suggested(), taken)
            if row is None:
                # The row that they last had may be waiting for its second coder.
                self._dealer.release(coder.person)
                return None
            return self.card(coder, row)

    def card(self, coder: CoderLink, row: int) -> to.CoderRow:
        with self._lock:
            check_row(contents := self._current(), row)
            self._dealer.hold(coder.person, row)
            self._dealt[coder.name] = time.monotonic()
            return _row(contents, coder, row, _LONGEST_SHOWN)

    def label(
        self, coder: CoderLink, row: int, picks: Sequence[ClassPick] | None, skip: bool
    ) -> None:
        """Give a label, or skip the row, or with neither take back what this person gave it."""

        def make(edit: Edit) -> None:
            check_row(edit.start, row)
            old = edit.get("labels", (row, coder.name))
            now = None if picks is None else _classes(edit, picks)
            if now is None and not skip:
                edit.delete("labels", (row, coder.name))
            elif old is None or (now is not None and old.classes != now):
                choice = Choice.SAMPLE if row in drawn_rows(edit.start) else Choice.SUGGESTION
                edit.put(RowLabel(row, coder.name, now, choice=choice, version=edit.id))

        # The lock stays free while the disk is written, so the other coders are dealt their rows.
        with self._project.changing():
            with self._project.editing() as edit:
                make(edit)
            now = self._project.last_seen.labels
            self._steps.append((edit.start.labels, now, (row, coder.name)))

    def flag(self, coder: CoderLink, row: int, note: str) -> None:
        """Leave the owner a note on a row. An empty one takes the flag away."""
        with self._project.editing() as edit:
            check_row(edit.start, row)
            if note:
                edit.put(SettingRecord(flag_name(row, coder.name), note))
            else:
                edit.delete("settings", flag_name(row, coder.name))

    def _current(self) -> ProjectContents:
        # Each SQLite call hands the interpreter's lock to a training thread, and then waits for it.
        overlap = self._project.last_seen.setting("overlap", USUAL_OVERLAP)
        if overlap != self._index.overlap:
            self._index = LabelIndex(overlap)
        while self._steps:
            before, after, key = self._steps.popleft()
            if before is self._index.labels:
                self._index.follow(after, [key])
        contents = self._project.last_seen
        self._index.follow(contents.labels)
        return contents

    def _draw_more(self) -> None:
        """Keep a few random rows ready, whose labels tell how good the model is."""
        contents = self._current()
        drawn, labelled = drawn_rows(contents), self._index.labellers
        waiting = sum(row not in labelled for row in drawn)
        left = len(contents.rows) - len(labelled) - waiting
        if len(drawn) >= MOST_DRAWN or waiting > _DRAWN_AT_ONCE // 5 or left <= 0:
            return
        with self._project.editing() as edit:
            drawn = drawn_rows(edit.start)
            texts = zip(edit.start.rows.ids, edit.start.rows.texts, strict=True)
            if pool := [
                x for x, text in texts if x not in labelled and x not in drawn and text.strip()
            ]:
                rows = random.sample(pool, min(_DRAWN_AT_ONCE, len(pool)))
                edit.put(DrawRecord(edit.new_ids("draws"), runs_of(pool), rows))


def _classes(edit: Edit, picks: Sequence[ClassPick]) -> list[int]:
    """The only class that a coder can bring about is one of a theme's three tones."""
    start = edit.start
    toned = current_classes(edit, [number for number, tone in picks if tone is not None])
    takes_tones = start.setting("coding") == "tones" and {*toned} <= {*start.tree.themes}
    if (toned and not takes_tones) or not (start.several or len(picks) == 1):
        raise StaleView(Message("The owner has changed the classes."))
    return current_classes(edit, [toned_class(edit, *pick) for pick in picks])


def ticket_for(coder: CoderLink, row: int) -> str:
    """Shows that a row was dealt to this person, even after a restart. Their id is never sent."""
    return hmac.new(coder.person.encode(), str(row).encode(), "sha256").hexdigest()[:32]


def owners_examples(contents: ProjectContents, labels: Sequence[RowLabel]) -> dict[int, list[str]]:
    """A few texts of each class: those that were labelled here come before a file's own."""
    found: dict[int, list[str]] = {}
    for label in sorted(labels, key=lambda label: label.choice == Choice.FILE):
        for number in label.classes or ():
            if len(texts := found.setdefault(number, [])) < EXAMPLES:
                texts.append(contents.rows.texts[contents.rows.positions[label.row]])
    return found


def _row(contents: ProjectContents, coder: CoderLink, row: int, most: int) -> to.CoderRow:
    at, own = contents.rows.positions[row], contents.labels.get((row, coder.name))
    text = contents.rows.texts[at]
    return to.CoderRow(
        id=row,
        ticket=ticket_for(coder, row),
        number=contents.rows.numbers[at],
        text=text[:most],
        left_out=max(len(text) - most, 0),
        classes=None if own is None or own.classes is None else list(own.classes),
        skipped=own is not None and own.classes is None,
        note=contents.setting(flag_name(row, coder.name), ""),
    )
