"""Which columns plainly hold several labels a row, and how. Each function takes cells as text."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from gallae.files.tables import names
from gallae.files.tables.spelling import label_key
from gallae.files.tables.tones import polarity, split_tone
from gallae.sheets.shapes import NO, NUMBERED, YES, is_mark, word_of

Cells = Mapping[str, Sequence[str]]

_CODE_WORDS = ("코드", "code", "테마", "theme", "코딩")
_SEPARATORS = "|;,\n"
# With fewer joined cells than this, the mark may as well be part of a label's name.
_FEWEST_JOINED = 5
# Columns of themes are mostly blank, whereas a respondent answers every question of a grid.
_SPARSE = 0.6


def code_columns(cells: Cells) -> list[str]:
    """Columns such as 코드1, 코드2 and 코드3, unless there are two such sets."""
    families: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for name in cells:
        if found := NUMBERED.fullmatch(name):
            families[names.key(found[1] + found[3])][int(found[2])] = name
    sets = [
        [own[number] for number in sorted(own)]
        for stem, own in families.items()
        if len(own) > 1 and (stem.endswith(_CODE_WORDS) or names.label_rank(stem) is not None)
    ]
    sets = [own for own in sets if are_codes({name: cells[name] for name in own})]
    # Two people who each coded every row fill the second column as fully as the first.
    sets = [x for x in sets if sum(map(bool, cells[x[-1]])) <= 0.9 * sum(map(bool, cells[x[0]]))]
    return sets[0] if len(sets) == 1 else []


def are_codes(cells: Cells) -> bool:
    """Whether these label columns each hold one of a row's labels, and not one theme's mark."""
    first, *others = ({word_of(x) for x in set(own)} - {""} for own in cells.values())
    numbered = [NUMBERED.fullmatch(name) for name in cells]
    if not others or any(x and names.key(x[1] + x[3]).endswith(_CODE_WORDS) for x in numbered):
        return bool(others) and not (others[0] and first | others[0] == {"0", "1"})
    shared = first & set().union(*others) - {"기타", "other", "etc"}
    return 2 * sum(not is_mark(word) for word in shared) > len(shared)


def theme_columns(cells: Cells, classes: Collection[str]) -> tuple[list[str], bool]:
    """The columns that hold only tones and marks, and whether the classes' names confirm them."""
    words = {name: {word_of(x) for x in set(own)} - {""} for name, own in cells.items()}
    fitting = [name for name in cells if all(map(is_mark, words[name]))]
    wanted = {label_key(split_tone(name)[0]) for name in classes}
    named = [name for name in fitting if label_key(name) in wanted]
    runs: list[list[str]] = [[]]
    for name in cells:
        # A column that every row has is a fact about the respondent, beside the coded ones.
        apart = name not in fitting or (name not in named and all(cells[name]))
        runs[-1:] = [runs[-1], []] if apart else [[*runs[-1], name]]
    runs = [_trimmed(run, [x for x in run if words[x] or x in named]) for run in runs]
    if len(named) > 1:
        run = max(runs, key=lambda run: len({*run} & {*named}))
        return [name for name in cells if name in named or (name in run and words[name])], True
    runs = [run for run in runs if _look_coded({name: cells[name] for name in run})]
    return runs[0] if len(runs) == 1 else [], False


def _trimmed(run: list[str], used: list[str]) -> list[str]:
    return run[run.index(used[0]) : run.index(used[-1]) + 1] if used else []


def _look_coded(cells: Cells) -> bool:
    rows = [row for row in zip(*cells.values(), strict=True) if any(row)]
    words = Counter(word_of(x) for row in rows for x in row if x)
    toned = any(polarity(word) is not None for word in words)
    present = sum(count for word, count in words.items() if word not in NO - {"x"})
    present -= words["x"] * bool(words.keys() & YES)
    return len(cells) > 2 - toned and 0 < present < _SPARSE * len(rows) * max(len(cells), 3)


def separator_of(cells: Sequence[str]) -> str | None:
    """The mark that plainly parts labels: what it parts also stands alone, or has a tone."""
    counts = Counter(filter(None, cells))
    for mark in _SEPARATORS:
        parts = {x: [y.strip() for y in x.split(mark) if y.strip()] for x in counts}
        joined = [cell for cell in counts if len(parts[cell]) > 1]
        rows = sum(counts[cell] for cell in joined)
        # Paths such as 배송|지연 never have one name both before and after the mark.
        both = {parts[x][0] for x in counts if parts[x]} & {y for x in joined for y in parts[x][1:]}
        known = {*both, *counts}
        plain = sum(
            counts[x] for x in joined if all(y in known or split_tone(y)[1] for y in parts[x])
        )
        if (
            len(joined) > 2
            and rows >= max(_FEWEST_JOINED, counts.total() / 20)
            and plain >= rows / 2
        ):
            return mark
    return None
