"""The contract that every classical method keeps."""

import subprocess
import sys
import unicodedata
from functools import cache
from itertools import pairwise
from pathlib import Path

import pytest

import gallae
from gallae.files.corpora.tagged import read_corpus
from gallae.runtime.threads import limit_threads
from gallae.tagging.tagger import bundled_tagger
from gallae.tagging.train import score_tagger, span_scores

EXAMPLES = Path(__file__).parents[2] / "examples"
METHODS = ["crf", "hmm", "maxent", "svm", "tree", "brill"]
each_method = pytest.mark.parametrize("method", METHODS)


@cache
def trained(method, name="pos_train.txt"):
    corpus = read_corpus(EXAMPLES / name)
    return gallae.train_tagger(corpus.sentences, corpus.tags, method)


@each_method
def test_beats_the_likeliest_tag_of_each_word(method):
    training, test = (read_corpus(EXAMPLES / f"pos_{part}.txt") for part in ("train", "test"))
    seen = {}
    for words, tags in zip(training.sentences, training.tags, strict=True):
        for word, tag in zip(words, tags, strict=True):
            seen.setdefault(word, []).append(tag)
    usual = {word: max(tags, key=tags.count) for word, tags in seen.items()}
    right = [
        usual.get(word) == tag
        for words, tags in zip(test.sentences, test.tags, strict=True)
        for word, tag in zip(words, tags, strict=True)
    ]
    scores = score_tagger(trained(method), test.sentences, test.tags)
    assert scores["accuracy"] > sum(right) / len(right)
    assert scores["unknown_tokens"] == sum(w not in seen for s in test.sentences for w in s)


@each_method
def test_context_decides_an_ambiguous_word(method):
    sentences = [["we", "love", "it"], ["the", "love", "ends"], ["the", "love", "grows"]] * 20
    tags = [["PRON", "VERB", "PRON"], ["DET", "NOUN", "VERB"], ["DET", "NOUN", "VERB"]] * 20
    assert gallae.train_tagger(sentences, tags, method).tag(sentences[:3]) == tags[:3]


@each_method
@pytest.mark.parametrize(("a", "b"), [("ing", "ness"), ("했다", "에서")])
def test_a_suffix_decides_an_unknown_word(method, a, b):
    stems = [x + y for x in "bcdfg" for y in "aeiou"] if a == "ing" else "가나다라마바사아자차"
    sentences = [[stem + ending] for stem in stems for ending in (a, b)]
    tagger = gallae.train_tagger(sentences, [["A"], ["B"]] * len(stems), method)
    stem = "zy" if a == "ing" else "호"
    assert tagger.tag([[stem + a], [stem + b]]) == [["A"], ["B"]]
    assert tagger.tag([[unicodedata.normalize("NFD", stem + b)]]) == [["B"]]


@each_method
def test_an_extra_column_is_used(method):
    sentences = [[("word", "n")], [("word", "v")], [("word", "v")]] * 20
    tagger = gallae.train_tagger(sentences, [["N"], ["V"], ["V"]] * 20, method)
    assert tagger.tag([[("word", "v")], [("word", "n")]]) == [["V"], ["N"]]
    with pytest.raises(gallae.GallaeError, match="has 1 column"):
        tagger.tag([["word"]])


@each_method
def test_a_sentence_is_tagged_alike_in_any_batch(method):
    sentences = [*read_corpus(EXAMPLES / "pos_test.txt").sentences, [], ["", "\ud800", "😀" * 99]]
    alone = [trained(method).tag([sentence])[0] for sentence in sentences]
    assert list(map(len, alone)) == list(map(len, sentences))
    with limit_threads(2):
        assert trained(method).tag(sentences * 80) == alone * 80
    assert trained(method).tag([]) == []


@each_method
def test_training_repeats_and_saving_loses_nothing(method, tmp_path):
    trained(method).save(tmp_path / "a")
    with limit_threads(1):
        trained.__wrapped__(method).save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    loaded, sentences = gallae.load_tagger(tmp_path / "a"), [["Zorp", "ships", "to", "3", "x"]]
    sentences += read_corpus(EXAMPLES / "pos_test.txt").sentences
    assert loaded.tag(sentences) == trained(method).tag(sentences)
    assert loaded.rules() == trained(method).rules()


@each_method
@pytest.mark.parametrize("sentences", [[["a", "bb"]], [["same"], ["same"]]])
def test_the_smallest_corpora(method, sentences, tmp_path):
    tags = [["X", "Y"]] if len(sentences) == 1 else [["X"], ["Y"]]
    gallae.train_tagger(sentences, tags, method).save(tmp_path / "t")
    assert gallae.load_tagger(tmp_path / "t").tag([["new"]]) in ([["X"]], [["Y"]])


@pytest.mark.parametrize("method", METHODS[:-1])
def test_spans_are_well_formed(method):
    text = "일 0월울산 에서 1주일늘 제 월월 2일일일 서"
    rows = trained(method, "entities_ko.iob2").tag([list(text[i:]) for i in range(len(text))])
    inside = [(a, b) for row in rows for a, b in pairwise(["O", *row]) if b.startswith("I-")]
    assert inside
    assert all(a[2:] == b[2:] for a, b in inside)


def test_crfsuite_trains_the_same_model(tmp_path, monkeypatch):
    # CRFsuite writes a temporary file, and no code page of Windows has both of these scripts.
    (folder := tmp_path / "사용자 ผู้ใช้").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    training, test = (read_corpus(EXAMPLES / f"pos_{part}.txt") for part in ("train", "test"))
    tagger = gallae.train_tagger(training.sentences, training.tags, trainer="crfsuite")
    assert tagger.tag(training.sentences) == training.tags
    assert score_tagger(tagger, test.sentences, test.tags)["accuracy"] > 0.8


def test_a_missing_crfsuite_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pycrfsuite", None)
    with pytest.raises(gallae.GallaeError, match="pip install python-crfsuite"):
        gallae.train_tagger([["a", "b"]] * 3, [["X", "Y"]] * 3, trainer="crfsuite")


def test_tagging_imports_no_trainer(tmp_path):
    for method in METHODS:
        trained(method).save(tmp_path / method)
    code = (
        "import sys, gallae\n"
        "for path in sys.argv[1:]: gallae.load_tagger(path).tag([['a']])\n"
        "sys.exit(sorted({'sklearn', 'pycrfsuite', 'torch'} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", code, *tmp_path.iterdir()], check=True)


def test_the_bundled_tagger_tells_love_from_love():
    tags = bundled_tagger("en_pos").tag(
        [["I", "love", "you", "."], ["All", "you", "need", "is", "love", "."]]
    )
    assert (tags[0][1], tags[1][4]) == ("VERB|VBP", "NOUN|NN")


@pytest.mark.parametrize(
    ("sentences", "tags", "options", "message"),
    [
        ("a b", [["X", "Y"]], {}, "bare string"),
        (["a b"], [["X", "Y"]], {}, r"sentences\[0\] is a bare string"),
        ([["a", "b"]], [["X"]], {}, "2 tokens and tags.0. has 1"),
        ([["a", "b"]], [["X", 1]], {}, "each tag as a string"),
        ([["a", None]], [["X", "Y"]], {}, "None is neither"),
        ([[]], [[]], {}, "no tokens"),
        ([["a", "b"]], [["X", "X"]], {}, "1 distinct tag"),
        ([["a"] * 501], [list(map(str, range(501)))], {}, "2 to 500"),
        ([["a", "b"]], [["X", "Y"]], {"method": "lstm"}, "Choose one of crf, hmm"),
        ([["a", "b"]], [["X", "Y"]], {"method": "hmm", "C": 1}, "no setting 'C'"),
        ([["a", "b"]], [["X", "Y"]], {"epochs": 1.5}, "whole number"),
        ([["a", "b"]], [["X", "Y"]], {"c1": 1}, "trainer=crfsuite"),
        ([["a", "b"]], [["X", "Y"]], {"method": "hmm", "vectors": "v.txt"}, "neural method"),
    ],
)
def test_mistakes_are_explained(sentences, tags, options, message):
    with pytest.raises(gallae.GallaeError, match=message):
        gallae.train_tagger(sentences, tags, **options)


def test_a_span_counts_only_if_its_ends_and_type_match():
    gold = [["B-A", "I-A", "O", "B-B"], ["B-A", "B-A", "O"]]
    found = [["B-A", "O", "O", "B-B"], ["I-A", "B-B", "B-B"]]
    scores = span_scores(gold, found)
    assert (scores["precision"], scores["recall"], scores["f1"]) == (2 / 5, 2 / 4, 4 / 9)
    assert scores["types"]["B"] == {"precision": 1 / 3, "recall": 1, "f1": 0.5, "support": 1}


@pytest.mark.corpus
@pytest.mark.parametrize(("method", "least"), [("hmm", 0.92), ("brill", 0.92), ("svm", 0.94)])
def test_accuracy_on_a_korean_treebank(corpora, method, least):
    training, dev = (read_corpus(corpora / f"ud_ko_gsd/{n}.conllu") for n in ("train", "dev"))
    tagger = gallae.train_tagger(training.sentences, training.tags, method)
    assert score_tagger(tagger, dev.sentences, dev.tags)["accuracy"] > least
