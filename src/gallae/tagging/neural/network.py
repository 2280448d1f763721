"""The layers of a tagger put together, and its weights as plain arrays."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gallae.tagging.method import Arrays
from gallae.tagging.neural.embedding import Embedding, LetterCNN
from gallae.tagging.neural.lexicon import Encoded
from gallae.tagging.neural.outputs import CRFLayer, Softmax
from gallae.tagging.neural.padding import Padded, by_length, pad
from gallae.tagging.stored import Stored
from gallae.tagging.viterbi import Chain

_DECODE_TOKENS = 1024
# Far beyond any trained weight, and too small for a score to overflow.
_MAX_WEIGHT = 1e4


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums split over threads round differently, and results must not depend on their number."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class Network(nn.Module):
    """Saved taggers name their arrays after these attributes and those of the layers."""

    def __init__(
        self,
        embedding: Embedding,
        spelling: LetterCNN | None,
        context: nn.Module,
        tags: int,
        crf: bool,
    ) -> None:
        super().__init__()
        self.embedding, self.spelling, self.context = embedding, spelling, context
        self.scorer = nn.Linear(context.width, tags)
        self.output = CRFLayer(tags) if crf else Softmax(tags)

    @property
    def device(self) -> torch.device:
        return self.scorer.weight.device

    def forward(self, batch: Padded, dropout: float = 0.0) -> Tensor:
        """Each tag's score, by sentence and place."""
        vectors = self.embedding(batch)
        if self.spelling is not None:
            vectors = torch.cat([vectors, self.spelling(batch.letters)], 2)
        hidden = self.context(functional.dropout(vectors, dropout), batch.mask)
        return self.scorer(functional.dropout(hidden, dropout))

    def scores(self, text: Encoded, sentences: np.ndarray) -> np.ndarray:
        """Each tag's score for every token of ``text``, and zeros outside ``sentences``."""
        scores = np.zeros((len(text.features), self.scorer.out_features), np.float32)
        with torch.no_grad():
            for group in by_length(sentences, text.lengths, _DECODE_TOKENS):
                batch = pad(text, group, self.device)
                real = batch.mask.cpu().numpy()
                scores[batch.tokens[real]] = self(batch).cpu().numpy()[real]
        return scores

    def chain(self) -> Chain:
        transitions = self.output.transitions().detach().cpu().numpy()
        return Chain(transitions, np.arange(self.scorer.out_features))

    def arrays(self) -> Arrays:
        return {name: tensor.numpy() for name, tensor in self.state_dict().items()}

    def fill(self, stored: Stored) -> None:
        """Take the stored arrays as weights, if each has the shape that its layer has."""
        weights = {}
        for name, tensor in self.state_dict().items():
            dtype = np.bool_ if tensor.dtype == torch.bool else np.float32
            array = stored.array(name, dtype, tuple(tensor.shape), (-_MAX_WEIGHT, _MAX_WEIGHT))
            weights[name] = torch.from_numpy(array)
        self.load_state_dict(weights, assign=True)
