"""Training, tagging and saving. The sentences are model-written and model-labelled."""

import json
import re
import subprocess
import sys
from copy import deepcopy
from functools import cache
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest

import gallae
from gallae.files.archive import read_archive, write_archive
from gallae.files.corpora.schemes import well_formed
from gallae.tagging.batch import pack

pytestmark = pytest.mark.neural

METHODS = ["window", "sentence", "rnn", "bilstm-cnn-crf"]
FORMAT_1 = Path(__file__).parent / "neural_format_1"
SMALL = {"embedding": 16, "hidden": 16, "rate": 0.02}
LINES = [
    line
    for who, what in product(["I", "we", "they"], ["love", "work", "play", "help"])
    for line in (
        f"{who}/PRON {what}/VERB you/PRON ./PUNCT",
        f"all/DET {who}/PRON need/VERB is/AUX {what}/NOUN ./PUNCT",
        f"the/DET {what}/NOUN ended/VERB",
    )
]
SENTENCES = [[token.split("/")[0] for token in line.split()] for line in LINES]
TAGS = [[token.split("/")[1] for token in line.split()] for line in LINES]
ODD = [["love"], [], ["", " ", "\ud800", "😀", "먹었다", "x" * 5000], ["we", "work"] * 700, [""]]


@cache
def trained(method):
    return gallae.train_tagger(SENTENCES, TAGS, method, epochs=1, **SMALL)


def weights(tagger):
    return np.concatenate([array.ravel() for array in tagger._model.network.arrays().values()])


@pytest.mark.parametrize("method", METHODS)
def test_context_decides_an_ambiguous_word(method):
    assert trained(method).tag(SENTENCES) == TAGS


@pytest.mark.parametrize("method", METHODS)
def test_a_sentence_gets_the_same_tags_alone_and_in_a_padded_batch(method):
    tagger, sentences = trained(method), [*SENTENCES[:3], *ODD]
    together = tagger.tag(sentences)
    assert list(map(len, together)) == list(map(len, sentences))
    assert together == [tagger.tag([sentence])[0] for sentence in sentences]
    # Tags alone would hide a small leak from the padding.
    alone = [tagger._model.scores(pack([sentence])) for sentence in sentences if sentence]
    assert tagger._model.scores(pack(sentences)) == pytest.approx(np.concatenate(alone), abs=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_training_makes_no_tensor_off_the_networks_device(method):
    """The meta device stands in for a GPU: mixing it with the CPU is likewise an error."""
    import torch

    from gallae.tagging.neural.inputs import pad

    model = trained(method)._model
    network = deepcopy(model.network).to("meta")
    batch = pad(model.lexicon.encode(pack(SENTENCES)), np.arange(3), network.device)
    targets = torch.zeros_like(batch.mask, dtype=torch.long)
    assert network.output.loss(network(batch, 0.5), targets, batch.mask).is_meta


@pytest.mark.parametrize("method", METHODS)
def test_saving_loses_nothing(method, tmp_path):
    trained(method).save(tmp_path / "tagger")
    loaded, batch = gallae.load_tagger(tmp_path / "tagger"), pack(SENTENCES + ODD)
    assert np.array_equal(loaded._model.scores(batch), trained(method)._model.scores(batch))
    assert np.array_equal(loaded._model.chain.transitions, trained(method)._model.chain.transitions)


@pytest.mark.parametrize(("method", "sees"), [("window", False), ("sentence", True)])
def test_the_sentence_approach_sees_past_the_window(method, sees):
    sentences = [[cue, *["and"] * gap, "it"] for cue in ("yes", "no") for gap in (5, 6)]
    tags = [["X"] * (len(sentence) - 1) + [sentence[0]] for sentence in sentences]
    tagger = gallae.train_tagger(
        sentences, tags, method, epochs=2, embedding=16, hidden=32, rate=0.02, dropout=0
    )
    assert (tagger.tag(sentences) == tags) == sees


def test_the_seed_alone_decides_the_weights_and_pytorch_is_left_as_it_was():
    import torch

    expected = weights(trained("window"))
    state, threads = torch.manual_seed(123).get_state(), torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        with torch.no_grad():
            same = gallae.train_tagger(SENTENCES, TAGS, "window", epochs=1, **SMALL)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(threads)
    other = gallae.train_tagger(SENTENCES, TAGS, "window", epochs=1, seed=1, **SMALL)
    assert np.array_equal(weights(same), expected)
    assert not np.array_equal(weights(other), expected)
    assert torch.equal(torch.get_rng_state(), state)


def test_training_stops_early_and_keeps_the_best_epoch():
    """The development tags contradict the training tags, so learning lowers their score."""
    wrong, news = [["NOUN" if tag == "VERB" else "VERB" for tag in row] for row in TAGS], []
    dev = [*SENTENCES, ["a"]], [*wrong, ["NEW"]]
    settings = SMALL | {"epochs": 100, "patience": 2, "rate": 0.001}
    tagger = gallae.train_tagger(
        SENTENCES, TAGS, "window", dev=dev, progress=news.append, **settings
    )
    scores = [float(line.split()[-1]) for line in news if line.startswith("Epoch")]
    best = scores.index(max(scores))
    assert len(scores) == best + 3
    assert scores[-1] < scores[best]
    right = np.concatenate(tagger.tag(SENTENCES)) == np.concatenate(wrong)
    assert right.sum() / (len(right) + 1) == pytest.approx(scores[best], abs=1e-4)


def test_a_tenth_is_held_out_and_not_learnt_from():
    """Each word occurs once and has a random tag, so only training on it can get it right."""
    random, news = np.random.default_rng(0), []
    sentences = [["".join(random.choice(list("abcdefghijklmnop"), 8))] for _ in range(300)]
    tags = [[f"T{number}"] for number in random.integers(100, size=300)]
    tagger = gallae.train_tagger(
        sentences, tags, "window", progress=news.append, epochs=2, rate=0.02, word_dropout=0
    )
    assert news[0].startswith("Holding out 30 of 300 sentences")
    learnt = [tag for tag, found in zip(tags, tagger.tag(sentences), strict=True) if tag == found]
    assert 270 <= len(learnt) < 276
    assert {tag for (tag,) in learnt} == set(tagger.tags)


@pytest.mark.parametrize("method", ["window", "bilstm-cnn-crf"])
def test_characters_get_well_formed_spans(method):
    sentences = [list(f"{city}에 {verb}") for city in ("서울", "부산") for verb in ("간다", "산다")]
    tags, news = [["B-LOC", "I-LOC", "O", "O", "O", "O"]] * 4, []
    tagger = gallae.train_tagger(
        sentences, tags, method, dev=(sentences, tags), progress=news.append, epochs=1, **SMALL
    )
    assert news[-1].endswith("span F1 1.0000")
    for row in tagger.tag([list("울에 간다"), list("에울울"), ["울"]]):
        assert all(well_formed(pair)[0][1] for pair in pairwise(["O", *row]))


def test_extra_columns_are_read():
    sentences, tags = [[("run", "VB")], [("run", "NN")]], [["B-VP"], ["B-NP"]]
    assert gallae.train_tagger(sentences, tags, "rnn", epochs=1, **SMALL).tag(sentences) == tags


@pytest.mark.parametrize("method", METHODS)
def test_format_1_files_still_give_their_tags_and_scores(method):
    pinned = json.loads((FORMAT_1 / "expected.json").read_text("utf-8"))[method]
    tagger = gallae.load_tagger(FORMAT_1 / f"{method}.tagger")
    assert tagger.tag(pinned["sentences"]) == pinned["tags"]
    scores = tagger._model.scores(pack(pinned["sentences"], tagger.columns))
    assert scores.max(axis=1) == pytest.approx(pinned["best_scores"], abs=2e-3)


def refusal(tmp_path, settings, arrays):
    write_archive(tmp_path / "broken", "tagger", 1, settings, arrays)
    with pytest.raises(gallae.GallaeError, match="broken is damaged") as caught:
        gallae.load_tagger(tmp_path / "broken")
    return re.search("'(.*)'", str(caught.value))[1]


@pytest.mark.parametrize("method", ["sentence", "bilstm-cnn-crf"])
def test_every_damaged_array_is_refused(method, tmp_path):
    archive = read_archive(FORMAT_1 / f"{method}.tagger", "tagger", 1)
    for name, array in archive.arrays.items():
        rest = {key: value for key, value in archive.arrays.items() if key != name}
        assert refusal(tmp_path, archive.settings, rest) == name
        faults = [array.astype(np.int16), array[None]]
        if name != "vocabulary":
            faults.append(array[:-1])
        if array.dtype.kind == "f":
            faults.append(array * np.nan)
        if array.dtype == np.float32:
            faults.append(array + 1e30)
        for fault in faults:
            refusal(tmp_path, archive.settings, rest | {name: fault})


@pytest.mark.parametrize("name", ["embedding", "hidden", "filters"])
@pytest.mark.parametrize("value", [10**12, -1, 2.5, "wide"])
def test_a_size_out_of_range_is_refused(name, value, tmp_path):
    archive = read_archive(FORMAT_1 / "bilstm-cnn-crf.tagger", "tagger", 1)
    archive.settings["settings"][name] = value
    assert refusal(tmp_path, archive.settings, archive.arrays) == name


def test_a_manifest_cannot_make_loading_allocate_a_network(tmp_path):
    import torch

    archive = read_archive(FORMAT_1 / "bilstm-cnn-crf.tagger", "tagger", 1)
    archive.settings["settings"] |= {"embedding": 1024, "hidden": 1024, "filters": 1024}
    devices = set()
    hook = torch.nn.modules.module.register_module_parameter_registration_hook(
        lambda module, name, parameter: devices.add(parameter.device.type)
    )
    try:
        assert refusal(tmp_path, archive.settings, archive.arrays) == "embedding.table"
    finally:
        hook.remove()
    assert devices == {"meta"}


def test_the_commands(cli, tmp_path):
    corpus, vectors, model = (tmp_path / name for name in ("corpus.txt", "words.vec", "tagger"))
    corpus.write_text("\n".join(LINES))
    vectors.write_text("love 1 0\nwe 0 1\n")
    options = ["--dev", corpus, "--vectors", vectors, "--seed", 3, "--set", "epochs=2"]
    done = cli("tagger", "train", corpus, "--method", "window", "-o", model, *options)
    assert done.status == 0
    assert "Kept 2 vectors" in done.err
    assert "Epoch 2 of 2" in done.err
    assert json.loads(cli("tagger", "evaluate", model, corpus, "--json").out)["accuracy"] == 1


def test_other_taggers_do_not_import_pytorch():
    program = (
        "import sys; from gallae.tagging.train import checked_settings; import gallae.cli.tagger; "
        "checked_settings('crf', {}); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
