import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gallae import GallaeError, GallaeWarning
from gallae.features.encoders import encoder
from gallae.features.encoders.encoder import VectorCache, text_key
from gallae.features.encoders.folders import weights_fingerprint
from gallae.features.encoders.network import cut

KEYS = [text_key(str(number)) for number in range(1200)]
VECTORS = np.random.default_rng(0).random((1200, 8), np.float32)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GALLAE_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize(
    "text", ["", "short", "One. Two words! " * 3000, "ㅋ" * 50_001, "a b" * 11]
)
def test_pieces_fit_and_hold_every_character(text):
    pieces = cut(["other", text], lambda texts: [len(each) + 2 for each in texts], 32)
    own = [piece.text for piece in pieces if piece.owner == 1]
    assert sorted("".join(own)) == sorted(text)
    assert max(map(len, own)) <= 30
    assert len(own) <= 1 + len(text) / 8


def test_pieces_end_with_a_sentence_where_one_is_near():
    text = "one two three four five six seven. eight nine ten eleven twelve and more"
    pieces = cut([text], lambda texts: [len(each.split()) for each in texts], 10)
    assert pieces[0].text.endswith("seven. ")


def test_writers_at_once_lose_nothing():
    def write(start):
        VectorCache("x").write(KEYS[start : start + 200], VECTORS[start : start + 200])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(0, 1200, 100)))
    found = VectorCache("x").read(KEYS)
    assert np.array_equal([found[key] for key in KEYS], VECTORS)
    assert VectorCache("another").read(KEYS) == {}


def test_a_run_that_dies_while_writing_leaves_the_earlier_vectors():
    store = VectorCache("x")
    store.write(KEYS[:5], VECTORS[:5])
    script = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("PRAGMA cache_size = 1")
database.execute("UPDATE vectors SET vector = zeroblob(100000)")
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script, store.path], check=True)
    assert np.array_equal([store.read(KEYS)[key] for key in KEYS[:5]], VECTORS[:5])


def test_the_oldest_vectors_make_room(monkeypatch):
    monkeypatch.setattr(encoder, "MOST_BYTES", VECTORS[:100].nbytes)
    VectorCache("x").write(KEYS, VECTORS)
    assert VectorCache("x").read(KEYS).keys() == set(KEYS[-100:])


def test_a_damaged_cache_gives_one_warning():
    store = VectorCache("x")
    store.path.parent.mkdir()
    store.path.write_bytes(b"not a database" * 100)
    with pytest.warns(GallaeWarning, match="GALLAE_CACHE") as caught:
        assert store.read(KEYS) == {}
        store.write(KEYS, VECTORS)
    assert len(caught) == 1


def test_the_fingerprint_follows_the_weights_alone(tmp_path):
    def fingerprint(missing=0, **tensors):
        header = {
            name: {"dtype": "F32", "shape": [1], "data_offsets": [4 * at, 4 * at + 4]}
            for at, name in enumerate(tensors)
        }
        text, data = json.dumps(header).encode(), np.array([*tensors.values()], "<f4").tobytes()
        whole = len(text).to_bytes(8, "little") + text + data
        (tmp_path / "model.safetensors").write_bytes(whole[: len(whole) - missing])
        return weights_fingerprint(tmp_path)

    with pytest.raises(GallaeError, match="holds no encoder"):
        weights_fingerprint(tmp_path)
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "pytorch_model.bin").write_bytes(b"")
    with pytest.raises(GallaeError, match="can run code"):
        weights_fingerprint(tmp_path)
    assert fingerprint(a=1, b=2) == fingerprint(d=2, c=1) != fingerprint(a=1, b=3)
    with pytest.raises(GallaeError, match="damaged"):
        fingerprint(missing=1, a=1)
