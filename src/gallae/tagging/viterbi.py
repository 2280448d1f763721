"""The best path through a sentence's states, for every tagger that scores pairs of tags."""

from typing import Self

import numpy as np

from gallae.files.corpora.schemes import marks_spans, well_formed
from gallae.runtime.kernels import kernel
from gallae.runtime.lanes import LANES, load, maximum, store
from gallae.tagging.method import Arrays, Stored, TrainingCorpus

MAX_STATES = 1500
# Finite, so that differences between transitions are never NaN.
FORBIDDEN = -1e4


@kernel
def _viterbi(
    scores: np.ndarray, offsets: np.ndarray, moves: np.ndarray, gains: np.ndarray
) -> np.ndarray:
    """``moves`` is the transitions, each row padded to a whole number of vectors."""
    size, width = scores.shape[1], moves.shape[1]
    path = np.zeros(len(scores), np.int32)
    # The score of the best path to each state of each token. Each step starts from the leader's
    # score as zero, which keeps float32 precise however long the sentence is.
    best = np.empty((len(scores), width), np.float32)
    for sentence in range(len(offsets) - 1):
        start, end = offsets[sentence], offsets[sentence + 1]
        leader, top = size, np.float32(0)
        for token in range(start, end):
            row = token * width
            for at in range(0, width, LANES):
                store(best, row + at, load(moves, leader * width + at))
            if token > start:
                for rival in range(size):
                    behind = best[token - 1, rival] - top
                    if behind + gains[leader, rival] > 0:
                        for at in range(0, width, LANES):
                            reach = load(moves, rival * width + at) + behind
                            store(best, row + at, maximum(reach, load(best, row + at)))
            leader, top = 0, np.float32(-np.inf)
            for state in range(size):
                score = best[token, state] + scores[token, state]
                best[token, state] = score
                if score > top:
                    leader, top = state, score
        following = size
        for token in range(end - 1, start - 1, -1):
            leader, top = 0, np.float32(-np.inf)
            for state in range(size):
                score = best[token, state] + moves[state, following]
                if score > top:
                    leader, top = state, score
            path[token] = following = leader
    return path


class Chain:
    """Scores for moving between states, and the tag that each state stands for.

    The last row of ``transitions`` scores a sentence's first state, and the last column its last.
    """

    def __init__(self, transitions: np.ndarray, state_tags: np.ndarray) -> None:
        self.transitions = np.ascontiguousarray(transitions, np.float32)
        self.state_tags = state_tags.astype(np.int32)
        self._moves = np.pad(self.transitions, ((0, 0), (0, -len(transitions) % LANES)))
        # The most that one step from each state can gain on a step from the leading state. A state
        # further behind than this is on no best path, so skipping it is exact.
        inner = self.transitions[:-1, :-1]
        self._gains = np.array([(inner - row).max(axis=1) for row in inner])

    def __len__(self) -> int:
        return len(self.state_tags)

    def decode(self, scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """The best tags, given each token's score for each state."""
        scores = np.ascontiguousarray(scores, np.float32)
        return self.state_tags[_viterbi(scores, offsets, self._moves, self._gains)]

    def arrays(self) -> Arrays:
        return {"transitions": self.transitions, "state_tags": self.state_tags}

    @classmethod
    def restore(cls, stored: Stored, tags: int) -> Self:
        state_tags = stored.array("state_tags", np.int32, within=(0, tags))
        stored.require(0 < len(state_tags) <= MAX_STATES, "state_tags")
        shape = (len(state_tags) + 1,) * 2
        return cls(stored.array("transitions", np.float32, shape, (-1e9, 1e9)), state_tags)


def forbidden_moves(state_names: list[str], counts: np.ndarray) -> np.ndarray:
    """The moves that a scheme of spans rules out, unless the corpus's ``counts`` have them."""
    names = [*state_names, "O"]
    if marks_spans(names):
        illegal = ~np.array(well_formed(names))
        if not counts[illegal].any():
            return illegal
    return np.zeros(counts.shape, bool)


def neutral_chain(corpus: TrainingCorpus) -> Chain:
    """Leaves each token its best tag, except where the tags together would be ill-formed."""
    size = len(corpus.tags)
    forbidden = forbidden_moves(corpus.tags, corpus.transition_counts(corpus.targets, size))
    return Chain(np.where(forbidden, FORBIDDEN, 0), np.arange(size))
