"""Gradient descent in batches, keeping the epoch that scores best on the development set."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch

from gallae.files.corpora.schemes import marks_spans
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import progress
from gallae.tagging.method import Settings, TrainingCorpus
from gallae.tagging.neural.inputs import EmbeddingIndex, Encoded, Padded, by_length, pad
from gallae.tagging.neural.network import TaggingNetwork
from gallae.tagging.train import span_scores

# With fewer sentences, a tenth is too few to judge by and too many to go without.
MIN_SENTENCES = 200
MAX_HELD_OUT = 1000


def held_out(corpus: TrainingCorpus) -> np.ndarray:
    """Marks the training sentences that stand in for a development set."""
    offsets = corpus.batch.offsets
    marks = np.zeros(len(offsets) - 1, bool)
    if corpus.dev is None and len(marks) >= MIN_SENTENCES:
        # Each tag's first sentence stays, or a rare tag might never be taught.
        firsts = np.unique(corpus.targets, return_index=True)[1]
        free = np.setdiff1d(np.arange(len(marks)), np.searchsorted(offsets, firsts, "right") - 1)
        count = min(len(marks) // 10, MAX_HELD_OUT)
        marks[np.random.default_rng(corpus.seed).permutation(free)[:count]] = True
    if marks.any():
        progress(
            Message(
                "Holding out {count:,} of {total:,} sentences, to decide when to stop",
                count=marks.sum(),
                total=len(marks),
            )
        )
    elif corpus.dev is None:
        progress(Message("Too few sentences to hold any out, so every epoch runs"))
    return marks


def judge(
    corpus: TrainingCorpus, lexicon: EmbeddingIndex, held: np.ndarray
) -> Callable[[TaggingNetwork], tuple[str, float]] | None:
    """A function that gives the name and value of a network's score on the development set."""
    if corpus.dev is None and not held.any():
        return None
    batch, targets = corpus.dev or (corpus.batch, corpus.targets)
    text = lexicon.encode(batch)
    chosen = held if corpus.dev is None else np.ones(len(text.lengths), bool)
    tokens = np.repeat(chosen, text.lengths)
    offsets = np.concatenate([[0], np.cumsum(text.lengths[chosen])])
    gold = targets[tokens]
    # A tag that training never saw has the number -1.
    names = np.array([*corpus.tags, "O"], object)

    def named(numbers: np.ndarray) -> list[list[str]]:
        return [names[numbers[start:end]].tolist() for start, end in pairwise(offsets)]

    def score(network: TaggingNetwork) -> tuple[str, float]:
        found = network.chain().decode(
            network.scores(text, np.flatnonzero(chosen))[tokens], offsets
        )
        if marks_spans(names[np.unique(gold)]):
            return Message("span F1"), span_scores(named(gold), named(found))["f1"]
        return Message("accuracy"), float((found == gold).mean())

    return score


# A network needs a number of steps rather than of passes, so a small corpus gets smaller batches
# and, if that is not enough, several passes an epoch.
_MIN_STEPS = 100
_MIN_BATCH = 64
_WARM_UP = 0.03
# Each embedding row is in only a few of the batches.
_EMBEDDING_SPEED = 2.0


class _Batches:
    def __init__(self, text: Encoded, sentences: np.ndarray, settings: Settings, seed: int) -> None:
        self.text, self.sentences = text, sentences
        self.random = np.random.default_rng(seed)
        tokens = int(text.lengths[sentences].sum())
        self.size = min(settings["batch"], max(tokens // _MIN_STEPS, _MIN_BATCH))
        groups = len(by_length(sentences, text.lengths, self.size))
        self.passes = math.ceil(_MIN_STEPS / groups)
        self.steps, self.tokens = groups * self.passes, tokens * self.passes
        # Hiding rare words and affixes teaches the network what to do with unseen ones.
        counts = np.bincount(text.features.ravel()).clip(min=1)
        hiding = settings["word_dropout"] / (settings["word_dropout"] + counts)
        self.hiding = hiding.astype(np.float32)[text.features]

    def epoch(self, device: torch.device) -> Iterator[Padded]:
        for _ in range(self.passes):
            shown = self.random.random(self.hiding.shape, np.float32) >= self.hiding
            text = replace(self.text, features=self.text.features * shown)
            groups = by_length(self.random.permutation(self.sentences), text.lengths, self.size)
            for index in self.random.permutation(len(groups)):
                yield pad(text, groups[index], device)


def _epochs(
    network: TaggingNetwork, batches: _Batches, targets: np.ndarray, settings: Settings
) -> Iterator[float]:
    """Train an epoch at a time, and yield its loss for each token."""
    table = network.embedding.table
    dense = [parameter for parameter in network.parameters() if parameter is not table]
    optimisers = [
        torch.optim.Adam(dense, settings["rate"], betas=(0.9, 0.99), fused=True),
        torch.optim.SparseAdam([table], settings["rate"] * _EMBEDDING_SPEED),
    ]
    steps = batches.steps * settings["epochs"]

    def pace(step: int) -> float:
        return min((step + 1) / (steps * _WARM_UP), 1 - step / steps)

    schedules = [torch.optim.lr_scheduler.LambdaLR(optimiser, pace) for optimiser in optimisers]
    for _ in range(settings["epochs"]):
        total = 0.0
        for batch in batches.epoch(network.device):
            wanted = torch.as_tensor(targets[batch.tokens], device=network.device)
            loss = network.output.loss(network(batch, settings["dropout"]), wanted, batch.mask)
            total += loss.item()
            if not math.isfinite(total):
                raise GallaeValueError(
                    Message(
                        "Training diverged with rate={rate}. Set a lower rate.",
                        rate=settings["rate"],
                    )
                )
            (loss / batches.size).backward()
            for optimiser, schedule in zip(optimisers, schedules, strict=True):
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()
        yield total / batches.tokens


def train(
    network: TaggingNetwork,
    lexicon: EmbeddingIndex,
    corpus: TrainingCorpus,
    held: np.ndarray,
    settings: Settings,
) -> None:
    """Fit ``network`` to the sentences that are not ``held`` out."""
    batches = _Batches(lexicon.encode(corpus.batch), np.flatnonzero(~held), settings, corpus.seed)
    score = judge(corpus, lexicon, held)
    best, best_epoch, best_weights, waited = -1.0, 0, {}, 0
    for epoch, loss in enumerate(_epochs(network, batches, corpus.targets, settings), 1):
        news = Message(
            "Epoch {epoch} of {epochs}: loss {loss:.4f}",
            epoch=epoch,
            epochs=settings["epochs"],
            loss=loss,
        )
        if score is None:
            progress(news)
            continue
        measure, value = score(network)
        progress(
            Message(
                "{news}, development {measure} {value:.4f}", news=news, measure=measure, value=value
            )
        )
        # A network that has found no span yet is still starting, not stalling.
        waited = 0 if value > best or not best else waited + 1
        if value >= best:
            best, best_epoch = value, epoch
            best_weights = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        if waited >= settings["patience"]:
            break
    if best_weights:
        network.load_state_dict(best_weights)
        progress(
            Message(
                "Keeping epoch {best_epoch}, with development {measure} {best:.4f}",
                best_epoch=best_epoch,
                measure=measure,
                best=best,
            )
        )
