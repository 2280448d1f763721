"""Who has labelled which row, kept up to date, and which row each coder is dealt next."""

import random
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import chain

from gallae.files.project.records import NO_PERSON, OWNER, ProjectContents, RowLabel
from gallae.model.forecast import SAMPLE_ROWS

#: The share of rows that go to two coders, until the owner sets another.
USUAL_OVERLAP = 0.2
#: A larger random sample would tell little more of the model.
MOST_DRAWN = 1000
_GOLDEN = (5**0.5 - 1) / 2

LabelKey = tuple[int, str]
LabelTable = Mapping[LabelKey, RowLabel]


class LabelIndex:
    """A project's labels by row and by person, so that a keystroke needn't walk them all.

    ``own`` has each person's labels and skips, the oldest first. ``waiting`` has, under their first
    coder's name, the rows that still need a second.
    """

    def __init__(self, overlap: float) -> None:
        self.overlap = overlap
        self.labels: LabelTable = {}
        self.labellers: dict[int, set[str]] = {}
        self.own: defaultdict[str, dict[int, RowLabel]] = defaultdict(dict)
        self.counts: defaultdict[str, int] = defaultdict(int)
        self.waiting: defaultdict[str, dict[int, None]] = defaultdict(dict)

    def follow(self, labels: LabelTable, changed: Iterable[LabelKey] = ()) -> None:
        """Catch up with ``labels``. Without the keys that have ``changed``, they are looked for."""
        old, self.labels = self.labels, labels
        if labels is old:
            return
        if not changed:
            new = [key for key, label in labels.items() if old.get(key) is not label]
            changed = [*old.keys() - labels.keys(), *sorted(new, key=lambda x: labels[x].version)]
        for row, name in changed:
            if not name.startswith(NO_PERSON):
                self._put(row, name, labels.get((row, name)))

    def _put(self, row: int, name: str, label: RowLabel | None) -> None:
        own, people = self.own[name], self.labellers.pop(row, set())
        # A merge of classes rewrites a label without making it the latest.
        if row in own and (label is None or label.version != own[row].version):
            del own[row]
        if label is not None:
            own[row] = label
        for person in people:
            self.waiting[person].pop(row, None)
        given = label is not None and label.classes is not None
        self.counts[name] += given - (name in people)
        if people := people | {name} if given else people - {name}:
            self.labellers[row] = people
        # Multiples of the golden ratio spread evenly, and a larger share only adds rows.
        if len(people) == 1 and OWNER not in people and row * _GOLDEN % 1 < self.overlap:
            self.waiting[min(people)][row] = None

    def next_row(
        self, contents: ProjectContents, name: str, suggested: Sequence[int], taken: Container[int]
    ) -> int | None:
        """A row that awaits its second coder, or else one that nobody has labelled.

        Rows that were drawn at random are dealt in their order, or they would seem to be skipped.
        """
        rows, drawn = contents.rows, drawn_rows(contents)
        seconds = (row for first, own in self.waiting.items() if first != name for row in own)
        start = random.randrange(len(rows))
        others = (rows.ids[at % len(rows)] for at in range(start, start + len(rows)))
        plain = (row for row in chain(suggested, others) if row not in drawn)
        is_turn = random.random() < (1 / 3 if len(drawn) <= SAMPLE_ROWS else 1 / 10)
        fresh = (
            x for x in chain(drawn if is_turn else (), plain, drawn) if x not in self.labellers
        )
        return next(self._open(contents, name, chain(seconds, fresh), taken), None)

    def awaits(self, name: str, row: int) -> bool:
        """Whether this row still needs a label from this person."""
        first = self.labellers.get(row)
        return row not in self.own[name] and (not first or row in self.waiting[min(first)])

    def _open(
        self, contents: ProjectContents, name: str, rows: Iterable[int], taken: Container[int]
    ) -> Iterator[int]:
        seen, known = self.own[name], contents.rows.positions
        return (row for row in rows if row not in seen and row not in taken and row in known)


def drawn_rows(contents: ProjectContents) -> dict[int, None]:
    return dict.fromkeys(row for _, draw in sorted(contents.draws.items()) for row in draw.rows)
