"""Long Korean texts get a learner that counts how often their terms occur."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

import gallae
from gallae.training.dataset import Dataset
from gallae.training.learners.frequencies import FrequencyLearner
from gallae.training.options import Options
from gallae.training.recipe import Profile, choose_recipe
from gallae.training.splitting import choose_split

SUBJECTS = ["국회", "증시", "야구"]
FILLER = ["오늘", "어제", "서울", "부산", "관계자는", "밝혔다", "전했다", "이번", "예정이다"]


def articles(size, seed):
    """Every article names every subject, and repeats its own."""
    random = np.random.default_rng(seed)
    labels = [SUBJECTS[row % 3] for row in range(size)]
    texts = []
    for label in labels:
        words = [*SUBJECTS, *[label] * 5, *random.choice(FILLER, 70)]
        texts.append(" ".join([*random.choice(FILLER, 40), *random.permutation(words)]))
    return texts, labels


def test_the_held_out_scores_are_those_of_an_svm_on_sublinear_tfidf():
    texts, labels = articles(45, 0)
    dataset = Dataset.of(texts, labels, options := Options())
    recipe, split = choose_recipe(dataset.profile, options), choose_split(dataset, options, 3)
    recipe = replace(recipe, tuning=replace(recipe.tuning, C=2.0, tolerance=1e-5))
    scores = FrequencyLearner(recipe.counted, recipe).fit(dataset, split, []).scores[:, 0]
    for train, held, _ in split.each_fold():
        weigher = TfidfVectorizer(analyzer="char", ngram_range=(1, 2), sublinear_tf=True)
        matrix = weigher.fit_transform([texts[row] for row in train])
        svm = LinearSVC(C=1.0, tol=1e-8, max_iter=10**5).fit(matrix, dataset.truth[train])
        expected = svm.decision_function(weigher.transform([texts[row] for row in held]))
        assert scores[held] == pytest.approx(expected, abs=2e-3)


def test_a_saved_model_tells_articles_apart_by_the_subject_that_they_repeat(tmp_path):
    gallae.train(*articles(90, 0), word_vectors=False).save(tmp_path / "model")
    model, (texts, labels) = gallae.load(tmp_path / "model"), articles(60, 1)
    assert np.mean(np.array(model.predict(texts)) == labels) > 0.95


@pytest.mark.parametrize(
    ("length", "hangul", "options"),
    [
        (100, 1.0, Options()),
        (1000, 0.0, Options()),
        (1000, 1.0, Options(effort="fast")),
        (1000, 1.0, Options(settings={"analyzer": "word"})),
        (1000, 1.0, Options(settings={"max_features": 1000})),
    ],
)
def test_other_texts_and_chosen_terms_go_without_it(length, hangul, options):
    assert choose_recipe(Profile(500, 3, length, hangul, hangul), options).counted is None
