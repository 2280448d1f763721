import pytest

from gallae.tagging.lemmatizer import Lemmatizer, learn, lemma


@pytest.mark.parametrize(
    "case",
    [
        *["loves VBZ love", "saw VBD see", "saw NN saw", "leaves NNS leaf", "leaves VBZ leave"],
        *["hoped VBD hope", "hopped VBD hop", "unsubscribed VBN unsubscribe", "n't RB not"],
        *["overpaid VBN overpay", "geese NNS goose", "Batteries NNS battery", "was VBD be"],
        *["Paris NNP Paris", "Koreans NNPS Korean", "cheaper JJR cheap", "shut VBD shut"],
    ],
)
def test_the_lemma_depends_on_the_tag(case):
    word, tag, expected = case.split()
    assert lemma(word, "X", tag) == expected


def test_learnt_rules_carry_over_to_new_words_and_exceptions_do_not():
    words = [(stem + "ies", "NNS", stem + "y") for stem in ("cit", "part", "bod", "stor")]
    words += [(stem + "s", "NNS", stem) for stem in ("cat", "dog", "hat", "pen")]
    lemmatizer = Lemmatizer(learn([*words, ("movies", "NNS", "movie")]))
    found = [lemmatizer.lemma(word, "NOUN", "NNS") for word in ("ponies", "rats", "movies")]
    assert found == ["pony", "rat", "movie"]
