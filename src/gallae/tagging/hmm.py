"""A first-order hidden Markov model, with a suffix model for unknown words.

The commonest words have states of their own, one for each of their tags. What follows "to" then
differs from what follows other particles.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from gallae.tagging import hashing as h
from gallae.tagging.backoff import SUFFIX_SETTINGS, Backoff, word_keys
from gallae.tagging.batch import TokenBatch
from gallae.tagging.method import Arrays, Method, Setting, Settings, Stored, TrainingCorpus
from gallae.tagging.viterbi import FORBIDDEN, Chain, forbidden_moves

# The fewest tokens from which a word's own state can learn its transitions.
_OWN_STATE_TOKENS = 25
_TRANSITION_STRENGTH = 3.0
_SMALLEST = np.float32(1e-30)


def _states(corpus: TrainingCorpus, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Each token's state and each state's tag. The first states are the tags themselves."""
    size = len(corpus.tags)
    words = np.unique(corpus.batch.attributes[h.LOWER], return_inverse=True)[1]
    pairs, pair, counts = np.unique(
        words * size + corpus.targets, return_inverse=True, return_counts=True
    )
    own = np.argsort(-counts, kind="stable")[:most]
    own = own[counts[own] >= _OWN_STATE_TOKENS]
    states = pairs % size
    state_tags = np.append(np.arange(size), states[own])
    states[own] = size + np.arange(len(own))
    return states[pair], state_tags


def _smoothed(counts: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    """Each row's shares, mixed with ``fallback`` by Witten-Bell smoothing."""
    strength = _TRANSITION_STRENGTH * np.maximum((counts > 0).sum(axis=1, keepdims=True), 1)
    return (counts + strength * fallback) / (counts.sum(axis=1, keepdims=True) + strength)


def _transitions(counts: np.ndarray, state_tags: np.ndarray) -> np.ndarray:
    """log P(state | state before), backing off to the tag before and then to the two tags alone."""
    tags = np.append(state_tags, state_tags.max() + 1)
    members = np.eye(tags[-1] + 1)[tags]
    uses = np.maximum(counts.sum(axis=0), 0.5)
    tag_uses = uses @ members
    by_tags = _smoothed(members.T @ counts @ members, tag_uses / tag_uses.sum())
    by_tag = _smoothed(members.T @ counts, by_tags[:, tags] * uses / tag_uses[tags])
    return np.log(_smoothed(counts, by_tag[tags]))


def _column_keys(batch: TokenBatch) -> np.ndarray:
    links = [[(h.COLUMN + number, 0)] for number in range(len(batch.extras))]
    return h.combine(batch.attributes, batch.offsets, np.array(links, np.int32).reshape(-1, 1, 2))


@dataclass(frozen=True)
class HMM(Method):
    SETTINGS: ClassVar = {"word_states": Setting(400, 0, 500), **SUFFIX_SETTINGS}

    emissions: Backoff
    chain: Chain

    @classmethod
    def fit(cls, corpus: TrainingCorpus, settings: Settings) -> Self:
        states, state_tags = _states(corpus, settings["word_states"])
        counts = corpus.transition_counts(states, len(state_tags))
        forbidden = forbidden_moves([corpus.tags[tag] for tag in state_tags], counts)
        transitions = np.where(forbidden, FORBIDDEN, _transitions(counts, state_tags))
        keys = np.vstack([word_keys(corpus.batch), _column_keys(corpus.batch)])
        emissions = Backoff.fit(keys, states, len(state_tags), settings)
        return cls(emissions, Chain(transitions, state_tags))

    def decode(self, batch: TokenBatch) -> np.ndarray:
        # P(word | state) is P(state | word) / P(state), times a factor that every path shares.
        # A state emits each extra column independently of the word.
        model = self.emissions
        scores = np.log(np.maximum(model.chances(word_keys(batch)) / model.prior, _SMALLEST))
        for keys in _column_keys(batch):
            scores += np.log(np.maximum(model.chances(keys[None], 1.0) / model.prior, _SMALLEST))
        return self.chain.decode(scores, batch.offsets)

    def arrays(self) -> Arrays:
        return self.emissions.arrays() | self.chain.arrays()

    @classmethod
    def restore(cls, stored: Stored, tags: int, columns: int) -> Self:
        chain = Chain.restore(stored, tags)
        return cls(Backoff.restore(stored, len(chain)), chain)
