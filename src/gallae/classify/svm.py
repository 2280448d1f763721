"""Linear support vector machines with the squared hinge loss, one class against the rest."""

from typing import TYPE_CHECKING

import numpy as np

from gallae.classify.rows import Rows, lane_blocks
from gallae.runtime.kernels import kernel
from gallae.runtime.lanes import LANES, aligned_zeros, load, maximum, prefetch, spread, store, total
from gallae.runtime.threads import parallel_map

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# Settled rows are skipped, and looked at again in every pass with a multiple of this number.
_REVISIT = 4
# A row that was settled within this multiple of the tolerance needs no last look.
_NEAR = 2.0
_MOST_PASSES = 1000
_ONE = np.float32(1)


def solve(
    rows: Rows,
    signed_scales: np.ndarray,
    costs: np.ndarray,
    term_squares: np.ndarray | float,
    *,
    bias_scale: float,
    tolerance: float,
    passes: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit eight machines. Returns ``weights[term, lane]`` and ``bias[lane]``.

    In each lane, entry (row, term) is ``value * sqrt(term_squares[term]) * |signed_scales[row]|``,
    and a row belongs to the class if its scale is above 0. No row's scale may be 0. The weights
    include the terms' scales.
    A row with cost 0 takes no part. Descent stops when, in every lane, the projected gradient's
    root mean square over the support vectors is below ``tolerance``.
    """
    scales, costs = (np.ascontiguousarray(each, np.float32) for each in (signed_scales, costs))
    state = scales, costs, aligned_zeros(len(costs), LANES)
    table = aligned_zeros(rows.terms, 2, LANES)
    table[:, 1] = term_squares
    bias = np.zeros(LANES, np.float32)
    unsettled = np.ones(len(costs), np.bool_)
    random = np.random.default_rng(seed)
    complete, near = True, False
    for number in range(1, passes + 1):
        order = random.permutation(len(costs) if complete else np.flatnonzero(unsettled))
        change, supports = sweep(*rows.arrays, order, *state, table, bias, bias_scale**2, unsettled)
        converged = bool(np.all(change <= tolerance**2 * supports))
        if complete:
            near = bool(np.all(change <= (_NEAR * tolerance) ** 2 * supports))
        if converged and near:
            break
        complete = converged or number % _REVISIT == 0 or number == 1
    weights = aligned_zeros(rows.terms, LANES)
    weights[:] = table[:, 0]
    return weights, bias


def fit_svm(
    matrix: "csr_matrix",
    targets: np.ndarray,
    n_classes: int,
    C: float = 1.0,
    sample_weight: np.ndarray | None = None,
    *,
    class_weight: np.ndarray | None = None,
    term_scales: np.ndarray | None = None,
    tolerance: float = 1e-3,
    seed: int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Return ``coef[term, class]`` and ``intercept[class]``, with LIBLINEAR's objective.

    ``targets`` numbers each row's class, or is a 0/1 matrix with a column for each class.
    ``class_weight[class]`` multiplies the cost of that class's own rows in its machine.
    ``term_scales[term, class]`` multiplies the columns, and is included in ``coef``.
    """
    rows = Rows.from_csr(matrix.data, matrix.indices, matrix.indptr, matrix.shape[1])
    weights = np.ones(len(targets)) if sample_weight is None else np.asarray(sample_weight)
    coef = np.empty((rows.terms, n_classes), np.float32)
    intercept = np.empty(n_classes, np.float32)

    def fit_block(classes: np.ndarray) -> None:
        members = targets[:, classes] > 0 if targets.ndim == 2 else targets[:, None] == classes
        own = 1.0 if class_weight is None else class_weight[classes]
        costs = C * weights[:, None] * np.where(members, own, 1.0)
        coef[:, classes], intercept[classes] = solve(
            rows,
            np.where(members, 1, -1),
            costs,
            1.0 if term_scales is None else term_scales[:, classes] ** 2,
            bias_scale=1.0,
            tolerance=tolerance,
            passes=_MOST_PASSES,
            seed=seed,
        )

    parallel_map(fit_block, lane_blocks(n_classes))
    return coef, intercept


@kernel
def sweep(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray | None,
    order: np.ndarray,
    scales: np.ndarray,
    costs: np.ndarray,
    duals: np.ndarray,
    table: np.ndarray,
    bias: np.ndarray,
    bias_scale: float,
    slack: np.ndarray,
) -> np.ndarray:
    """One pass of dual coordinate descent on the squared hinge loss (Hsieh et al., 2008).

    ``scales[row]`` is the row's scale times its sign. ``table[term]`` holds its weight, already
    multiplied by its scale, and that scale squared. ``slack[row]`` becomes 1 if the row is a
    support vector, or nearly one, in some lane. Returns each lane's sum of squared projected
    gradients, and its number of support vectors among these rows.
    """
    change, supports = spread(0), spread(0)
    last = len(order) - 1
    for turn in range(len(order)):
        row, coming, later = order[turn], order[min(turn + 1, last)], order[min(turn + 4, last)]
        prefetch(indptr, order[min(turn + 8, last)])
        for lane in range(0, LANES, LANES - 1):
            prefetch(scales, later * LANES + lane)
            prefetch(costs, later * LANES + lane)
        prefetch(duals, later * LANES)
        for at in range(indptr[later], indptr[later + 1] + 15, 16):
            prefetch(indices, at)
            if values is not None:
                prefetch(values, at)
        # The next row's weights are fetched while this row's are added up.
        ahead, stop = indptr[coming], indptr[coming + 1]
        result, length = spread(0), spread(0)
        for at in range(indptr[row], indptr[row + 1]):
            if ahead < stop:
                prefetch(table, indices[np.uint64(ahead)] * 2 * LANES)
                ahead += 1
            place = indices[np.uint64(at)] * 2 * LANES
            value = _ONE if values is None else values[np.uint64(at)]
            result = result + load(table, place) * value
            length = length + load(table, place + LANES) * (value * value)
        for at in range(ahead, stop):
            prefetch(table, indices[np.uint64(at)] * 2 * LANES)
        scale, cost = load(scales, row * LANES), 2 * load(costs, row * LANES)
        sign, dual = scale / maximum(scale, 0 - scale), load(duals, row * LANES)
        margin = result * scale + load(bias, 0) * sign
        # The curvature and the gradient are both multiplied by the cost, which may be 0.
        curvature = cost * (length * scale * scale + bias_scale) + 1
        updated = maximum(dual - (cost * (margin - 1) + dual) / curvature, 0)
        supports = supports + updated / maximum(updated, 1e-30)
        slack[row] = total(updated + maximum(1.1 - margin, 0) * cost) > 0
        move = updated - dual
        if total(move * move) == 0:
            continue
        store(duals, row * LANES, updated)
        projected = move * curvature / maximum(cost, 1e-30)
        change = change + projected * projected
        store(bias, 0, load(bias, 0) + move * sign * bias_scale)
        move = move * scale
        for at in range(indptr[row], indptr[row + 1]):
            place = indices[np.uint64(at)] * 2 * LANES
            value = _ONE if values is None else values[np.uint64(at)]
            store(table, place, load(table, place) + load(table, place + LANES) * move * value)
    totals = np.empty((2, LANES), np.float32)
    store(totals, 0, change)
    store(totals, LANES, supports)
    return totals
