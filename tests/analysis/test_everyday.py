"""Everyday sentences, as a student would try them."""

import os
import unicodedata
from pathlib import Path

import pytest

import gallae
from gallae.analysis.formats import conllu
from gallae.analysis.parsing import parse_text
from gallae.files.corpora.tagged import read_corpus
from gallae.runtime.messages import localized
from gallae.syntax.tree import Tree
from gallae.tagging.tagger import bundled_tagger
from gallae.tagging.train import score_tagger
from gallae.text.user_words import check_user_words


def entities(text, *labels):
    return [entity.text for entity in gallae.analyze(text).entities if entity.label in labels]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Sales rose 12.5% and costs fell by 3 percent.", ["12.5%", "3 percent"]),
        (
            "Twenty-five per cent agree, down 2 percentage points.",
            ["Twenty-five per cent", "2 percentage points"],
        ),
        ("Expect 10-15% (or -0.5 %) now.", ["10-15%", "-0.5 %"]),
        (
            "매출이 30% 늘고 금리는 0.25%포인트 내렸다. 50퍼센트 할인",
            ["30%", "0.25%포인트", "50퍼센트"],
        ),
        ("Open a%20b or https://a.com/5%20b now.", []),
        ("3프로그램을 샀다", []),
    ],
)
def test_percentages(text, expected):
    assert entities(text, "PERCENT") == expected


@pytest.mark.parametrize(
    ("text", "word", "lemma", "pos"),
    [
        ("어제 열심히 공부했다", "공부했다", "공부하다", "VERB"),
        ("깨끗한 방", "깨끗한", "깨끗하다", "ADJ"),
        ("직원이 불친절하고 느리다", "불친절하고", "불친절하다", "ADJ"),
        ("계정이 활성화되었다", "활성화되었다", "활성화되다", "VERB"),
        ("그를 좋아했다", "좋아했다", "좋아하다", "VERB"),
        ("앱을 update했어요", "update했어요", "update하다", "VERB"),
    ],
)
def test_a_derived_predicate_has_its_dictionary_form(text, word, lemma, pos):
    assert (lemma, pos) in [(token.lemma, token.pos) for token in gallae.analyze(text).tokens]
    words = gallae.analyze(text, tokenizer="whitespace").tokens
    assert (word, lemma, pos) in [(token.text, token.lemma, token.pos) for token in words]


@pytest.mark.parametrize(
    ("pos", "terms"),
    [
        (["VERB", "ADJ"], ["불친절하다", "행복하다"]),
        (["NOUN"], ["직원", "친절", "행복"]),
        (None, ["고", "다", "불친절하다", "었", "이", "직원", "행복하다"]),
    ],
)
def test_lemma_terms_are_whole_words(pos, terms):
    vectorizer = gallae.Vectorizer(analyzer="lemma", pos=pos, ngram_range=(1, 1)).fit(
        ["직원이 불친절하고 행복했다"]
    )
    assert sorted(vectorizer.get_feature_names_out()) == terms


def test_a_saved_model_explains_by_whole_lemmas(tmp_path):
    texts = ["직원이 불친절했다", "직원이 공부했다"] * 6
    gallae.train(texts, ["a", "b"] * 6, method="nb", analyzer="lemma").save(tmp_path / "m.gallae")
    assert list(gallae.load(tmp_path / "m.gallae").predict(["불친절하고", "공부했다"])) == [
        "a",
        "b",
    ]


@pytest.mark.parametrize(
    ("text", "word", "lemma"),
    [
        ("geese", "geese", "goose"),
        ("Geese are loud.", "Geese", "goose"),
        ("The geese flew south.", "geese", "goose"),
        ("I saw wolves, cacti and firemen.", "cacti", "cactus"),
        ("We crossed a frozen lake.", "frozen", "frozen"),
        ("He lay on the ground.", "ground", "ground"),
    ],
)
def test_an_irregular_form_overrules_a_wrong_tag(text, word, lemma):
    assert {token.text: token.lemma for token in gallae.analyze(text).tokens}[word] == lemma


def test_an_irregular_user_word_is_found_in_its_forms():
    document = gallae.analyze("빵이 꾸더워요. 꾸덥고 꾸더운 빵", user_words=[("꾸덥다", "VA")])
    assert [token.lemma for token in document.tokens].count("꾸덥다") == 3
    given = [
        ("뚜잇다", "VV"),
        ("푸랗다", "VA"),
        ("킹받다", "VA"),
        ("낚아잡다", "VV"),
        ("꾸덥", "VA-R"),
    ]
    assert [word.tag for word in check_user_words(given)] == ["VV-I", "VA-I", "VA", "VV", "VA-R"]


def test_conllu_is_composed_and_points_into_the_original():
    text = unicodedata.normalize("NFD", "Café owners smile.")
    written = conllu(gallae.analyze(text), "1")
    assert unicodedata.is_normalized("NFC", written)
    assert "1\tCafé\t" in written and "TokenRange=0:5" in written


def said(sentence):
    return [list(reading.differences) for reading in parse_text(sentence).readings]


def test_words_with_other_readings_are_shown():
    parsed = parse_text("Time flies like an arrow.")
    assert [reading.tree.tags()[:3] for reading in parsed.readings] == [
        ["NN", "VBZ", "IN"],
        ["VB", "NNS", "IN"],
        ["NN", "NNS", "VBP"],
    ]
    assert parsed.readings[2].differences == ("“flies” is a noun", "“like” is a verb")
    assert [(a.kind, a.text) for a in parsed.ambiguities] == [
        ("lexical", word) for word in ("Time", "flies", "like")
    ]


def test_readings_are_told_by_where_they_differ():
    assert said("I saw the man with the telescope.") == [
        ["“with the telescope” goes with “saw”"],
        ["“with the telescope” goes with “man”"],
    ]
    assert said("Old men and women sat down.") == [
        ["“Old” goes with “men and women”"],
        ["“Old” goes with “men”"],
    ]


@pytest.mark.parametrize(
    "sentence",
    [
        "I like tea and she likes coffee.",
        "The dog barked and the cat ran away.",
        "I went to the store and bought some milk, but my brother stayed at home.",
    ],
)
def test_a_plain_compound_sentence_has_one_reading(sentence):
    (reading,) = parse_text(sentence).readings
    clauses = [child.label for child in reading.tree.children[0].children]
    assert [label for label in clauses if label != ","] == ["S", "CC", "S"]


@pytest.mark.parametrize(
    "sentence",
    [
        "She ate the cake in the kitchen with a fork, and he read a book about birds on Monday.",
        "예쁜 친구의 동생을 만났다.",
    ],
)
def test_differences_name_only_phrases_of_the_trees_shown(sentence):
    parsed = parse_text(sentence)
    nodes = [n for each in parsed.readings for n in each.tree.walk() if isinstance(n, Tree)]
    phrases = {(node.label, " ".join(node.leaves())) for node in nodes}
    assert 1 < len(parsed.readings) <= 5 and parsed.ambiguities
    for ambiguity in parsed.ambiguities:
        for reading in ambiguity.readings:
            assert (reading[1:].split()[0], ambiguity.text) in phrases


def test_a_korean_particle_means_with_or_and():
    first, second = parse_text("나는 어제 친구와 영화를 보았다").readings
    assert "(NP_AJT (NP (NNG 친구)) (JKB 와))" in str(first.tree)
    assert "(NP (NP (NNG 친구)) (JC 와) (NP (NNG 영화)))" in str(second.tree)
    assert localized(second.differences[0], "ko") == "“친구”와 “영화”가 접속"


def test_there_is_always_a_tree(monkeypatch):
    assert parse_text("Great customer service!").best.children[0].label == "FRAG"
    words = ("The cat of the dog in the house and " * 8).split()
    monkeypatch.setattr("gallae.syntax.chart.MAX_STEPS", 150_000)
    parsed = parse_text(" ".join(words))
    assert (parsed.forest, parsed.best.label, parsed.best.leaves()) == (None, "PARTIAL", words)


def test_organisations_in_the_news_are_found():
    text = (
        "Apple and Microsoft reported higher profits. Shares of Amazon fell after the Federal "
        "Reserve raised rates. Tesla opened a factory in Berlin, Elon Musk said."
    )
    assert entities(text, "ORG") == ["Apple", "Microsoft", "Amazon", "Federal Reserve", "Tesla"]
    assert entities(text, "PERSON", "LOCATION") == ["Berlin", "Elon Musk"]
    assert entities("I ate an apple and paid the bill.", "ORG", "PERSON", "LOCATION") == []


@pytest.mark.corpus
@pytest.mark.parametrize(("file", "least"), [("test_pud.iob2", 0.72), ("test.iob2", 0.74)])
def test_english_names_reach_their_targets(file, least):
    corpus = read_corpus(Path(os.environ["GALLAE_DATA"], "uner_en", file))
    scores = score_tagger(bundled_tagger("en_entities"), corpus.sentences, corpus.tags)
    assert scores["span_f1"] >= least


@pytest.mark.parametrize(
    ("text", "lemma"),
    [
        ("힘들어했다", "힘들어하다"),
        ("예뻐하는 강아지", "예뻐하다"),
        ("행복해했다", "행복해하다"),
        ("update했어요", "update하다"),
        ("먹어야 했다", "먹다"),
    ],
)
def test_a_verb_that_is_written_as_one_word_has_one_lemma(text, lemma):
    assert gallae.analyze(text, tokenizer="whitespace").tokens[0].lemma == lemma
    verbs = gallae.Vectorizer(analyzer="lemma", pos=["VERB", "ADJ"], ngram_range=(1, 1))
    assert list(verbs.fit([text]).get_feature_names_out()) == [lemma]
