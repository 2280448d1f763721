import pickle
import random
import unicodedata

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from gallae import GallaeError, NaiveBayes, TermWeighting, Vectorizer, read_documents

WORDS = [
    "the",
    "Card",
    "card",
    "a",
    "환불",
    "배송",
    "안",
    "late",
    "refund",
    "12",
    "my",
    "요청",
    "again",
]
_random = random.Random(0)
TEXTS = [" ".join(_random.choices(WORDS, range(1, 14), k=_random.randint(0, 9))) for _ in range(80)]
NEW = ["my card is late again", "", "환불 요청 unseen 환불"]


def terms_of(text, **settings):
    vectorizer = Vectorizer(**{"ngram_range": (1, 1), "weighting": None} | settings)
    counts = vectorizer.fit_transform([text]).toarray()[0]
    return dict(zip(vectorizer.get_feature_names_out(), counts, strict=True))


@pytest.mark.filterwarnings("ignore:The parameter")
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"ngram_range": (2, 3), "min_df": 2},
        {"min_df": 0.05, "max_df": 0.4},
        {"max_df": 3, "lowercase": False},
        {"binary": True},
        {"stop_words": ["the", "안"]},
        {"tokenizer": str.split},
        {"analyzer": str.split},
        {"analyzer": "char", "ngram_range": (1, 4)},
        {"analyzer": "char_wb", "ngram_range": (2, 3), "min_df": 3},
    ],
    ids=lambda settings: ",".join(settings),
)
def test_agrees_with_scikit_learn(settings):
    settings = {"ngram_range": (1, 2)} | settings
    ours = Vectorizer(**settings, weighting="sklearn")
    theirs = TfidfVectorizer(**settings, token_pattern=r"\w+")
    np.testing.assert_allclose(*(x.fit_transform(TEXTS).toarray() for x in (ours, theirs)))
    np.testing.assert_allclose(*(x.transform(NEW).toarray() for x in (ours, theirs)))
    np.testing.assert_allclose(ours.idf_, theirs.idf_)
    assert ours.vocabulary_ == theirs.vocabulary_
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())


@pytest.mark.parametrize("weighting", ["lnc.ltc", "apu", "Ltb", "btn", "bm25", "nnn.ltc"])
@pytest.mark.parametrize("binary", [False, True])
def test_weights_are_those_of_term_weighting(weighting, binary):
    constants = {"log_base": 2, "slope": 0.4, "length_power": 0.3, "k1": 2, "b": 0.5}
    ours = Vectorizer(weighting=weighting, min_df=2, binary=binary, **constants)
    counter = CountVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), min_df=2, binary=binary)
    counts, weigher = counter.fit_transform(TEXTS), TermWeighting(weighting, **constants)
    expected = weigher.fit_transform(counts, lengths=list(map(len, TEXTS)))
    np.testing.assert_allclose(ours.fit_transform(TEXTS).toarray(), expected.toarray())
    expected = weigher.transform_queries(counter.transform(NEW), list(map(len, NEW)))
    np.testing.assert_allclose(ours.transform_queries(NEW).toarray(), expected.toarray())


def test_word_order_shows_in_bigrams_only():
    texts = ["Mary loves John", "John loves Mary"]
    for size, same in ((1, True), (2, False)):
        rows = Vectorizer("word", (size, size), None).fit_transform(texts).toarray()
        assert np.array_equal(*rows) is same


def test_textbook_tf_idf():
    texts = ["one two four " * 10, "two four", "four", "four"]
    vectorizer = Vectorizer("word", (1, 1), "ntn")
    matrix = vectorizer.fit_transform(texts)
    weights = [matrix[0, vectorizer.vocabulary_[term]] for term in ("one", "two", "four")]
    assert weights == [pytest.approx(6.021, abs=1e-3), pytest.approx(3.010, abs=1e-3), 0]
    assert matrix.nnz == 3


def test_max_features_keeps_the_commonest_within_max_df():
    texts = ["all z z z b c", "all b c", "all a"]
    vectorizer = Vectorizer("word", (1, 1), max_df=2, max_features=2).fit(texts)
    assert vectorizer.vocabulary_ == {"b": 0, "z": 1}


def test_a_share_is_not_thrown_by_rounding():
    assert "a" in Vectorizer(min_df=0.07).fit(["a"] * 7 + ["b"] * 93).vocabulary_


def test_what_counts_as_a_word():
    assert terms_of("맛 안 좋음") != terms_of("맛 좋음")
    assert terms_of("끝내줘요🍜👍\0!") == {"끝내줘요": 1, "🍜": 1, "👍": 1}
    assert terms_of(unicodedata.normalize("NFD", "환\u200b불 요청\n")) == terms_of("환불 요청")
    assert terms_of("the card is not here", stop_words="english") == {"card": 1, "not": 1}
    assert terms_of("각", analyzer="jamo") == {"ㄱ": 2, "ㅏ": 1}
    assert terms_of("Innovation innovate", analyzer="stem") == {"innov": 2}


def test_korean_views():
    assert terms_of("사과를 먹었다", analyzer="lemma", pos=["NOUN", "VERB"]).keys() == {
        "사과",
        "먹다",
    }
    assert "를/JKO" in terms_of("사과를 먹었다", analyzer="morpheme")


def test_odd_rows_keep_their_places():
    matrix = Vectorizer("char", (1, 3), None).fit_transform(["가나다라" * 50000, None, "\ud800"])
    assert matrix.sum(axis=1).tolist() == [[599_997], [0], [1]]
    assert Vectorizer().fit(TEXTS).transform([]).shape[0] == 0


def test_clone_pickle_and_later_settings():
    fitted = Vectorizer("char", (1, 3), min_df=2, dtype="float32").fit(iter(TEXTS))
    expected = fitted.transform(NEW)
    assert expected.dtype == np.float32
    copies = clone(fitted).fit(TEXTS), pickle.loads(pickle.dumps(fitted))
    for copy in (*copies, fitted.set_params(analyzer="word", binary=True)):
        assert (copy.transform(NEW) != expected).nnz == 0


def test_grid_search_over_a_pipeline(examples):
    docs = read_documents(examples / "support_ko.csv")
    grid = {"vectorizer__analyzer": ["word", "char"]}
    search = GridSearchCV(make_pipeline(Vectorizer(), NaiveBayes(alpha=0.1)), grid, cv=3)
    assert search.fit(docs.texts, docs.labels).best_params_ == {"vectorizer__analyzer": "char"}


@pytest.mark.parametrize(
    ("settings", "texts", "message"),
    [
        ({"min_df": 2}, ["apple", "pear"], "min_df=2 .* 2 before it and 0 after"),
        ({"min_df": 10**30}, ["apple"], "min_df=10"),
        ({"max_df": 1}, ["a", "a"], "max_df=1 .* 1 before it and 0 after"),
        ({"stop_words": "english"}, ["the", ""], "no terms"),
        ({}, [], "no texts"),
        ({}, "one string", "list of texts"),
        ({"min_df": 1.5}, NEW, "min_df is 1.5"),
        ({"max_features": 0}, NEW, "max_features is 0"),
        ({"weighting": "tfidf"}, NEW, "SMART"),
        ({"analyzer": "words"}, NEW, "analyzer is 'words'"),
        ({"analyzer": str.lower}, NEW, "list of strings"),
        ({"analyzer": str.split, "pos": "NOUN"}, NEW, "Leave out"),
        ({"binary": "no"}, NEW, "binary is 'no'"),
        ({"dtype": "int8"}, NEW, "dtype is"),
    ],
)
def test_mistakes(settings, texts, message):
    with pytest.raises(GallaeError, match=message):
        Vectorizer(**settings).fit(texts)


def test_use_before_fitting():
    with pytest.raises(NotFittedError):
        Vectorizer().transform(NEW)
    assert not hasattr(Vectorizer(), "vocabulary_")
