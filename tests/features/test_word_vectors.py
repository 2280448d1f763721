"""Cutting and pooling against plain implementations, and what the bundled tables know."""

from collections import Counter
from functools import cache

import numpy as np
import pytest

from gallae.features.word_table import FOLDER, Spelling, WordTable, bundled_table
from gallae.features.word_vectors import WordVectors, bundled_vectors
from gallae.runtime.kernels import running
from gallae.runtime.threads import limit_threads
from gallae.text.normalize import normalize, normalize_text

TEXTS = [
    "환불해 주세요 I did not recieve my pacakge!",
    "배송이 언제 오나요? 배송 배송",
    "",
    "漢🙂\ud800",
    "myaccountislocked ㅋㅋㅋ 1234",
]


def random_table(seed, letters="가나다"):
    random = np.random.default_rng(seed)
    forms = sorted({"".join(random.choice([*letters], random.integers(1, 5))) for _ in range(25)})
    spellings = [
        Spelling(form, inside, row, int(random.integers(1, 120)))
        for row, form in enumerate(forms)
        for inside in (False, True)
        if random.random() < 0.8
    ]
    return spellings, WordTable.build(spellings, random.normal(size=(len(forms), 16)))


def random_texts(seed, letters="가나다 라"):
    random = np.random.default_rng(seed)
    drawn = ("".join(random.choice([*letters], random.integers(14))) for _ in range(30))
    return list(map(normalize_text, drawn))


def pieces(table, text):
    found = table.find(normalize([text]))
    return [normalize_text(text)[a:b] for a, b in zip(found.starts, found.stops, strict=True)]


def cosine(first, second):
    return float(np.dot(*bundled_vectors().pool([first, second])))


@pytest.mark.parametrize("seed", range(5))
def test_a_text_is_cut_along_its_cheapest_path(seed):
    spellings, table = random_table(seed)
    known = {(each.text, each.inside): each for each in spellings}

    def spelling(text, start, stop):
        return known.get((text[start:stop], start > 0 and text[start - 1] != " "))

    @cache
    def least(text, start):
        if start == len(text):
            return 0
        ways = ((spelling(text, start, stop), stop) for stop in range(start + 1, len(text) + 1))
        skipping = least(text, start + 1) + 80 * (text[start] != " ")
        return min([skipping, *(form.cost + least(text, stop) for form, stop in ways if form)])

    for text in random_texts(seed):
        rows, starts, stops, _ = table.find(normalize([text]))
        forms = [spelling(text, start, stop) for start, stop in zip(starts, stops, strict=True)]
        skipped = len(text.replace(" ", "")) - (stops - starts).sum()
        assert sum(form.cost for form in forms) + 80 * skipped == least(text, 0)
        assert rows.tolist() == [form.row for form in forms]


@pytest.mark.parametrize("seed", range(3))
def test_cut_down_and_joined_tables_equal_those_built_so(seed):
    (latin, first), (hangul, second) = random_table(seed, "abc"), random_table(seed + 9)
    moved = [each._replace(row=each.row + len(first)) for each in hangul]
    kept = np.random.default_rng(seed).random(len(first) + len(second)) < 0.5
    left = [s._replace(row=int(kept[: s.row].sum())) for s in latin + moved if kept[s.row]]
    made = first.followed_by(second).keeping(kept)
    built = WordTable.build(left, np.ones((kept.sum(), 16)))
    for own, expected in zip(made.trie, built.trie, strict=True):
        np.testing.assert_array_equal(own, expected, strict=True)
    np.testing.assert_array_equal(made.codes, np.vstack([first.codes, second.codes])[kept])


def test_four_bits_keep_a_vector():
    vectors = np.random.default_rng(0).normal(size=(50, 256)) * np.logspace(-3, 3, 50)[:, None]
    back = WordTable.build([], vectors).vectors(np.arange(50))
    errors = np.linalg.norm(back - vectors, axis=1) / np.linalg.norm(vectors, axis=1)
    # The best even quantiser of a normal variable with sixteen levels has an error of 0.107.
    assert errors.mean() < 0.112 and errors.max() < 0.2


@pytest.mark.parametrize("slip", ["pacakge", "pckage", "packagge", "packsge", "packag", "packagee"])
def test_one_slip_is_forgiven(slip):
    table = WordTable.build([Spelling("package", False, 0, 30)], np.ones((1, 2)))
    assert pieces(table, f"my {slip}.") == [slip]
    assert pieces(table, f"{slip}zz") != [f"{slip}zz"]


def test_english_is_cut_at_words_phrases_and_missing_spaces():
    text = "a myaccountislocked, isn't good not goodness x"
    expected = ["a", "my", "account", "is", "locked", "is", "n't good", "not", "goodness", "x"]
    assert pieces(bundled_table("en"), text) == expected


def test_pooling_follows_its_formula(korean):
    vectors, pooled = WordVectors.fit(korean.texts[:60] + TEXTS)
    for text, own in zip(korean.texts[:60] + TEXTS, pooled, strict=True):
        counts = Counter(vectors.table.find(normalize([text])).rows.tolist())
        expected = np.zeros(vectors.dimensions)
        for row, count in counts.items():
            expected += (
                count**0.5 * vectors.weights[row] * vectors.table.vectors(np.array([row]))[0]
            )
        if expected.any():
            expected = expected / np.linalg.norm(expected) - vectors.centre
            expected /= np.linalg.norm(expected)
        np.testing.assert_allclose(own, expected, atol=1e-5)
        np.testing.assert_allclose(vectors.pool([text])[0], expected, atol=1e-5)
        direction = np.arange(vectors.dimensions) % 3 - 1.0
        shares = vectors.contributions(normalize([text]), direction)[1]
        assert shares.sum() == pytest.approx(expected @ direction, abs=1e-4)


def test_plain_and_compiled_and_threaded_pooling_give_the_same_bits(english):
    vectors, texts = bundled_vectors(), TEXTS + english.texts[:20]
    matrix = np.random.default_rng(0).normal(size=(vectors.dimensions, 19)).astype(np.float32)
    for factor in (None, matrix):
        with running("plain"):
            plain = vectors.pool(texts, factor)
        with running("compiled"), limit_threads(2):
            many = vectors.pool(texts * 60, factor)
        np.testing.assert_array_equal(np.tile(plain, (60, 1)), many)
    np.testing.assert_allclose(plain, vectors.pool(texts) @ matrix, atol=1e-5)
    assert vectors.pool([]).shape == (0, vectors.dimensions)


def test_a_word_takes_on_the_meaning_that_the_users_texts_give_it():
    def nearness(company):
        texts = [f"{word} {other}" for word in ("mango", "tiger") for other in company[word] * 9]
        vectors = WordVectors.fit(texts)[0]
        return np.dot(*vectors.pool(["mango", "phone"]))

    gadgets, money = ["screen", "battery", "charger"], ["loan", "tax", "salary"]
    brand = nearness({"mango": gadgets, "tiger": money})
    assert brand > nearness({"mango": money, "tiger": gadgets}) + 0.1


def test_a_minor_language_brings_only_a_part_of_its_table(korean):
    vectors = WordVectors.fit([*korean.texts, "thermostat"])[0]
    assert len(bundled_table("ko")) < len(vectors.table) < len(bundled_table("ko")) + 3_100
    assert pieces(vectors.table, "thermostat money") == ["thermostat", "money"]


def test_the_bundled_tables_fit_their_budget():
    sizes = [path.stat().st_size for path in FOLDER.glob("*.vectors")]
    assert len(sizes) == 2 and sum(sizes) < 30e6


@pytest.mark.parametrize(
    ("text", "alike", "unlike"),
    [
        ("환불", "돈 돌려주세요", "비밀번호를 잊었어요"),
        ("배송이 늦었습니다", "택배가늦네요", "비밀번호를 바꿨습니다"),
        ("재밌어요", "재밋게 봣어요", "지루했어요"),
        ("refund", "money back", "forgot my password"),
        ("my account is locked", "myaccountislocked", "the parcel is late"),
        ("환불", "refund", "weather"),
        ("terrible", "최악", "최고"),
    ],
)
def test_the_bundled_tables_know_what_belongs_together(text, alike, unlike):
    assert cosine(text, alike) > cosine(text, unlike) + 0.15


def test_a_negated_word_leans_the_other_way():
    for good, bad, negated in [("good", "bad", "not good"), ("좋아요", "나빠요", "안 좋아요")]:
        assert cosine(negated, bad) - cosine(negated, good) > cosine(good, bad) - 1 + 0.5
