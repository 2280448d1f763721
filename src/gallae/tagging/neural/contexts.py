"""The layers that read a token's context. None lets padding reach a real token.

Each takes vectors by sentence and place, and the mask of real places, and gives ``width`` numbers
at each place.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


class WindowLayer(nn.Module):
    """A linear map of the ``window`` tokens around each token, with zeros beyond the ends."""

    def __init__(self, inputs: int, width: int, window: int) -> None:
        super().__init__()
        self.width, self.window = width, window
        self.linear = nn.Linear(inputs * window, width)

    def convolve(self, vectors: Tensor, mask: Tensor) -> Tensor:
        places, side = vectors.shape[1], self.window // 2
        padded = functional.pad(vectors * mask[..., None], (0, 0, side, side))
        return self.linear(torch.cat([padded[:, n : n + places] for n in range(self.window)], 2))

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        return self.convolve(vectors, mask).relu()


class SentenceLayer(nn.Module):
    """A convolution over the whole sentence, whose maximum is taken anew for each token.

    Each filter has a bias for every distance from the token being tagged. Distances past ``REACH``
    share one bias a side, so running maxima give the result in linear time.
    """

    REACH = 2

    def __init__(self, inputs: int, width: int, window: int) -> None:
        super().__init__()
        self.width = width
        self.convolution = WindowLayer(inputs, width, window)
        # With equal biases every token would get the same maximum and nothing could be learnt, so
        # each filter starts out favouring one distance, and half of them the token itself.
        distances = 2 * self.REACH + 3
        self.distance_bias = nn.Parameter(torch.full((distances, width), -4.0))
        nn.init.zeros_(self.distance_bias[distances // 2, : width // 2])
        for distance in range(distances):
            nn.init.zeros_(self.distance_bias[distance, width // 2 + distance :: distances])
        self.linear = nn.Linear(width, width)

    def pool(self, filtered: Tensor, mask: Tensor) -> Tensor:
        places, side = filtered.shape[1], self.REACH + 1
        filtered = filtered.masked_fill(~mask[..., None], -1e9)
        padded = functional.pad(filtered, (0, 0, side, side), value=-1e9)
        far_left = padded[:, :places].cummax(1).values
        far_right = padded[:, 2 * side :].flip(1).cummax(1).values.flip(1)
        near = [padded[:, n : n + places] for n in range(1, 2 * side)]
        choices = torch.stack([far_left, *near, far_right]) + self.distance_bias[:, None, None]
        return choices.max(0).values

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        pooled = self.pool(self.convolution.convolve(vectors, mask), mask)
        return self.linear(pooled.relu()).relu()


class BiLSTM(nn.Module):
    """An LSTM in each direction.

    PyTorch's packed sequences miss its fast CPU kernel, so each sentence is reversed in place
    instead, which leaves the padding last for both directions.
    """

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.width = 2 * hidden
        self.rightward = nn.LSTM(inputs, hidden, batch_first=True)
        self.leftward = nn.LSTM(inputs, hidden, batch_first=True)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        places = torch.arange(mask.shape[1], device=mask.device)
        starts = torch.arange(len(mask), device=mask.device)[:, None] * mask.shape[1]
        mirror = starts + torch.where(mask, mask.sum(1, keepdim=True) - 1 - places, places)

        def reverse(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, mirror.flatten()).unflatten(0, mask.shape)

        backward = reverse(self.leftward(reverse(vectors))[0])
        return torch.cat([self.rightward(vectors)[0], backward], 2)
