"""A linear-chain conditional random field (Lafferty, McCallum and Pereira 2001), and its trainers.

The default trainer takes AdaGrad steps with features dropped at random. That stops the model from
leaning on a word that it has memorised, so the context and the affixes are learnt well enough to
carry an unknown word. The other is CRFsuite's L-BFGS, with L1 and L2 penalties.
"""

import ctypes
import locale
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar, Self

import numpy as np

from gallae.files.corpora.schemes import END, INSIDE, marks_spans, span_tag
from gallae.runtime.errors import GallaeError
from gallae.runtime.kernels import kernel
from gallae.runtime.messages import Message
from gallae.runtime.reporter import progress
from gallae.tagging.batch import TokenBatch
from gallae.tagging.features import Extractor
from gallae.tagging.linear import LinearMethod
from gallae.tagging.method import ChoiceSetting, Setting, Settings, TrainingCorpus
from gallae.tagging.viterbi import FORBIDDEN, Chain, forbidden_moves
from gallae.tagging.weights import SIZE_SETTINGS, Weights, weighted_features

# Keeps every product of the forward and backward passes within the range of float32.
_FLOOR = np.float32(-25)
_SETTLED = 1e-5
_ENABLE_PER_THREAD_LOCALE = 1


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
    corpus: TrainingCorpus,
    settings: Settings,
) -> np.ndarray:
    """Fit ``transitions`` in place, and give ``weights[features, states]``."""
    by_token = np.ascontiguousarray(features.T)
    weights = np.zeros((features.max() + 1, len(transitions) - 1), np.float32)
    histories = np.ones(len(weights), np.float32), np.ones_like(transitions)
    random = np.random.default_rng(corpus.seed)
    offsets, epochs, dropout = corpus.batch.offsets, settings["epochs"], settings["dropout"]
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
        progress(
            Message(
                "Epoch {epoch} of {epochs}: loss {loss:.4f}",
                epoch=epoch + 1,
                epochs=epochs,
                loss=wrong / len(states),
            )
        )
    # Tagging sees every feature, and training saw only a share of them.
    weights *= 1 - dropout
    return weights


def run_crfsuite(
    features: np.ndarray,
    states: np.ndarray,
    transitions: np.ndarray,
    corpus: TrainingCorpus,
    settings: Settings,
) -> np.ndarray:
    """Add the learnt scores to ``transitions``, and give ``weights[features, states]``."""
    try:
        import pycrfsuite
    except ModuleNotFoundError:
        raise GallaeError(
            Message(
                "The trainer crfsuite needs python-crfsuite, which on an Intel Mac is built with a "
                "compiler. Run pip install python-crfsuite, or use the default trainer."
            )
        ) from None

    limit = settings["iterations"]

    class Trainer(pycrfsuite.Trainer):
        def message(self, message: str) -> None:
            if self.logparser.feed(message) == "iteration":
                step = self.logparser.last_iteration
                if step["num"] % 10 == 0:
                    progress(
                        Message(
                            "Iteration {num} of {limit}: loss {loss:,.1f}",
                            num=step["num"],
                            limit=limit,
                            loss=step["loss"],
                        )
                    )

    trainer = Trainer(
        "lbfgs",
        {
            "c1": settings["c1"],
            "c2": settings["c2"],
            "max_iterations": limit,
            "feature.possible_transitions": True,
        },
    )
    # Features and states are named by number. The empty name is that of feature -1, which is none.
    count = features.max() + 1
    names = np.array([*(b"%d" % number for number in range(count)), b""], object)
    for start, end in pairwise(corpus.batch.offsets.tolist()):
        rows = names[features[:, start:end].T].tolist()
        trainer.append([list(filter(None, row)) for row in rows], list(map(str, states[start:end])))
    with TemporaryDirectory() as folder:
        path = Path(folder, "weights")
        with _c_names_in_utf8():
            trainer.train(bytes(path))
        model = path.read_bytes()
    reader = pycrfsuite.Tagger()
    with reader.open_inmemory(model):
        dump = reader.info()

    weights = np.zeros((count, len(transitions) - 1), np.float32)
    for table, entries in ((weights, dump.state_features), (transitions, dump.transitions)):
        for (source, state), value in entries.items():
            table[int(source), int(state)] += value
    return weights


@contextmanager
def _c_names_in_utf8() -> Iterator[None]:
    """Have ``fopen`` read a name as Python encodes it, in this thread alone.

    On Windows it otherwise reads the ANSI code page, which may lack the letters of a user's name.
    """
    with ExitStack() as stack:
        if sys.platform == "win32":
            configure = ctypes.cdll.ucrtbase._configthreadlocale
            stack.callback(configure, configure(_ENABLE_PER_THREAD_LOCALE))
            stack.callback(locale.setlocale, locale.LC_CTYPE, locale.setlocale(locale.LC_CTYPE))
            locale.setlocale(locale.LC_CTYPE, ".UTF8")
        yield


def _states(corpus: TrainingCorpus) -> tuple[np.ndarray, np.ndarray]:
    """Each token's state and each state's tag.

    A span's last token gets a state of its own, so that what ends a span is learnt as directly as
    what begins one.
    """
    targets = corpus.targets
    last = np.zeros(len(targets), bool)
    if marks_spans(corpus.tags):
        roles = np.array([found.role if (found := span_tag(t)) else "O" for t in corpus.tags])
        goes_on = np.isin(roles, (INSIDE, END))[targets]
        goes_on[corpus.batch.offsets[:-1]] = False
        last = (roles != "O")[targets] & ~np.append(goes_on[1:], False)
    codes, states = np.unique(2 * targets + last, return_inverse=True)
    return states, codes // 2


class CRF(LinearMethod):
    SETTINGS: ClassVar = {
        "trainer": ChoiceSetting(("adagrad", "crfsuite")),
        "epochs": Setting(20, 1, 1000, only_with="adagrad"),
        "rate": Setting(0.2, 0.001, 2, only_with="adagrad"),
        "dropout": Setting(0.25, 0, 0.9, only_with="adagrad"),
        "margin": Setting(3.0, 0, 10, only_with="adagrad"),
        "c1": Setting(0.02, 0, 1000, only_with="crfsuite"),
        "c2": Setting(0.1, 0, 1000, only_with="crfsuite"),
        "iterations": Setting(60, 1, 10_000, only_with="crfsuite"),
        **SIZE_SETTINGS,
    }

    @classmethod
    def fit(cls, corpus: TrainingCorpus, settings: Settings) -> Self:
        extractor, keys = Extractor.fit(corpus)
        states, state_tags = _states(corpus)
        table = weighted_features(keys, len(state_tags), settings)
        names = [corpus.tags[tag] for tag in state_tags]
        forbidden = forbidden_moves(names, corpus.transition_counts(states, len(names)))
        transitions = np.where(forbidden, FORBIDDEN, 0).astype(np.float32)
        train = run_crfsuite if settings["trainer"] == "crfsuite" else descend
        dense = train(table.find(keys), states, transitions, corpus, settings)
        weights = Weights.pruned(table.keys, dense, settings["prune"])
        return cls(extractor, weights, Chain(transitions, state_tags))

    def chances(self, sentence: TokenBatch, tags: int, temperature: float = 1.0) -> np.ndarray:
        """Each token's probability of each tag in one sentence. A ``temperature`` evens them."""
        scores = np.ascontiguousarray(self.scores(sentence) / temperature)
        transitions = self.chain.transitions / temperature
        states = expect(scores, transitions, np.zeros_like(transitions))
        return states @ np.eye(tags, dtype=np.float32)[self.chain.state_tags]
