"""The counting kernels against plain Python, on seeded random texts."""

import random
import re
import unicodedata
from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest

from gallae.features import hash_table, symbols
from gallae.features.counting import learn_vocabulary
from gallae.features.hash_table import build_table, look_up
from gallae.features.ngrams import PAIR_REACH, TOKEN_UNITS, Ngrams
from gallae.features.vocabulary import Vocabulary
from gallae.runtime.kernels import running
from gallae.runtime.scratch import NO_SCRATCH
from gallae.runtime.threads import limit_threads
from gallae.text.normalize import normalize
from gallae.text.packing import Packed, pack, unpack

PIECES = [*"aab가각큐닭ㅋ1_語", "refund", "배송지", "!", ".", "👍", " ", " ", " ", " "]
UNITS = ["char", "char_wb", "jamo", "word", "token", "pair", "skip"]


def random_texts(rng, rows):
    texts = ["".join(rng.choices(PIECES, k=rng.choice([0, 1, 5, 40]))) for _ in range(rows)]
    return unpack(normalize(texts))


def jamo(character):
    if not "가" <= character <= "힣":
        return character
    names = (unicodedata.name(x).split()[-1] for x in unicodedata.normalize("NFD", character))
    return "".join(unicodedata.lookup(f"HANGUL LETTER {name}") for name in names)


def stem(word):
    room = 10
    for end, character in enumerate(word, 1):
        room -= 2 if character.isascii() else 5
        if room <= 0:
            return word[:end]
    return word


def plain_terms(ngrams, text, known=None):
    def runs(items, joiner):
        sizes = range(ngrams.shortest, ngrams.longest + 1)
        return [joiner.join(items[i : i + n]) for n in sizes for i in range(len(items) - n + 1)]

    edge = ngrams.edges and text != ""
    if ngrams.unit == "char_wb":
        return [term for word in text.split() for term in runs(f" {word} ", "")]
    if ngrams.unit in ("char", "jamo"):
        letters = text if ngrams.unit == "char" else "".join(map(jamo, text.replace(" ", "")))
        return runs(f" {letters} " if edge else letters, "")
    pattern = r"\w+|\S" if ngrams.punctuation else r"\w+|👍"
    words = re.findall(r"\S+" if ngrams.unit in TOKEN_UNITS else pattern, text)
    words = list(map(stem, words)) if ngrams.unit == "pair" else words
    words = [word for word in words if word not in ngrams.stop_words]
    if ngrams.unit not in PAIR_REACH:
        return runs([symbols.EDGE, *words, symbols.EDGE] if edge else words, " ")
    reach, order = (8, sorted) if ngrams.unit == "pair" else (4, list)
    near = [(a, b) for a, b in combinations(range(len(words)), 2) if b - a <= reach]
    pairs = [order([words[a], words[b]]) for a, b in near if words[a] != words[b]]
    # A stem counts once for itself, and once for each pair that it forms with a known stem.
    pairs = [pair for pair in pairs if known is None or set(pair) <= known]
    return [term for items in [*([word] for word in words), *pairs] for term in runs(items, " ")]


def read(ngrams, texts):
    return symbols.pack_tokens(map(str.split, texts)) if ngrams.unit in TOKEN_UNITS else pack(texts)


def as_counters(vocabulary, counts):
    terms = vocabulary.terms()
    rows = [slice(start, stop) for start, stop in pairwise(counts.indptr)]
    assert all(len(set(counts.indices[row])) == row.stop - row.start for row in rows)
    return [
        {terms[term]: n for term, n in zip(counts.indices[row], counts.data[row], strict=True)}
        for row in rows
    ]


def expected_counts(vocabulary, texts):
    kept, known = set(vocabulary.terms()), vocabulary.lexicon and set(vocabulary.lexicon.words)
    rows = (plain_terms(vocabulary.ngrams, text, known) for text in texts)
    return [Counter(term for term in row if term in kept) for row in rows]


def random_ngrams(rng, unit):
    longest = rng.randint(1, 2 if unit in PAIR_REACH else 5)
    edges, punctuation = unit not in PAIR_REACH and rng.random() < 0.5, rng.random() < 0.5
    stop_words = ("a", "가") if unit in ("word", "token") and rng.random() < 0.5 else ()
    return Ngrams(unit, rng.randint(1, longest), longest, edges, punctuation, stop_words)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("unit", UNITS)
def test_learning_and_counting_agree_with_plain_python(unit, seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(symbols, "CHUNK", 16)
    rng = random.Random(f"{unit}{seed}")
    ngrams, min_df = random_ngrams(rng, unit), rng.choice([1, 1, 2, 3])
    texts, fresh = random_texts(rng, 60), random_texts(rng, 20)
    holders = Counter(term for text in texts for term in set(plain_terms(ngrams, text)))
    kept = {term: count for term, count in holders.items() if count >= min_df}

    with limit_threads(1 + seed % 3):
        learnt = learn_vocabulary(ngrams, read(ngrams, texts), min_df)
        vocabulary, counts = learnt.vocabulary, learnt.count()
        new_counts = vocabulary.count(read(ngrams, fresh))

    assert vocabulary.size == len(kept)
    assert dict(zip(vocabulary.terms(), learnt.document_frequencies, strict=True)) == kept
    assert as_counters(vocabulary, counts) == expected_counts(vocabulary, texts)
    assert as_counters(vocabulary, new_counts) == expected_counts(vocabulary, fresh)
    np.testing.assert_array_equal(learnt.count(presence=True).indices, counts.indices)


@pytest.mark.parametrize("unit", UNITS)
def test_a_cut_and_reloaded_vocabulary_counts_and_locates_only_its_terms(unit):
    rng = random.Random(unit)
    ngrams = Ngrams(unit, 1, 2 if unit in PAIR_REACH else 3)
    texts = random_texts(rng, 40)
    whole = learn_vocabulary(ngrams, read(ngrams, texts)).vocabulary
    chosen = np.array(rng.sample(range(whole.size), whole.size // 4))
    cut = Vocabulary.from_data(ngrams, *whole.select(chosen).to_data())
    assert cut.terms() == whole.terms(chosen)
    expected = expected_counts(cut, texts)
    assert as_counters(cut, cut.count(read(ngrams, texts))) == expected
    for text, counts in zip(texts, expected, strict=True):
        assert Counter(cut.terms(cut.locate(read(ngrams, [text])).terms)) == counts


@pytest.mark.parametrize("keep", [1, 7, -1, -7])
def test_cropping_is_slicing(keep):
    texts = random_texts(random.Random(keep), 30)
    cropped = unpack(Packed(*symbols.crop(*pack(texts), keep, NO_SCRATCH)))
    assert cropped == [text[:keep] if keep > 0 else text[keep:] for text in texts]


@pytest.mark.parametrize("size", [0, 1, 5, 3000])
def test_the_hash_table_finds_first_positions(size):
    keys = np.random.default_rng(size).integers(-size, size + 1, size) << 32
    positions = {key: at for at, key in reversed(list(enumerate(keys.tolist())))}
    table, first = build_table(keys)
    asked = np.arange(-size - 2, size + 3) << 32
    found = np.empty(len(asked), np.int32)
    # Its callers search without a table until it is compiled, so it has no plain form.
    with running("compiled"):
        look_up(table, asked.copy(), found)
    assert first.tolist() == [positions[key] for key in keys.tolist()]
    assert found.tolist() == [positions.get(key, -1) for key in asked.tolist()]


@pytest.mark.parametrize("seed", range(5))
def test_a_crowded_hash_table_spills_round_its_end(seed, monkeypatch):
    monkeypatch.setattr(hash_table, "_LOAD", 8)
    keys = np.random.default_rng(seed).integers(-(2**63), 2**63, 158)
    table, first = build_table(keys[:79])
    found = np.empty(len(keys) + 1, np.int32)
    look_up(table, np.append(keys, hash_table.NO_KEY), found)
    assert len(table) == 80
    assert first.tolist() == list(range(79))
    assert found.tolist() == [*range(79), *[-1] * 80]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("word_lengths", [6, -2, 6]),
        ("word_lengths", [6, 2, 2**31 - 1]),
        ("word_lengths", [6, 2, 1]),
        ("word_lengths", [6, 4, 0]),
        ("words", [*b"<edge>abc", 0x110000]),
        ("words", [*b"<edge>abc", -1]),
        ("symbols", [1, 3]),
        ("parent_distances", [1, 3]),
        ("parent_distances", [1, -1]),
        ("parent_distances", [1]),
    ],
)
def test_a_saved_vocabulary_is_refused_if_a_kernel_could_not_trust_it(name, values):
    ngrams = Ngrams("word", 1, 1)
    settings, arrays = learn_vocabulary(ngrams, normalize(["ab cd"])).vocabulary.to_data()
    assert Vocabulary.from_data(ngrams, settings, arrays).terms() == ["ab", "cd"]
    with pytest.raises(ValueError, match="damaged"):
        Vocabulary.from_data(ngrams, settings, arrays | {name: np.array(values, np.int32)})
