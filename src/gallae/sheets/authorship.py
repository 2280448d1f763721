"""Who wrote each cell of a label column, in a table that gallae wrote and a person then edited.

A guess must never be learnt, and a person's label must never be replaced. So a cell is a person's
only where the evidence says so, a guess only where it says that, and otherwise of unknown author,
which is neither learnt nor replaced. The evidence is, from the best: the record, the copy of the
guesses, the other added columns, and the tint.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from gallae.files.tables.spelling import label_key
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.sheets.marks import Mark
from gallae.sheets.record_cells import PERSON, UNKNOWN, RecordCell
from gallae.sheets.shapes import as_list

# If _MANY guesses of one class were all changed to one other, they were hardly read one by one.
_MANY, _FEW = 8, 2
# The labels count as shuffled if at least _FEWEST_SHUFFLED changed, and their kappa with the record
# is as low as _SHUFFLED_KAPPA.
_FEWEST_SHUFFLED, _SHUFFLED_KAPPA = 6, 0.15


class Standing(Enum):
    BLANK = auto()
    TYPED = auto()
    CORRECTED = auto()
    CONFIRMED = auto()
    GUESS = auto()
    UNKNOWN = auto()


class Written(NamedTuple):
    """What gallae left in a cell: the sign of its author and, if known, the label's check value."""

    sign: str
    check: str | None


class PartedRecord(GallaeValueError):
    """The rows were sorted apart from the added columns, and can't be matched to them again."""


def parted(file: str) -> PartedRecord:
    return PartedRecord(
        Message(
            "{file}: the labels no longer match the columns that gallae added, as after sorting "
            "only some of the columns. So guesses can't be told from people's labels. Undo that "
            "sort, or go back to the file as it was before. If you did read every guess, mark "
            "them all in the checked column.",
            file=file,
        )
    )


def match_rows(
    cells: Sequence[RecordCell | None], texts: Sequence[str], labels: Sequence[str], level: int
) -> list[int | None]:
    """For each row, the position of its cell of the record, found by the row's check values.

    That is its own position unless the table was sorted without the record. Rows that share a text
    are told apart by their labels.
    """
    matched: list[int | None] = [None] * len(cells)
    taken: set[int] = set()
    whole = [(cell.text, cell.labels[level][1]) if cell else None for cell in cells]
    by_text = [cell.text if cell else None for cell in cells]
    for written, found in ((whole, list(zip(texts, labels, strict=True))), (by_text, texts)):
        for row, key in enumerate(found):
            if matched[row] is None and row not in taken and written[row] == key:
                taken.add(row)
                matched[row] = row
        free: defaultdict[object, list[int]] = defaultdict(list)
        for place in reversed(range(len(cells))):
            if place not in taken:
                free[written[place]].append(place)
        for row, key in enumerate(found):
            if matched[row] is None and free.get(key):
                taken.add(place := free[key].pop())
                matched[row] = place
    if all(place in (None, row) for row, place in enumerate(matched)):
        # Nothing has moved, so a cell that fits no text is that of a text that was edited.
        return [row if cell else None for row, cell in enumerate(cells)]
    return matched


def standings(
    file: str,
    labels: Sequence[str],
    written: Sequence[Written | None],
    marks: Sequence[Mark],
    same_names: bool = False,
) -> list[Standing]:
    """``labels`` are the check values of the cells as they are now.

    ``same_names`` says that no class was renamed, so a changed guess is a correction.
    """
    guesses = [
        row
        for row, own in enumerate(written)
        if own and own.sign != PERSON and own.check and labels[row] and marks[row] != Mark.RIGHT
        if own.sign == UNKNOWN or not same_names
    ]
    renamed, doubted = _class_changes(labels, written, guesses)
    was = [own and renamed.get(own.check or "", own.check) for own in written]
    if _are_shuffled(was, labels, written, marks):
        raise parted(file)

    def standing(label: str, own: Written | None, before: object, mark: Mark) -> Standing:
        if not label:
            return Standing.BLANK
        if own is None or own.sign == PERSON:
            return Standing.TYPED
        changed = own.check is not None and label not in (own.check, before)
        if changed and (own.check, label) not in doubted:
            return Standing.CORRECTED
        if mark == Mark.RIGHT:
            return Standing.CONFIRMED
        if changed or own.check is None or own.sign == UNKNOWN or mark == Mark.UNCLEAR:
            return Standing.UNKNOWN
        return Standing.GUESS

    return list(map(standing, labels, written, was, marks))


def _class_changes(
    labels: Sequence[str], written: Sequence[Written | None], guesses: list[int]
) -> tuple[dict[str, str], set[tuple[str, str]]]:
    """The classes that were renamed or merged, and the changes that may be either that or not.

    Replacing a class's name throughout changes its guesses, but says nothing of whether they are
    right. It shows in that no cell of that class is left as it was.
    """
    became: defaultdict[str, Counter[str]] = defaultdict(Counter)
    typed: defaultdict[str, Counter[str]] = defaultdict(Counter)
    # Without a record, nothing says what people's cells held, so each is taken to be unchanged.
    unchanged, still_guessed, pending = set(), set(), set(guesses)
    for row, (label, own) in enumerate(zip(labels, written, strict=True)):
        if own is None or own.check in (label, None, ""):
            unchanged.add(label)
        if own and own.sign != PERSON and own.check == label:
            still_guessed.add(label)
        if own and own.check and label and (row in pending or own.sign == PERSON):
            (became if row in pending else typed)[own.check][label] += 1
    known = {own.check for own in written if own}
    renamed, doubted = {}, set()
    for old, counts in became.items():
        new, count = counts.most_common(1)[0]
        if old in unchanged:
            if old not in still_guessed and count == counts.total() >= _MANY:
                doubted.add((old, new))
        elif len(typed[old]) == 1 and not (count >= _MANY and new not in typed[old]):
            renamed[old] = next(iter(typed[old]))
        elif (
            not typed[old]
            and count >= 0.8 * counts.total()
            and (count >= _MANY or (new not in known and (count > 2 or new in unchanged)))
        ):
            renamed[old] = new
        elif count > 2 or typed[old]:
            doubted |= {(old, x) for x in (new, *typed[old]) if x == new or x not in known}
    return renamed, doubted


def keeps_themes(labels: Sequence[Any], guesses: Sequence[Any]) -> bool:
    """Whether every guessed theme is still in use. A set of them may well be corrected away."""
    now, before = ({x for own in side for x in as_list(own)} for side in (labels, guesses))
    return set(map(label_key, before)) <= set(map(label_key, now))


def after_theme_changes(
    labels: Sequence[Any],
    checks: Sequence[str],
    written: Sequence[Written | None],
    guesses: Sequence[Any] | None,
) -> list[Written | None]:
    """What gallae wrote in each row of several labels, with the themes under their new names.

    Renaming, merging or deleting a theme changes many different sets, each of which would look like
    a correction. The copy of the ``guesses`` shows what became of a label that no row has any more.
    Without the copy, changes to people's rows cast doubt on every changed guess.
    """
    changed = [n for n, x in enumerate(written) if x and x.check and checks[n] not in (x.check, "")]
    rows = [row for row in changed if (own := written[row]) and own.sign != PERSON]
    peoples, found = len(changed) - len(rows), list(written)
    if guesses is None:
        for row in rows if peoples and len(changed) > _FEW else ():
            found[row] = Written(UNKNOWN, None)
        return found
    now = {row: set(map(label_key, as_list(labels[row]))) for row in rows}
    before = {row: set(map(label_key, as_list(guesses[row]))) for row in rows}
    left = {label_key(x) for own in labels for x in as_list(own)}
    became: defaultdict[str, Counter[frozenset[str]]] = defaultdict(Counter)
    for row in rows:
        for gone in before[row] - left:
            became[gone][frozenset(now[row] - before[row])] += 1
    new = {
        gone: next((x for x, _ in own.most_common() if len(x) == 1), frozenset())
        for gone, own in became.items()
        if peoples or own.total() >= _MANY
    }
    for row in rows:
        kept, own = before[row] - new.keys(), written[row]
        images = set().union(*(new[x] for x in before[row] & new.keys()))
        if own and kept != before[row] and kept <= now[row] <= kept | images:
            found[row] = Written(own.sign, checks[row])
    return found


def _are_shuffled(
    was: Sequence[object],
    labels: Sequence[str],
    written: Sequence[Written | None],
    marks: Sequence[Mark],
) -> bool:
    """Whether the labels are all still in the column, but lie in the guesses' rows as by chance."""
    known = {row: own for row, own in enumerate(written) if own and own.check and labels[row]}
    guesses = [row for row, own in known.items() if own.sign != PERSON]
    changed = {row for row in guesses if was[row] != labels[row]}
    ticked = {row for row in guesses if marks[row] == Mark.RIGHT}
    # A person who reads the guesses leaves the ticked ones unchanged, whereas a sort moves all.
    was_read = len(ticked) >= _FEWEST_SHUFFLED and not ticked & changed
    if was_read or len(changed - ticked) < _FEWEST_SHUFFLED:
        return False
    before, after = (Counter(side[row] for row in guesses) for side in (was, labels))
    by_chance = len(guesses) - sum(n * after[x] for x, n in before.items()) / len(guesses)
    gone = (Counter(was[row] for row in known) - Counter(labels)).total()
    return len(changed) > (1 - _SHUFFLED_KAPPA) * by_chance and gone <= len(changed) / 4
