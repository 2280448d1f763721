"""Each layer against the plain definition of what it computes."""

from itertools import pairwise, product

import numpy as np
import pytest

pytestmark = pytest.mark.neural

TAGS, LENGTHS = 3, [4, 1, 3, 2]


@pytest.fixture
def torch():
    import torch

    torch.manual_seed(0)
    return torch


@pytest.fixture
def mask(torch):
    return torch.arange(max(LENGTHS)) < torch.tensor(LENGTHS)[:, None]


@pytest.fixture(params=[(1, False), (1, True), (40, True)], ids=["free", "forbidding", "steep"])
def crf(request, torch, mask):
    """A layer, scores whose padding is noise, and the score of each path of each sentence."""
    from gallae.tagging.neural.network import CRFLayer

    spread, forbids = request.param
    layer = CRFLayer(TAGS)
    torch.nn.init.normal_(layer.moves, std=spread)
    layer.forbidden[0, 2] = layer.forbidden[TAGS, 2] = forbids
    scores = (spread * torch.randn(*mask.shape, TAGS)).requires_grad_()

    def score(row, path):
        moves = sum(layer.transitions()[a, b].double() for a, b in pairwise((TAGS, *path, TAGS)))
        return moves + sum(row[place, tag].double() for place, tag in enumerate(path))

    paths = [
        {path: score(row, path) for path in product(range(TAGS), repeat=length)}
        for row, length in zip(scores, LENGTHS, strict=True)
    ]
    return layer, scores, paths


def test_partition_function_and_its_gradient_match_a_sum_over_all_paths(torch, mask, crf):
    layer, scores, paths = crf
    expected = torch.stack([torch.stack(list(each.values())).logsumexp(0) for each in paths])
    found = layer.log_partition(scores, mask)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
    gradients = [torch.autograd.grad(z.sum(), [scores, layer.moves]) for z in (found, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=0)


def test_path_score_ignores_padding(torch, mask, crf):
    layer, scores, paths = crf
    targets = torch.randint(TAGS, mask.shape)
    rows = zip(paths, targets.tolist(), LENGTHS, strict=True)
    expected = [each[tuple(row[:length])].item() for each, row, length in rows]
    assert layer.path_score(scores, targets, mask).tolist() == pytest.approx(expected, rel=1e-5)


def test_decoding_finds_the_best_of_all_paths(mask, crf):
    from gallae.tagging.viterbi import Chain

    layer, scores, paths = crf
    chain = Chain(layer.transitions().detach().numpy(), np.arange(TAGS))
    found = chain.decode(scores[mask].detach().numpy(), np.cumsum([0, *LENGTHS]))
    assert found.tolist() == [tag for each in paths for tag in max(each, key=each.get)]


def test_partition_function_of_a_long_sentence_does_not_overflow(torch):
    from gallae.tagging.neural.network import CRFLayer

    scores = 30 * torch.randn(1, 2000, TAGS)
    found = CRFLayer(TAGS).log_partition(scores, torch.ones(1, 2000, dtype=torch.bool))
    assert found.item() == pytest.approx(scores.double().logsumexp(2).sum().item())


def test_sentence_layer_takes_the_maximum_over_every_place(torch):
    from gallae.tagging.neural.network import SentenceLayer

    layer, lengths = SentenceLayer(2, 5, 3), [11, 1, 6]
    torch.nn.init.normal_(layer.distance_bias)
    filtered = torch.randn(3, 11, 5)
    pooled = layer.pool(filtered, torch.arange(11) < torch.tensor(lengths)[:, None])
    far = layer.REACH + 1
    for row, length in enumerate(lengths):
        for place in range(length):
            distances = (torch.arange(length) - place).clamp(-far, far)
            expected = (filtered[row, :length] + layer.distance_bias[distances + far]).amax(0)
            torch.testing.assert_close(pooled[row, place], expected)


def test_bilstm_matches_pytorchs_on_each_sentence_alone(torch, mask):
    from gallae.tagging.neural.network import BiLSTM

    layer, reference = BiLSTM(4, 3), torch.nn.LSTM(4, 3, bidirectional=True)
    backward = {f"{name}_reverse": value for name, value in layer.leftward.state_dict().items()}
    reference.load_state_dict(layer.rightward.state_dict() | backward)
    vectors = torch.randn(*mask.shape, 4)
    for found, row, length in zip(layer(vectors, mask), vectors, LENGTHS, strict=True):
        torch.testing.assert_close(found[:length], reference(row[:length])[0])


def test_letter_cnn_reads_the_whole_of_each_word(torch):
    from gallae.tagging.batch import pack
    from gallae.tagging.neural.inputs import EmbeddingIndex, pad
    from gallae.tagging.neural.network import LetterCNN

    words = ["ab", "a" * 300 + "b" + "a" * 300, "b", "ab", "a?"]
    batch = pack([words])
    lexicon = EmbeddingIndex.fit(batch, np.ones(len(words), bool), True, None)
    layer = LetterCNN(lexicon.letter_rows, 6)
    found = layer(pad(lexicon.encode(batch), np.array([0]), "cpu").letters)[0]
    a, b = lexicon.encode(pack([["ab"]])).spellings.trigrams[:, 1].tolist()
    for word, vector in zip(words, found, strict=True):
        letters = layer.table[[1, *({"a": a, "b": b, "?": 0}[letter] for letter in word), 1]]
        windows = torch.stack([letters[n : n + 3].flatten() for n in range(len(word))])
        torch.testing.assert_close(vector, layer.convolution(windows).amax(0))


def test_batches_hold_each_sentence_once_within_the_size():
    from gallae.tagging.neural.inputs import by_length

    lengths = np.array([3, 90, 0, 1, 7, 7, 2, 20, 3, 1, 11])
    groups = by_length(np.arange(len(lengths)), lengths, 20)
    assert sorted(np.concatenate(groups)) == np.flatnonzero(lengths).tolist()
    assert [lengths[group].tolist() for group in groups] == [
        [1, 1, 2, 3, 3],
        [7, 7],
        [11],
        [20],
        [90],
    ]
