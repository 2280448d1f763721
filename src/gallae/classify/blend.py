"""The blend: one weight a learner and one bias a class, fitted to out-of-fold scores by log loss.

Its output is a calibrated logit. Which label to pick from it is the decision rule's business.
"""

from typing import NamedTuple

import numpy as np

from gallae.classify.decision import probabilities_of
from gallae.runtime.kernels import kernel
from gallae.runtime.threads import parallel_map

# Classes less likely than this add nothing that matters to the curvature.
_NEGLIGIBLE = 1e-4
_STEPS = 30
# Up to this many scores, NumPy is quick enough, which spares a first training one kernel.
_FEW_SCORES = 64_000
_BLOCK = 2048
# The rows are cut into the same parts on any number of threads, so that sums round alike.
_SCORES_A_PART, _MOST_PARTS = 200_000, 8
_MANY_ROWS = 6_000


class Blend(NamedTuple):
    weights: np.ndarray
    bias: np.ndarray

    def apply(self, scores: np.ndarray) -> np.ndarray:
        """From ``scores[row, learner, class]`` to ``logits[row, class]``."""
        return np.einsum("rlc,l->rc", scores, self.weights.astype(scores.dtype)) + self.bias


@kernel
def _derivatives(
    scores: np.ndarray,
    targets: np.ndarray,
    rows: np.ndarray,
    point: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
) -> float:
    """Add the log loss's derivatives at ``point``, weights then biases, and return the loss."""
    _, learners, classes = scores.shape
    chances = np.empty(classes)
    likely = np.empty(classes, np.int64)
    means = np.empty(learners)
    loss = 0.0
    for row in rows:
        for label in range(classes):
            chances[label] = point[learners + label]
        for learner in range(learners):
            weight = point[learner]
            for label in range(classes):
                chances[label] += weight * scores[row, learner, label]
        top = -np.inf
        for label in range(classes):
            top = max(top, chances[label])
        loss += top - chances[targets[row]]
        mass, size = 0.0, 0
        for label in range(classes):
            if chances[label] - top > -16:
                chances[label] = np.exp(chances[label] - top)
                mass += chances[label]
                likely[size] = label
                size += 1
        loss += np.log(mass)
        gradient[learners + targets[row]] -= 1
        for learner in range(learners):
            mean = 0.0
            for at in range(size):
                mean += chances[likely[at]] * scores[row, learner, likely[at]]
            means[learner] = mean / mass
            gradient[learner] += means[learner] - scores[row, learner, targets[row]]
        kept = 0
        for at in range(size):
            label = likely[at]
            chances[label] /= mass
            gradient[learners + label] += chances[label]
            hessian[learners + label, learners + label] += chances[label]
            likely[kept] = label
            kept += chances[label] > _NEGLIGIBLE
        for at in range(kept):
            label = likely[at]
            for other in range(at + 1):
                hessian[learners + label, learners + likely[other]] -= (
                    chances[label] * chances[likely[other]]
                )
            for learner in range(learners):
                pull = chances[label] * (scores[row, learner, label] - means[learner])
                hessian[learners + label, learner] += pull
                for other in range(learner + 1):
                    hessian[learner, other] += pull * (scores[row, other, label] - means[other])
    return loss


def _derivatives_at_once(
    scores: np.ndarray,
    targets: np.ndarray,
    rows: np.ndarray,
    point: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
) -> float:
    """``_derivatives`` for few rows. It avoids BLAS, whose sums depend on its threads."""
    learners, truth = scores.shape[1], (np.arange(len(rows)), targets[rows])
    scores = scores[rows].transpose(1, 0, 2).astype(np.float64, order="C")
    logits = np.einsum("l,lrc->rc", point[:learners], scores) + point[learners:]
    logits -= logits.max(axis=1, keepdims=True)
    chances = np.exp(logits)
    masses = chances.sum(axis=1)
    chances /= masses[:, None]
    scores -= np.einsum("lrc,rc->lr", scores, chances)[:, :, None]
    pulls, expected = scores * chances, chances.sum(axis=0)
    gradient[:learners] -= scores[:, *truth].sum(axis=1)
    gradient[learners:] += expected - np.bincount(truth[1], minlength=len(expected))
    hessian[:learners, :learners] += np.tril(np.einsum("lrc,mrc->lm", pulls, scores))
    hessian[learners:, :learners] += np.einsum("lrc->cl", pulls)
    shared = np.einsum("rc,rd->cd", chances, chances)
    hessian[learners:, learners:] += np.diag(expected) - np.tril(shared)
    return float(np.sum(np.log(masses) - logits[truth]))


def fit_blend(
    scores: np.ndarray,
    targets: np.ndarray,
    rows: np.ndarray,
    prior: Blend,
    stiffness: Blend,
    start: Blend | None = None,
) -> Blend:
    """Fit on ``rows`` by projected Newton steps. No weight is negative.

    Each number is pulled towards ``prior`` with the given ``stiffness``, which decides the blend
    when rows are few. The loss is convex, so ``start`` only saves steps.
    """
    learners = scores.shape[1]
    centre, springs = np.concatenate(prior), np.concatenate(stiffness)
    bounded = np.arange(len(centre)) < learners
    few = len(scores) * max(learners, scores.shape[2]) * scores.shape[2] <= _FEW_SCORES
    derivatives = _derivatives_at_once if few else _derivatives
    parts = np.array_split(
        rows, min(len(rows) * scores[:1].size // _SCORES_A_PART + 1, _MOST_PARTS)
    )
    if start is None and len(rows) > _MANY_ROWS:
        # A sample brings the weights near. It says too little of the biases of many classes.
        sample = np.random.default_rng(0).choice(rows, len(rows) // 8)
        start = prior._replace(weights=fit_blend(scores, targets, sample, prior, stiffness).weights)

    def measure(point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        def of_part(own: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            gradient, lower = np.zeros(len(point)), np.zeros((len(point), len(point)))
            return derivatives(scores, targets, own, point, gradient, lower), gradient, lower

        loss, gradient, lower = map(sum, zip(*parallel_map(of_part, parts), strict=True))
        pull = springs * (point - centre)
        hessian = lower + np.tril(lower, -1).T + np.diag(springs)
        return loss + 0.5 * pull @ (point - centre), gradient + pull, hessian

    point = np.concatenate(start or prior)
    loss, gradient, hessian = measure(point)
    for _ in range(_STEPS):
        step = _newton_step(point, gradient, hessian, bounded)
        if -gradient @ step < 0.02 + 1e-3 * loss:
            point = point + step
            break
        while (trial := measure(point + step))[0] > loss and np.abs(step).max() > 1e-6:
            step /= 2
        point = point + step
        loss, gradient, hessian = trial
    return Blend(np.maximum(point[:learners], 0), point[learners:])


def _newton_step(
    point: np.ndarray, gradient: np.ndarray, hessian: np.ndarray, bounded: np.ndarray
) -> np.ndarray:
    """The step to the quadratic model's minimum, with weights that would turn negative at 0."""
    pinned = bounded & (point <= 0) & (gradient > 0)
    while True:
        step, free = np.where(pinned, -point, 0.0), ~pinned
        pull = gradient[free] + hessian[free] @ step
        step[free] = -np.linalg.solve(hessian[np.ix_(free, free)], pull)
        crossing = bounded & free & (point + step < 0)
        if not crossing.any():
            return step
        pinned[np.argmin(np.where(crossing, point / np.maximum(-step, 1e-300), np.inf))] = True


def class_corrections(
    scores: np.ndarray, targets: np.ndarray, logits: np.ndarray, stiffness: float
) -> np.ndarray:
    """The ``weights[learner, class]`` of ``scores[row, learner, class]`` to add to ``logits``.

    This is one Newton step on the log loss, with every weight pulled towards 0. The logits are a
    fitted blend's, and so near the minimum that further steps add nothing.
    """
    _, learners, classes = scores.shape
    size, each = learners * classes, np.arange(classes)
    gradient, hessian = np.zeros((learners, classes)), stiffness * np.eye(size)
    for start in range(0, len(scores), _BLOCK):
        own, truth = scores[start : start + _BLOCK], targets[start : start + _BLOCK]
        chances = probabilities_of(logits[start : start + _BLOCK]).astype(np.float32)
        pulls = own * chances[:, None]
        gradient += np.einsum("rlc,rc->lc", own, chances - (truth[:, None] == each))
        hessian -= pulls.reshape(-1, size).T @ pulls.reshape(-1, size)
        within = np.ascontiguousarray(pulls.T) @ np.ascontiguousarray(own.transpose(2, 0, 1))
        hessian.reshape(learners, classes, learners, classes)[:, each, :, each] += within
    return -np.linalg.solve(hessian, gradient.ravel()).reshape(learners, classes)
