"""Top-k selection, and the inverted-index search that feeds it one query at a time.

A row's closeness is higher the nearer it is. Two that differ by less than ``slack`` are tied, and
the earlier row wins, so rounding does not decide.
"""

import numpy as np

from gallae.runtime.kernels import kernel

_STRIDE = 128


@kernel
def _admit(value: float, row: int, slack: float, best: np.ndarray, chosen: np.ndarray) -> float:
    """Put a row among the best, and return the closeness that the next one must exceed."""
    rank = len(best) - 1
    while rank > 0 and value > best[rank - 1] + slack:
        best[rank], chosen[rank] = best[rank - 1], chosen[rank - 1]
        rank -= 1
    best[rank], chosen[rank] = value, row
    return best[-1] + slack


@kernel
def select(
    closeness: np.ndarray,
    slack: float,
    groups: np.ndarray,
    barred: int,
    best: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """Fill ``best``, which starts at -inf, and ``chosen``, from rows outside group ``barred``."""
    floor = -np.inf
    for start in range(0, len(closeness), _STRIDE):
        stretch = closeness[start : start + _STRIDE]
        # This count compiles to vector instructions, and nearly always comes to 0.
        above = 0
        for place in range(len(stretch)):
            above += stretch[place] > floor
        if above == 0:
            continue
        for place in range(len(stretch)):
            value = stretch[place]
            if value > floor and groups[start + place] != barred:
                floor = _admit(value, start + place, slack, best, chosen)


@kernel
def select_rows(
    closeness: np.ndarray,
    slacks: np.ndarray,
    groups: np.ndarray,
    barred: np.ndarray,
    best: np.ndarray,
    chosen: np.ndarray,
) -> None:
    for query in range(len(closeness)):
        select(closeness[query], slacks[query], groups, barred[query], best[query], chosen[query])


@kernel
def _select_completing(
    closeness: np.ndarray,
    deferred: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    query: np.ndarray,
    length: float,
    slack: float,
    groups: np.ndarray,
    barred: int,
    best: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """Like ``select``, adding the deferred terms only to the rows that they could lift enough.

    They add at most the product of the two lengths over those terms (Cauchy-Schwarz).
    """
    indptr, terms, values, lengths = deferred
    floor = -np.inf
    for start in range(0, len(closeness), _STRIDE):
        stretch = closeness[start : start + _STRIDE]
        reach = lengths[start : start + _STRIDE]
        above = 0
        for place in range(len(stretch)):
            above += stretch[place] + length * reach[place] > floor
        if above == 0:
            continue
        for place in range(len(stretch)):
            value, row = stretch[place], start + place
            if value + length * reach[place] > floor and groups[row] != barred:
                for entry in range(indptr[row], indptr[row + 1]):
                    value += values[entry] * query[terms[entry]]
                if value > floor:
                    floor = _admit(value, row, slack, best, chosen)


@kernel
def search(
    indptr: np.ndarray,
    terms: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    holders: np.ndarray,
    amounts: np.ndarray,
    base: np.ndarray,
    manhattan: bool,
    slots: np.ndarray,
    deferred: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    put_off: np.ndarray,
    closeness: np.ndarray,
    slacks: np.ndarray,
    groups: np.ndarray,
    barred: np.ndarray,
    best: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """Add to ``base`` what each query shares with each row: a product, or the distance saved.

    A deferred term has a place in ``put_off``, which ``slots`` gives; the others have -1.
    """
    for query in range(len(indptr) - 1):
        for row in range(len(base)):
            closeness[row] = base[row]
        for slot in range(len(put_off)):
            put_off[slot] = 0.0
        squares = 0.0
        for entry in range(indptr[query], indptr[query + 1]):
            value, term = values[entry], terms[entry]
            if slots[term] >= 0:
                put_off[slots[term]] = value
                squares += value * value
                continue
            rows = holders[starts[term] : starts[term + 1]]
            held = amounts[starts[term] : starts[term + 1]]
            if manhattan:
                for at in range(len(rows)):
                    closeness[rows[at]] += abs(value) + abs(held[at]) - abs(value - held[at])
            elif len(rows) == len(base):
                for row in range(len(rows)):
                    closeness[row] += value * held[row]
            else:
                for at in range(len(rows)):
                    closeness[rows[at]] += value * held[at]
        _select_completing(
            closeness, deferred, put_off, np.sqrt(squares), slacks[query], groups, barred[query],
            best[query], chosen[query],
        )  # fmt: skip
