"""Dual coordinate ascent for multinomial logistic regression, one row at a time.

Each row holds a belief, a distribution over the classes, and the coefficients are always
``sum(cost * row * (truth - belief))``. At the optimum each belief is the model's prediction.
"""

import numpy as np

from gallae.runtime.kernels import kernel


@kernel
def _softmax(scores: np.ndarray, out: np.ndarray) -> float:
    """Fill ``out`` with the probabilities, and return the log of the sum of exponentials."""
    top = scores[0]
    for k in range(len(scores)):
        top = max(top, scores[k])
    total = 0.0
    for k in range(len(scores)):
        out[k] = np.exp(scores[k] - top) if scores[k] > top - 25.0 else 0.0
        total += out[k]
    for k in range(len(scores)):
        out[k] /= total
    return top + np.log(total)


@kernel
def _settle(work: np.ndarray, belief: np.ndarray, stiffness: float, log_sum: float) -> None:
    """Find the belief that equals the prediction after the update that it causes.

    That minimises ``|shift|²/2 + stiffness * (logsumexp(scores + shift) - belief @ shift)``,
    whose Hessian is a diagonal less one outer product, so a Newton step takes linear time.
    """
    scores, chances, shift, step, trial = work[0], work[1], work[2], work[3], work[4]
    classes = len(belief)
    for k in range(classes):
        shift[k] = 0.0
    value = stiffness * log_sum
    for _ in range(30):
        error = moved = above = below = 0.0
        for k in range(classes):
            gradient = shift[k] + stiffness * (chances[k] - belief[k])
            error += gradient * gradient
            moved += shift[k] * shift[k]
            trial[k] = 1.0 / (1.0 + stiffness * chances[k])
            step[k] = -gradient * trial[k]
            above += chances[k] * step[k]
            below += chances[k] * trial[k]
        if error <= 0.02 * moved + 1e-14:
            return
        for k in range(classes):
            step[k] += stiffness * chances[k] * trial[k] * above / below
        reached = value
        for _ in range(30):
            reached = 0.0
            for k in range(classes):
                total = shift[k] + step[k]
                trial[k] = scores[k] + total
                reached += total * (0.5 * total - stiffness * belief[k])
            reached += stiffness * _softmax(trial, chances)
            if reached <= value + 1e-9 * stiffness:
                break
            for k in range(classes):
                step[k] *= 0.5
        value = reached
        for k in range(classes):
            shift[k] += step[k]


@kernel
def sweep(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    order: np.ndarray,
    costs: np.ndarray,
    beliefs: np.ndarray,
    coef: np.ndarray,
    intercept: np.ndarray,
    intercept_scale: float,
    negligible: float,
    work: np.ndarray,
    lanes: np.ndarray,
) -> float:
    """Visit the rows in ``order``. Return the cost-weighted gap from beliefs to predictions."""
    classes = len(intercept)
    scores, chances = work[0], work[1]
    total_gap = 0.0
    for row in order:
        for k in range(classes):
            lanes[k] = 0.0
        length = intercept_scale
        for entry in range(indptr[row], indptr[row + 1]):
            value, weights = data[entry], coef[indices[entry]]
            length += value * value
            for k in range(classes):
                lanes[k] += value * weights[k]
        for k in range(classes):
            scores[k] = lanes[k] + intercept[k]
        log_sum = _softmax(scores, chances)
        belief = beliefs[row]
        gap = 0.0
        for k in range(classes):
            gap += abs(chances[k] - belief[k])
        total_gap += costs[row] * gap
        if gap <= negligible:
            continue
        _settle(work, belief, costs[row] * length, log_sum)
        for k in range(classes):
            lanes[k] = costs[row] * (belief[k] - chances[k])
            belief[k] = chances[k]
            intercept[k] += intercept_scale * lanes[k]
        for entry in range(indptr[row], indptr[row + 1]):
            value, weights = data[entry], coef[indices[entry]]
            for k in range(classes):
                weights[k] += value * lanes[k]
    return total_gap
