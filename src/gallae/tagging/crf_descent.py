"""A CRF's weights by stochastic gradient descent: AdaGrad steps, with features dropped at random.

Dropping features stops the model from leaning on a word that it has memorised, so the context
and the affixes are learnt well enough to carry an unknown word.
"""

import numpy as np

from gallae.runtime.kernels import kernel
from gallae.tagging.method import Lesson, Settings

# Keeps every product of the forward and backward passes within the range of float32.
_FLOOR = np.float32(-25)
_SETTLED = 1e-5


@kernel
def expect(scores: np.ndarray, transitions: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Each token's state probabilities in one sentence, by the forward-backward algorithm.

    Adds the expected count of each transition to ``pairs``, and uses up ``scores``.
    """
    length, size = scores.shape
    moves = np.exp(transitions)
    reverse = moves.T.copy()
    forward = np.zeros((length, size), np.float32)
    for token in range(length):
        here, emitted = forward[token], scores[token]
        if token == 0:
            for state in range(size):
                here[state] = moves[size, state]
        else:
            for source in range(size):
                weight, row = forward[token - 1, source], moves[source]
                for state in range(size):
                    here[state] += weight * row[state]
        top, total = emitted.max(), np.float32(0)
        for state in range(size):
            emitted[state] = np.exp(max(emitted[state] - top, _FLOOR))
            if token == length - 1:
                emitted[state] *= moves[state, size]
            here[state] *= emitted[state]
            total += here[state]
        for state in range(size):
            here[state] /= total
            emitted[state] /= total

    backward = np.ones(size, np.float32)
    for token in range(length - 1, -1, -1):
        here, ahead = forward[token], scores[token]
        for state in range(size):
            here[state] *= backward[state]
            ahead[state] *= backward[state]
            backward[state] = 0
        if token > 0:
            for other in range(size):
                weight, row = ahead[other], reverse[other]
                for state in range(size):
                    backward[state] += weight * row[state]
                weight, row, counts = forward[token - 1, other], moves[other], pairs[other]
                if weight * np.float32(1e9) > 1:
                    for state in range(size):
                        counts[state] += weight * row[state] * ahead[state]
    for state in range(size):
        pairs[size, state] += forward[0, state]
        pairs[state, size] += forward[length - 1, state]
    return forward


@kernel
def _epoch(
    features: np.ndarray,
    states: np.ndarray,
    offsets: np.ndarray,
    order: np.ndarray,
    rate: float,
    margin: float,
    weights: np.ndarray,
    weight_history: np.ndarray,
    transitions: np.ndarray,
    transition_history: np.ndarray,
) -> float:
    """Take one step for each sentence. Returns the expected number of wrong states."""
    size = weights.shape[1]
    wrong = 0.0
    for sentence in order:
        start, length = offsets[sentence], offsets[sentence + 1] - offsets[sentence]
        # Wrong states start ahead by the margin (softmax-margin, Gimpel and Smith 2010).
        scores = np.zeros((length, size), np.float32)
        for token in range(length):
            row = scores[token]
            row[states[start + token]] = -margin
            for feature in features[start + token]:
                if feature >= 0:
                    for state in range(size):
                        row[state] += weights[feature, state]

        slopes = np.zeros((size + 1, size + 1), np.float32)
        errors = expect(scores, transitions, slopes)
        previous = size
        for token in range(length):
            right, error = states[start + token], errors[token]
            slopes[previous, right] -= 1
            previous = right
            error[right] -= 1
            wrong -= error[right]
            squared = np.float32(0)
            for state in range(size):
                squared += error[state] * error[state]
            if squared > _SETTLED:
                for feature in features[start + token]:
                    if feature >= 0:
                        weight_history[feature] += squared
                        step = np.float32(rate) / np.sqrt(weight_history[feature])
                        row = weights[feature]
                        for state in range(size):
                            row[state] -= step * error[state]
        slopes[previous, size] -= 1
        for source in range(size + 1):
            slope, history, row = slopes[source], transition_history[source], transitions[source]
            for state in range(size + 1):
                history[state] += slope[state] * slope[state]
                row[state] -= np.float32(rate) * slope[state] / np.sqrt(history[state])
    return wrong


def descend(
    features: np.ndarray,
    states: np.ndarray,
    transitions: np.ndarray,
    lesson: Lesson,
    settings: Settings,
) -> np.ndarray:
    """Fit ``transitions`` in place, and give ``weights[features, states]``."""
    by_token = np.ascontiguousarray(features.T)
    weights = np.zeros((features.max() + 1, len(transitions) - 1), np.float32)
    histories = np.ones(len(weights), np.float32), np.ones_like(transitions)
    random = np.random.default_rng(lesson.seed)
    offsets, epochs, dropout = lesson.batch.offsets, settings["epochs"], settings["dropout"]
    for epoch in range(epochs):
        dropped = random.integers(256, size=by_token.shape, dtype=np.uint8) < round(256 * dropout)
        wrong = _epoch(
            # An int8 of -1 has every bit set, so the dropped features become -1.
            by_token | -dropped.view(np.int8),
            states,
            offsets,
            random.permutation(len(offsets) - 1),
            settings["rate"] * min(1.0, 2 * (1 - epoch / epochs)),
            settings["margin"],
            weights,
            histories[0],
            transitions,
            histories[1],
        )
        lesson.progress(f"Epoch {epoch + 1} of {epochs}: loss {wrong / len(states):.4f}")
    # Tagging sees every feature, and training saw only a share of them.
    weights *= 1 - dropout
    return weights
