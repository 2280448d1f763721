"""The layers that turn each token's scores into a loss, and that score pairs of tags.

``transitions`` is laid out as ``viterbi.Chain`` takes it: the last row scores a sentence's first
tag, and the last column its last.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gallae.tagging.viterbi import FORBIDDEN


class Softmax(nn.Module):
    """Each token's own likelihood. Decoding still avoids the moves that are ``forbidden``."""

    def __init__(self, tags: int) -> None:
        super().__init__()
        self.register_buffer("forbidden", torch.zeros(tags + 1, tags + 1, dtype=torch.bool))

    def transitions(self) -> Tensor:
        return self.forbidden * FORBIDDEN

    def loss(self, scores: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
        losses = functional.cross_entropy(scores.flatten(0, 1), targets.flatten(), reduction="none")
        return (losses * mask.flatten()).sum()


class CRFLayer(nn.Module):
    """The likelihood of each sentence's whole path of tags."""

    def __init__(self, tags: int) -> None:
        super().__init__()
        self.register_buffer("forbidden", torch.zeros(tags + 1, tags + 1, dtype=torch.bool))
        self.moves = nn.Parameter(torch.zeros(tags + 1, tags + 1))

    def transitions(self) -> Tensor:
        return self.moves.masked_fill(self.forbidden, FORBIDDEN)

    def log_partition(self, scores: Tensor, mask: Tensor) -> Tensor:
        """For each sentence, the log of the sum over all paths of e to the path's score."""
        # Rescaled probabilities make a step one matrix product, where logarithms would need a
        # table of tags by tags for each token. Doubles hold scores that lie hundreds apart.
        moves = self.transitions().double().exp()
        top = scores.detach().amax(2, keepdim=True)
        emitted = (scores - top).double().exp()
        reach, inner = moves[-1, :-1], moves[:-1, :-1]
        shares, totals = [], []
        for column in emitted.unbind(1):
            weights = reach * column
            totals.append(weights.sum(1, keepdim=True))
            shares.append(weights / totals[-1])
            reach = shares[-1] @ inner
        last = torch.stack(shares)[mask.sum(1) - 1, torch.arange(len(mask), device=mask.device)]
        steps = (torch.cat(totals, 1).log() + top[..., 0]) * mask
        return steps.sum(1) + (last @ moves[:-1, -1]).log()

    def path_score(self, scores: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
        edge = scores.shape[2]
        path = functional.pad(targets.masked_fill(~mask, edge), (1, 1), value=edge)
        moved = self.transitions()[path[:, :-1], path[:, 1:]]
        emitted = scores.gather(2, targets[..., None])[..., 0]
        return (emitted * mask).sum(1) + (moved * functional.pad(mask, (1, 0), value=True)).sum(1)

    def loss(self, scores: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
        return (self.log_partition(scores, mask) - self.path_score(scores, targets, mask)).sum()
