"""Top-k selection, and the inverted-index search that feeds it one query at a time.

A row's closeness is higher the nearer it is. Two that differ by less than ``slack`` are tied, and
the earlier row wins, so rounding does not decide.
"""

import numpy as np

from gallae.runtime.kernels import kernel

_STRIDE = 128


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
    last = len(best) - 1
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
                rank = last
                while rank > 0 and value > best[rank - 1] + slack:
                    best[rank], chosen[rank] = best[rank - 1], chosen[rank - 1]
                    rank -= 1
                best[rank], chosen[rank] = value, start + place
                floor = best[last] + slack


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
def search(
    indptr: np.ndarray,
    terms: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    holders: np.ndarray,
    amounts: np.ndarray,
    base: np.ndarray,
    manhattan: bool,
    closeness: np.ndarray,
    slacks: np.ndarray,
    groups: np.ndarray,
    barred: np.ndarray,
    best: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """Add to ``base`` what each query shares with each row: a product, or the distance saved."""
    for query in range(len(indptr) - 1):
        for row in range(len(base)):
            closeness[row] = base[row]
        for entry in range(indptr[query], indptr[query + 1]):
            value, term = values[entry], terms[entry]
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
        select(closeness, slacks[query], groups, barred[query], best[query], chosen[query])
