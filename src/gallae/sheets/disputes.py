"""The sheet of disputed rows: making it, and reading back the labels that settle them."""

from collections.abc import Iterable
from typing import Any

from gallae.files.tables import names
from gallae.files.tables.cells import cell_text, unguard
from gallae.files.tables.spelling import label_key
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, listed
from gallae.runtime.reporter import note, warn
from gallae.sheets.coded_rows import text_key
from gallae.sheets.coders import CODER_PREFIX
from gallae.sheets.label_cells import read_labels
from gallae.sheets.record import differ, vote_key
from gallae.sheets.sheet import FileRows, Sheet
from gallae.sheets.votes import with_votes

# With more coders than this, a column holds each row's first vote, its second, and so on.
_MOST_NAMED = 20
_SEPARATORS = "|;/+¦"


def disputes_table(sheet: Sheet) -> tuple[list[str], list[list[Any]]]:
    """The header, and each row on which the coders differ, with the label that settled it."""
    votes, settled = sheet.record.votes(), sheet.record.settled()
    coders = list(dict.fromkeys(name for own in votes.values() for name in own))
    votes = {row: own for row, own in votes.items() if differ(own)}
    if len(coders) > _MOST_NAMED:
        coders = [str(n + 1) for n in range(max(map(len, votes.values()), default=2))]
        votes = {row: dict(zip(coders, own.values(), strict=False)) for row, own in votes.items()}
    mark = ""
    if sheet.multilabel:
        used = "".join({y for own in votes.values() for x in own.values() for y in x})
        mark = next((x for x in _SEPARATORS if x not in used), _SEPARATORS[0])

    def cell(label: Any) -> Any:
        return (mark.join(label) or mark) if isinstance(label, list) else label

    places = sheet.place_columns()
    label = names.stating_separator(mark) if mark else "label"
    return [*places, "text", *(CODER_PREFIX + name for name in coders), label], [
        [
            *(column[row] for column in places.values()),
            sheet.texts[row],
            *(cell(votes[row].get(name)) for name in coders),
            cell(sheet.labels[row]) if row in settled else None,
        ]
        for row in sorted(votes)
    ]


def holds_disputes(rows: FileRows) -> bool:
    columns = rows.table.columns
    coders = [name for name in columns if name.startswith(CODER_PREFIX)]
    return len(coders) > 1 and {"row", "text"} <= {*columns} and _label_column(rows) is not None


def _label_column(rows: FileRows) -> str | None:
    return next((x for x in rows.table.columns if x == "label" or names.stated_separator(x)), None)


def only_disputes(name: str) -> GallaeValueError:
    return GallaeValueError(
        Message(
            "{name} holds only the disputed rows. Give it together with the files that they came "
            "from.",
            name=name,
        )
    )


def settled_by(sheet: Sheet, rows: FileRows) -> Sheet:
    """The sheet with the labels that were typed into a sheet of its disputed rows."""
    votes, name, column = sheet.record.votes(), rows.table.name, _label_column(rows) or ""

    def labels(own: str) -> list[Any]:
        mark = names.stated_separator(column)
        return [x for batch in rows.batches for x in read_labels(rows.table, batch, own, mark)]

    def keys(text: str, number: Any, given: Iterable[Any]) -> list[tuple[Any, ...]]:
        """Keys by which to find a row again, the most exact first.

        The data may have been sorted, or gained votes, since the disputes were written.
        """
        answers = frozenset(vote_key(label) for label in given if label is not None)
        key = text_key(unguard(text))
        return [(key, answers, cell_text(number)), (key, answers), (key,)]

    places: dict[tuple[Any, ...], list[int]] = {}
    numbers = sheet.place_columns()["row"]
    for row in sorted(votes, reverse=True):
        if len(votes[row]) > 1:
            for key in keys(sheet.texts[row], numbers[row], votes[row].values()):
                places.setdefault(key, []).append(row)
    coders = [labels(x) for x in rows.table.columns if x.startswith(CODER_PREFIX)]
    cells = zip(rows.numbers, labels(column), rows.values("text"), rows.values("row"), strict=True)
    typed, lost = dict[int, Any](), []
    for (line, label, text, number), *given in zip(cells, *coders, strict=True):
        if label is None:
            continue
        found = (
            x for key in keys(cell_text(text), number, given) for x in places.get(key, ())[::-1]
        )
        if (match := next((row for row in found if row not in typed), None)) is None:
            lost.append(str(line))
        else:
            typed[match] = label
    note(Message("{name} settles {rows:,} {rows:row|rows}.", name=name, rows=len(typed)))
    if lost:
        warn(
            Message(
                "{name}: the texts in rows {rows} have no votes in the other files, so their "
                "labels are not used.",
                name=name,
                rows=listed(lost, 5),
            )
        )
    _warn_of_new(name, typed.values(), [x for own in votes.values() for x in own.values()])
    kept = sheet.record.settled()
    settled = [x if row in kept or row not in votes else None for row, x in enumerate(sheet.labels)]
    return with_votes(sheet, votes, [typed.get(row, x) for row, x in enumerate(settled)])


def _warn_of_new(name: str, typed: Iterable[Any], voted: list[Any]) -> None:
    known = {key for label in voted for key in vote_key(label)}
    parts = (y for x in typed for y in (x if isinstance(x, list) else [x]))
    if new := sorted({str(label) for label in parts if label_key(label) not in known}):
        warn(
            Message(
                "{name} settles rows with {labels}, which no coder used. Check the spelling.",
                name=name,
                labels=listed(new, 10),
            )
        )
