"""A named method's own numbers and steps, against the textbook and scikit-learn."""

import json
import pickle

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB

import gallae

# Example 13.1 of Manning, Raghavan and Schütze, Introduction to Information Retrieval.
CHINA = {
    "Chinese Beijing Chinese": "yes",
    "Chinese Chinese Shanghai": "yes",
    "Chinese Macao": "yes",
    "Tokyo Japan Chinese": "no",
}
QUERY = "Chinese Chinese Chinese Tokyo Japan"
pytestmark = pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")


@pytest.fixture
def china(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (f"{text},{label}\n" for text, label in CHINA.items())
    (tmp_path / "china.csv").write_text("".join(["text,label\n", *rows]))


def test_naive_bayes_shows_the_books_numbers(china, cli):
    cli("train", "china.csv", "--method", "nb", "--set", "ngram_range=1")
    say = ("predict", "china.gallae", "--say", QUERY)
    assert "itself gives 0.690" in cli(*say).err
    assert cli(*say, "--uncalibrated").out == "yes (confidence 0.690)\n"
    assert ",yes,0.6897" in cli(*say, "--uncalibrated", "-o", "-").out
    shown = cli(*say, "--explain").out
    assert all(x in shown for x in ("0.750", "6/14", "1/14", "2/9", "0.690", "after calibration"))
    steps = json.loads(cli(*say, "--explain", "--json").out)["steps"]
    assert (steps["labels"], steps["priors"]) == (["no", "yes"], [1 / 4, 3 / 4])
    chinese, *_ = steps["terms"]
    assert (chinese["tf"], chinese["likelihoods"]) == (3, pytest.approx([2 / 9, 3 / 7]))
    joint = [1 / 4 * (2 / 9) ** 5, 3 / 4 * (3 / 7) ** 3 * (1 / 14) ** 2]
    assert np.exp(steps["log_scores"]) == pytest.approx(joint, rel=1e-5)


@pytest.mark.parametrize(
    ("variant", "peer"),
    [("multinomial", MultinomialNB), ("bernoulli", BernoulliNB), ("complement", ComplementNB)],
)
def test_uncalibrated_naive_bayes_is_scikit_learns(english, variant, peer):
    texts, labels, new = english.texts[:200], english.labels[:200], english.texts[200:230]
    settings = {"variant": variant, "alpha": 0.5, "ngram_range": (1, 1), "weighting": "nnn"}
    model = gallae.train(texts, labels, method="nb", tokenizer=str.split, **settings)
    words = CountVectorizer(tokenizer=str.split, token_pattern=None).fit(texts)
    fitted = peer(alpha=0.5).fit(words.transform(texts), labels)
    expected = fitted.predict_proba(words.transform(new))
    own = pickle.loads(pickle.dumps(model.uncalibrated()))
    np.testing.assert_allclose(own.predict_proba(new), expected, atol=1e-4)
    steps = model.steps(new[0])
    np.testing.assert_allclose(steps["probabilities"], expected[0], atol=1e-4)
    for term in steps["terms"]:
        logs = fitted.feature_log_prob_[:, words.vocabulary_[term["term"]]]
        np.testing.assert_allclose(term["likelihoods"], np.exp(-np.abs(logs)), rtol=1e-5)


def test_a_space_is_visible_among_the_terms(china, cli):
    cli("train", "china.csv", "--method", "nb", "--set", "analyzer=char", "--set", "ngram_range=1")
    assert '\n" " ' in cli("predict", "china.gallae", "--say", QUERY, "--explain").out


def test_two_votes_in_three_are_two_thirds(china, cli):
    cli("train", "china.csv", "--method", "knn", "--set", "k=3", "--set", "vote=majority")
    say = ("predict", "china.gallae", "--say", "Beijing Macao Tokyo")
    assert cli(*say, "--uncalibrated").out == "yes (confidence 0.667)\n"
    shown = cli(*say, "--explain").out
    assert all(x in shown for x in ("distance", "idf", "0.602", "share of the vote  0.667"))
    gallae.load("china.gallae").uncalibrated().save("own.gallae")
    assert gallae.load("own.gallae").predict_proba([say[-1]])[0] == pytest.approx([1 / 3, 2 / 3])


def test_the_cut_off_chooses_by_the_ratio_and_leaves_the_votes():
    model = gallae.train(
        [*CHINA], CHINA.values(), method="knn", k=3, vote="majority", cutoff="prior"
    )
    (answer,) = model.uncalibrated().classify(["Beijing Macao Tokyo"])
    assert answer[:2] == ("no", pytest.approx(1 / 3))


def test_a_blend_has_no_steps_of_its_own(korean_model):
    assert korean_model.steps("환불") is None
    with pytest.raises(gallae.GallaeError, match="nb and knn"):
        korean_model.uncalibrated()


def test_vectorize_prints_a_small_matrix_and_its_working(china, cli):
    words = ("vectorize", "china.csv", "--ngram-range", "1", "--weighting")
    header, _, first, *rest = cli(*words, "none").out.splitlines()
    assert header.split()[:2] == ["beijing", "chinese"] and len(rest) == 3
    assert first.split() == ["row", "2", "1", "2", "0", "0", "0", "0"]
    beijing, chinese = json.loads(cli(*words, "ntn", "--explain", "--json").out)["steps"][0]
    assert list(beijing.values()) == ["beijing", 1, 1, *[pytest.approx(np.log10(4))] * 2]
    assert list(chinese.values()) == ["chinese", 2, 4, 0, 0]


@pytest.mark.parametrize(
    "options", [{}, {"effort": "fast"}, {"method": "knn"}, {"method": "svm", "analyzer": "jamo"}]
)
def test_telling_words_are_whole_words_that_the_model_gives_to_their_class(korean, options):
    model = pickle.loads(pickle.dumps(gallae.train(korean.texts, korean.labels, **options)))
    found = {label: [x.text for x in terms] for label, terms in model.strongest_terms().items()}
    for label, words in {"배송": {"배송", "택배"}, "계정": {"로그인", "계정"}}.items():
        assert words <= set(found[label][:5])
        assert model.predict(found[label][:3]) == [label] * 3
        assert not {"있어요", "환불", "할인", ".", "것"} & set(found[label])
    assert not {"배송이", "배송은"} & set(found["배송"])
