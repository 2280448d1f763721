import gzip
import unicodedata

import numpy as np
import pytest

import gallae
from gallae.tagging.vectors import MAX_LINE_BYTES, read_vectors

pytestmark = pytest.mark.neural

GLOVE = "the 0.5 -1\n밥 1e-1 2\n1990 3 4\n".encode()
EXPECTED = {"the": [0.5, -1], "밥": [pytest.approx(0.1), 2], "1990": [3, 4]}


@pytest.fixture
def read(tmp_path):
    def run(content, wanted=(), first=100):
        (tmp_path / "words.vec").write_bytes(content)
        found = read_vectors(str(tmp_path / "words.vec"), wanted, first)
        return {word: vector.tolist() for word, vector in found.items()}

    return run


@pytest.mark.parametrize(
    "content",
    [
        GLOVE,
        b"3 2\n" + GLOVE,
        b"3 2\n" + GLOVE.replace(b"\n", b" \n"),
        gzip.compress(b"3 2\n" + GLOVE),
        b"\xef\xbb\xbf3 2\r\n" + GLOVE.replace(b"\n", b"\r\n") + b"\r\n",
        GLOVE.replace(b" ", b"\t").rstrip(),
        unicodedata.normalize("NFD", GLOVE.decode()).encode(),
        GLOVE + b"the 9 9\n",
    ],
    ids=["glove", "word2vec", "fasttext", "gzip", "windows", "tabs", "decomposed", "repeated"],
)
def test_layouts(read, content):
    assert read(content) == EXPECTED


def test_words_may_hold_spaces(read):
    found = read("a 1 2\n. . . 3 4\n\xa0 5 6\n\x85 7 8\n".encode())
    assert found == {"a": [1, 2], ". . .": [3, 4], "\xa0": [5, 6], "\x85": [7, 8]}


def test_wanted_words_are_kept_past_the_first(read):
    assert list(read(GLOVE, {"1990"}, first=1)) == ["the", "1990"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GLOVE + b"\nshort 1\n", "line 5: it has 1 numbers, not 2"),
        (GLOVE + b"long 1 2 3\n", "line 4: it has 3 numbers, not 2"),
        (b"3 5\n" + GLOVE, "line 2: it has 2 numbers, not 5"),
        (GLOVE + b"comma 0,5 1\n", "line 4: '0,5' is not a usable number"),
        (GLOVE + b"void 1 nan\n", "line 4: 'nan'"),
        (GLOVE + b"huge 1e99 1\n", "line 4: '1e99'"),
        (b"3 999999999\n", "line 1: a vector has 999,999,999 numbers"),
        (b"text,label\n", "line 1: a vector has 0 numbers"),
        (b"1 3\nthe " + np.ones(3, "<f4").tobytes(), "line 2.*if the file is binary"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", "binary fastText model"),
        (b"PK\x03\x04", "Unzip it"),
        (GLOVE.decode().encode("utf-16"), "UTF-16"),
        (gzip.compress(GLOVE, mtime=0)[:-12], "cut short"),
        (gzip.compress(b"a" * 2 * MAX_LINE_BYTES, mtime=0), "line 1: it reaches the limit"),
        (b"", "holds no vectors"),
        (b"3 2\n", "holds no vectors"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_are_named(read, content, message):
    with pytest.raises(gallae.GallaeError, match=f"words.vec.*{message}"):
        read(content)


def test_a_wrong_count_and_broken_words_are_reported(read):
    with pytest.warns(gallae.GallaeWarning, match="has 3 vectors, but its first line says 2,000"):
        assert read(b"2000 2\n" + GLOVE) == EXPECTED
    with pytest.warns(gallae.GallaeWarning, match="1 word.* not UTF-8, the first on line 4"):
        assert read(GLOVE + "밥".encode()[:2] + b" 1 2\n") == EXPECTED


def test_vectors_tag_words_that_training_never_met(tmp_path):
    """Only the vectors tell the two classes apart: the spellings are random."""
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefgh"), 8)) for _ in range(80)]
    tags = [["EVEN"], ["ODD"]] * 40
    lines = [f"{w} {50 * (-1) ** n} {n % 7}" for n, w in enumerate(words)]
    path = tmp_path / "words.vec"
    path.write_text("\n".join(lines))
    news = []
    sentences = [[word] for word in words[:40]]
    gallae.train_tagger(
        sentences,
        tags[:40],
        "window",
        vectors=path,
        epochs=1,
        word_dropout=20,
        progress=news.append,
    ).save(tmp_path / "tagger")
    assert "Kept 80 vectors of 2 numbers, for 100.0% of the tokens" in news

    path.write_text("밥 1 2")
    tagger = gallae.load_tagger(tmp_path / "tagger")
    assert tagger.tag([[word] for word in words[40:]]) == tags[40:]
    assert tagger.tag([[word.title()] for word in words[40:]]) == tags[40:]
    for first in (0, 10):
        with pytest.raises(gallae.GallaeError, match="no word of the corpus"):
            gallae.train_tagger(sentences, tags[:40], "window", vectors=path, vector_words=first)
