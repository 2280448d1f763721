"""Gradient descent in batches, keeping the epoch that scores best on the development set."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from gallae.runtime.errors import GallaeValueError
from gallae.tagging.method import Lesson, Settings
from gallae.tagging.neural.development import judge
from gallae.tagging.neural.lexicon import Encoded, Lexicon
from gallae.tagging.neural.network import Network
from gallae.tagging.neural.padding import Padded, by_length, pad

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
    network: Network, batches: _Batches, targets: np.ndarray, settings: Settings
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
                    f"Training diverged with rate={settings['rate']}. Set a lower rate."
                )
            (loss / batches.size).backward()
            for optimiser, schedule in zip(optimisers, schedules, strict=True):
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()
        yield total / batches.tokens


def train(
    network: Network, lexicon: Lexicon, lesson: Lesson, held: np.ndarray, settings: Settings
) -> None:
    """Fit ``network`` to the sentences that are not ``held`` out."""
    batches = _Batches(lexicon.encode(lesson.batch), np.flatnonzero(~held), settings, lesson.seed)
    score = judge(lesson, lexicon, held)
    best, best_epoch, best_weights, waited = -1.0, 0, {}, 0
    for epoch, loss in enumerate(_epochs(network, batches, lesson.targets, settings), 1):
        news = f"Epoch {epoch} of {settings['epochs']}: loss {loss:.4f}"
        if score is None:
            lesson.progress(news)
            continue
        measure, value = score(network)
        lesson.progress(f"{news}, development {measure} {value:.4f}")
        # A network that has found no span yet is still starting, not stalling.
        waited = 0 if value > best or not best else waited + 1
        if value >= best:
            best, best_epoch = value, epoch
            best_weights = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        if waited >= settings["patience"]:
            break
    if best_weights:
        network.load_state_dict(best_weights)
        lesson.progress(f"Keeping epoch {best_epoch}, with development {measure} {best:.4f}")
