"""Encoders that come as ONNX. The tiny one only looks up a random vector for each token."""

import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gallae
from gallae.features.encoders import network, reference
from gallae.features.encoders.encoder import open_encoder
from gallae.features.encoders.reference import Reference, best_encoder
from gallae.runtime import extras

onnx = pytest.importorskip("onnx")

TINY = Path(__file__).parent / "format1" / "encoder" / "tiny"
TABLE = np.random.default_rng(0).normal(size=(1000, 8)).astype(np.float32)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GALLAE_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("GALLAE_ENCODER", raising=False)


@pytest.fixture
def folder(tmp_path):
    folder = shutil.copytree(
        TINY, tmp_path / "tiny", ignore=shutil.ignore_patterns("*.safetensors")
    )
    make, types = onnx.helper, onnx.TensorProto
    graph = make.make_graph(
        [make.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])],
        "lookup",
        [make.make_tensor_value_info("input_ids", types.INT64, [None, None])],
        [make.make_tensor_value_info("last_hidden_state", types.FLOAT, [None, None, 8])],
        [onnx.numpy_helper.from_array(TABLE, "table")],
    )
    (folder / "onnx").mkdir()
    model = make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 14)])
    onnx.save(model, folder / "onnx" / "model.onnx")
    return folder


def without(monkeypatch, absent):
    find = extras.find_spec
    monkeypatch.setattr(extras, "find_spec", lambda name: None if name == absent else find(name))


@pytest.mark.parametrize(
    ("settings", "pool"),
    [
        ({"pooling_mode": "mean"}, lambda rows: rows.mean(axis=0)),
        ({"pooling_mode": "lasttoken"}, lambda rows: rows[-1]),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda rows: rows[0]),
        ({"pooling_mode_max_tokens": True}, lambda rows: rows.max(axis=0)),
    ],
)
def test_padding_changes_no_vector(folder, settings, pool):
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(settings))
    tokenizer = network.load_tokenizer(folder / "tokenizer.json")
    texts = ["my card was charged twice", "", "order", "where is the order"]
    expected = np.array([pool(TABLE[tokenizer.encode(text).ids]) for text in texts])
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    np.testing.assert_allclose(open_encoder(folder).encode(texts), expected, atol=1e-6)


def test_a_tokenizer_file_that_cuts_and_pads_is_read_without_either(folder):
    file, texts = folder / "tokenizer.json", ["order", "where is the order " * 5]
    whole = [each.ids for each in network.load_tokenizer(file).encode_batch(texts)]
    cut = {"direction": "Right", "max_length": 8, "strategy": "LongestFirst", "stride": 0}
    pad = {"strategy": {"Fixed": 8}, "direction": "Right", "pad_to_multiple_of": None}
    pad |= {"pad_id": 0, "pad_type_id": 0, "pad_token": "[PAD]"}
    settings = json.loads(file.read_bytes()) | {"truncation": cut, "padding": pad}
    file.write_text(json.dumps(settings))
    assert len(whole[0]) < 8 < len(whole[1])
    assert [each.ids for each in network.load_tokenizer(file).encode_batch(texts)] == whole


def test_telemetry_is_off_before_onnx_runtime_is_imported(folder):
    script = """import os, sys
def watch(event, given):
    if event == "import" and given[0].startswith("onnxruntime"):
        if os.environ.get("ORT_DISABLE_TELEMETRY") != "1":
            os._exit(3)
sys.addaudithook(watch)
from gallae.features.encoders.reference import Reference
Reference.choose(sys.argv[1])
assert "onnxruntime" in sys.modules"""
    variables = {name: x for name, x in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    subprocess.run([sys.executable, "-c", script, folder], env=variables, check=True)


@pytest.mark.parametrize("fault", ["changed", "broken"])
def test_a_librarys_fault_is_not_blamed_on_the_encoder(folder, fault, tmp_path):
    code = {"changed": "class Tokenizer: pass", "broken": "raise OSError('DLL load failed')"}
    (tmp_path / "tokenizers.py").write_text(code[fault])
    words = ["train", Path(__file__).parents[2] / "examples/support_en.csv", "--effort=fast"]
    # With -m, modules in the working folder come before the installed ones.
    command = [sys.executable, "-m", "gallae", *words, "--encoder", folder]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 2 and "library tokenizers doesn't work" in done.stderr
    assert str(folder) not in done.stderr


def test_batches_hold_every_piece_once_with_little_padding():
    chance = random.Random(0)
    tokens = [min(int(chance.expovariate(1 / 30)) + 2, 512) for _ in range(3000)]
    batches = list(network.length_batches(tokens))
    padded = [len(batch) * max(tokens[i] for i in batch) for batch in batches]
    assert sorted(i for batch in batches for i in batch) == list(range(3000))
    assert max(padded) <= 1024 and sum(padded) < 1.05 * sum(tokens)


def test_it_trains_saves_and_predicts_without_pytorch(folder, english, tmp_path):
    model = gallae.train(english.texts[:80], english.labels[:80], encoder=folder, effort="fast")
    model.save(tmp_path / "model")
    texts = ["Where is it?", "the order " * 200, "\ud800"]
    script = f"""import gallae, sys
print([gallae.load(sys.argv[1]).predict_proba({texts!a}).tolist(), int('torch' in sys.modules)])"""
    out = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model"])
    chances, imported = json.loads(out)
    np.testing.assert_allclose(chances, model.predict_proba(texts), atol=1e-5)
    assert not imported


def test_an_encoder_that_is_not_there_stops_the_run_before_any_fit(english, tmp_path):
    lines = []
    with pytest.raises(gallae.GallaeError, match="no encoder folder"):
        gallae.train(english.texts, english.labels, encoder=tmp_path / "a", progress=lines.append)
    assert lines[-1] == "Loading the encoder" and not any("Fitting" in line for line in lines)


def test_another_or_a_damaged_graph_is_refused(folder):
    chosen, _ = Reference.choose(str(folder))
    (folder / "onnx" / "model.onnx").write_bytes(b"cut")
    with pytest.raises(gallae.GallaeError, match="its weights have fingerprint"):
        chosen.open()
    with pytest.raises(gallae.GallaeError, match="can't be loaded"):
        Reference.choose(str(folder))


def test_weights_that_need_the_other_extra_name_it(monkeypatch):
    without(monkeypatch, "sentence_transformers")
    with pytest.raises(gallae.GallaeError, match=r"needs sentence_transformers.*\[neural\]"):
        Reference.choose(str(TINY))


def test_auto_follows_the_language_and_the_installed_extra(korean, english, monkeypatch):
    assert best_encoder(english.texts) == reference.ENGLISH_ONNX
    assert best_encoder(korean.texts) == reference.MULTILINGUAL
    assert best_encoder(english.texts + korean.texts[:40]) == reference.MULTILINGUAL
    monkeypatch.setattr(reference, "installed_formats", lambda _: ["safetensors"])
    assert best_encoder(["café 🙂", *english.texts]) == reference.ENGLISH


@pytest.mark.neural
def test_a_real_encoder_gives_the_same_vectors_in_both_forms(english):
    texts = english.texts[:20]
    light, heavy = Reference.choose("auto", texts)[1], Reference.choose(reference.ENGLISH)[1]
    assert light.format == "onnx"
    np.testing.assert_allclose(light.encode(texts), heavy.encode(texts), atol=1e-4)
