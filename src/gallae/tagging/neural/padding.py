"""Sentences of like length, padded into the tensors that a network reads."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gallae.tagging.neural.lexicon import Encoded, Spellings


def by_length(sentences: np.ndarray, lengths: np.ndarray, size: int) -> list[np.ndarray]:
    """Groups that hold at most ``size`` tokens once padded, or else one sentence."""
    sentences = sentences[lengths[sentences] > 0]
    sentences = sentences[np.argsort(lengths[sentences], kind="stable")]
    cuts = [0]
    for index, length in enumerate(lengths[sentences].tolist()):
        if index > cuts[-1] and (index + 1 - cuts[-1]) * length > size:
            cuts.append(index)
    return np.split(sentences, cuts[1:])


@dataclass(frozen=True)
class Letters:
    """The trigrams of distinct words, where each word starts, and the word at each place."""

    trigrams: Tensor
    starts: Tensor
    words: Tensor


@dataclass(frozen=True)
class Padded:
    """The first two dimensions are sentence and place, except in ``rows``."""

    # Each place's token number. Padding repeats the sentence's last token.
    tokens: np.ndarray
    mask: Tensor
    # The distinct embedding rows in use, into which ``features`` points.
    rows: Tensor
    features: Tensor
    letters: Letters | None
    vectors: Tensor | None


def _letters(spellings: Spellings, tokens: np.ndarray, device: torch.device) -> Letters:
    words, local = np.unique(spellings.word_of_token[tokens.ravel()], return_inverse=True)
    lengths = spellings.offsets[words + 1] - spellings.offsets[words]
    starts = np.cumsum(lengths) - lengths
    letters = np.repeat(spellings.offsets[words] - starts, lengths) + np.arange(lengths.sum())
    parts = spellings.trigrams[letters], starts, local.reshape(tokens.shape)
    return Letters(*(torch.as_tensor(part, dtype=torch.long, device=device) for part in parts))


def pad(text: Encoded, sentences: np.ndarray, device: torch.device) -> Padded:
    starts, ends = text.offsets[sentences, None], text.offsets[sentences + 1, None]
    places = starts + np.arange((ends - starts).max())
    tokens = np.minimum(places, ends - 1)
    rows, local = np.unique(text.features[tokens].ravel(), return_inverse=True)
    vectors = None
    if text.vectors is not None and text.vector_rows is not None:
        vectors = torch.as_tensor(text.vectors[text.vector_rows[tokens]], device=device).float()
    return Padded(
        tokens,
        torch.as_tensor(places < ends, device=device),
        torch.as_tensor(rows, dtype=torch.long, device=device),
        torch.as_tensor(local.reshape(*tokens.shape, -1), device=device),
        _letters(text.spellings, tokens, device) if text.spellings else None,
        vectors,
    )
