"""How strongly held-out probabilities speak against each row's label."""

import numpy as np

#: From this doubt on, a label is reported as likely wrong.
LIKELY_WRONG = 0.95


def doubt_labels(truth: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's doubt, from 0 to 1, and the answer to suggest, in the form of ``truth``.

    The doubt is above a half where another answer is likelier than the row's own.
    """
    if truth.ndim == 2:
        against = np.abs(chances - truth)
        doubts = against.max(axis=1)
        flipped = against >= np.clip(doubts, 0.5, LIKELY_WRONG)[:, None]
        return doubts, truth.astype(bool) ^ flipped
    rows = np.arange(len(truth))
    own, others = chances[rows, truth], chances.copy()
    others[rows, truth] = 0
    rival = others.max(axis=1)
    return rival / (rival + own), chances.argmax(axis=1)
