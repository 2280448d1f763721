"""The layers that give each token a vector, without regard to its neighbours."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gallae.tagging.neural.padding import Letters, Padded

_LETTER_WIDTH = 24


def _table(rows: int, width: int, spread: float) -> nn.Parameter:
    return nn.Parameter(torch.empty(rows, width).uniform_(-spread, spread))


class Embedding(nn.Module):
    """The sum of a token's feature vectors and of a projection of its pretrained vector.

    The pretrained vectors stay fixed, so that words which training never met remain comparable
    with those that it did.
    """

    def __init__(self, features: int, pretrained_width: int, width: int) -> None:
        super().__init__()
        self.table = _table(features + 1, width, 0.05)
        nn.init.zeros_(self.table[0])
        self.projection = _table(width, pretrained_width, 0.3) if pretrained_width else None

    def forward(self, batch: Padded) -> Tensor:
        # A sparse gradient keeps the cost of a step apart from the size of the vocabulary.
        used = functional.embedding(batch.rows, self.table, padding_idx=0, sparse=True)
        total = functional.embedding_bag(batch.features.flatten(0, 1), used, mode="sum")
        total = total.unflatten(0, batch.mask.shape)
        if self.projection is None:
            return total
        return total + functional.linear(batch.vectors, self.projection)


class LetterCNN(nn.Module):
    """A convolution over each word's letters, and then each filter's maximum."""

    def __init__(self, letters: int, filters: int) -> None:
        super().__init__()
        self.table = _table(letters, _LETTER_WIDTH, 0.35)
        self.convolution = nn.Linear(3 * _LETTER_WIDTH, filters)

    def forward(self, letters: Letters) -> Tensor:
        filtered = self.convolution(functional.embedding(letters.trigrams, self.table).flatten(1))
        # Words lie end to end with no padding, so a long one costs only its own length.
        every = torch.arange(len(filtered), device=filtered.device)
        words = functional.embedding_bag(every, filtered, letters.starts, mode="max")
        return functional.embedding(letters.words, words)
