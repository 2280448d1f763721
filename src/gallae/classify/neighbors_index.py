"""Exact nearest-neighbour search, in memory that does not grow with queries times rows.

A row's closeness is higher the nearer it is. Two that differ by less than ``slack`` are tied, and
the earlier row wins, so rounding does not decide.
"""

from typing import Any

import numpy as np
from scipy import sparse

from gallae.runtime.kernels import kernel
from gallae.runtime.threads import parallel_map

_ROUNDING = 1e-13
_QUERIES_A_TASK = 256
_CELLS_A_TASK = 2_000_000
_FEW_COLUMNS = 32
# Terms that one row in 16 holds cost most of a search, yet once weighted they decide little.
_COMMON, _DEFERRED_MASS = 1 / 16, 0.1
_STRIDE = 128


class Index:
    """Finds the rows of ``points`` nearest to a query, after ``(x - offsets) * scales``.

    Sparse points go into an inverted index, and dense ones are compared block by block. Either
    way, ``distance = size(query) + size(row) - shared(query, row)``.
    """

    def __init__(
        self, points: Any, metric: str, offsets: np.ndarray | None, scales: np.ndarray | None
    ) -> None:
        self.metric, self.offsets, self.scales = metric, offsets, scales
        self.is_sparse, self.rows = sparse.issparse(points), points.shape[0]
        if not self.is_sparse and metric != "cosine":
            # No distance changes, and centred numbers lose fewer digits in the subtraction.
            self.offsets = points.mean(axis=0, dtype=np.float64)
        self.direct = not self.is_sparse and (
            metric == "manhattan" or (metric == "euclidean" and points.shape[1] <= _FEW_COLUMNS)
        )
        prepared, sizes = self._prepare(points, queries=False)
        self.base = -sizes
        self.points = prepared.tocsc() if self.is_sparse else prepared
        if self.is_sparse:
            self.starts = self.points.indptr.astype(np.int64)
            self.holders = self.points.indices.astype(np.int32, copy=False).view(np.uint32)
            self._defer_common_terms()

    def _defer_common_terms(self) -> None:
        """Keep the lightest common terms by row too, so that a search can skip their postings."""
        holders = np.diff(self.starts)
        common = np.flatnonzero((holders > _COMMON * self.rows) & (self.metric != "manhattan"))
        masses = _row_sums(self.points[:, common].T, np.square)
        order = np.argsort(masses / holders[common], kind="stable")
        allowed = _DEFERRED_MASS * np.square(self.points.data).sum()
        self.terms = common[order[np.cumsum(masses[order]) <= allowed]]
        self.slots = np.full(len(holders), -1, np.int32)
        self.slots[self.terms] = np.arange(len(self.terms))
        part = self.points[:, self.terms].tocsr()
        lengths = np.sqrt(_row_sums(part, np.square))
        places = part.indptr.astype(np.uint64), part.indices.astype(np.uint32)
        self.deferred = *places, part.data, lengths

    def search(
        self, queries: Any, k: int, groups: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distances and row numbers, nearest first; inf and -1 where rows run out.

        With ``groups``, the queries are the points themselves, and none meets its own group.
        """
        count = queries.shape[0]
        barred = np.full(count, -1) if groups is None else np.unique(groups, return_inverse=True)[1]
        members = np.zeros(self.rows, np.int64) if groups is None else barred
        distances, chosen = np.full((count, k), -np.inf), np.full((count, k), -1)
        step = _QUERIES_A_TASK if self.is_sparse else 1 + _CELLS_A_TASK // max(self.points.shape)

        def search_block(start: int) -> None:
            span = slice(start, start + step)
            block, sizes = self._prepare(queries[span], queries=True)
            best, slacks = distances[span], _ROUNDING * sizes
            selection = slacks, members, barred[span], best, chosen[span]
            if self.is_sparse:
                _search_postings(
                    block.indptr.astype(np.int64), block.indices.astype(np.int64), block.data,
                    self.starts, self.holders, self.points.data, self.base,
                    self.metric == "manhattan", self.slots, self.deferred,
                    np.empty(len(self.terms)), np.empty(self.rows), *selection,
                )  # fmt: skip
            elif self.direct:
                from scipy.spatial.distance import cdist

                name = "cityblock" if self.metric == "manhattan" else "euclidean"
                select_rows(-cdist(block, self.points, name), *selection)
                best *= -1
                return
            else:
                select_rows(block @ self.points.T + self.base, *selection)
            best[:] = sizes[:, None] - best
            best[best <= slacks[:, None]] = 0
            if self.metric == "euclidean":
                best[:] = np.sqrt(2 * best)

        parallel_map(search_block, range(0, count, step))
        return distances, chosen

    def _prepare(self, matrix: Any, queries: bool) -> tuple[Any, np.ndarray]:
        """A scaled float64 copy in the index's format, and each row's size."""
        if self.is_sparse:
            matrix = sparse.csr_matrix(matrix)
            values = matrix.data.astype(np.float64)
            if self.scales is not None:
                values *= self.scales[matrix.indices]
            matrix = sparse.csr_matrix((values, matrix.indices, matrix.indptr), matrix.shape)
        else:
            matrix = np.array(matrix.toarray() if sparse.issparse(matrix) else matrix, np.float64)
            matrix -= 0.0 if self.offsets is None else self.offsets
            matrix *= 1.0 if self.scales is None else self.scales
        if self.direct or self.metric == "manhattan":
            return matrix, _row_sums(matrix, np.abs)
        squares = _row_sums(matrix, np.square)
        if self.metric == "euclidean":
            return matrix, squares / 2
        if self.is_sparse and self.offsets is not None:
            matrix, squares = _shift(matrix, squares, self.offsets * self.scales, queries)
        lengths = np.sqrt(np.where(squares > 0, squares, np.inf))
        if self.is_sparse:
            matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
        else:
            matrix /= lengths[:, None]
        return matrix, np.full(len(lengths), float(queries))


def _row_sums(matrix: Any, function: np.ufunc) -> np.ndarray:
    if not sparse.issparse(matrix):
        return function(matrix).sum(axis=1)
    changed = sparse.csr_array((function(matrix.data), matrix.indices, matrix.indptr), matrix.shape)
    return changed.sum(axis=1)


def _shift(
    matrix: sparse.csr_matrix, squares: np.ndarray, centre: np.ndarray, queries: bool
) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Move the origin to ``centre`` and stay sparse, by adding two columns.

    ``(x - m)·(y - m)`` is the product of ``[x, 1, -x·m]`` and ``[y, m·m - y·m, 1]``.
    """
    along, far, ones = matrix @ centre, np.square(centre).sum(), np.ones(len(squares))
    extra = np.column_stack([ones, -along] if queries else [far - along, ones])
    moved = squares - 2 * along + far
    moved[moved <= _ROUNDING * far] = 0
    return sparse.hstack([matrix, sparse.csr_matrix(extra)], format="csr"), moved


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
def _search_postings(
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
