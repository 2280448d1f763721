"""Several themes a row, each with its tone."""

import itertools
import zipfile

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import gallae
from gallae.classify.decision import SetDecision
from gallae.classify.shared_blend import fit_shared_blend
from gallae.evaluation.themes import Themes
from gallae.evaluation.thresholds import balanced_thresholds
from gallae.model.themes import toned_scores
from gallae.text.clauses import Clauses, says_nothing

THEMES = ["배송", "포장", "가격", "직원", "음식"]
TONES = {"긍정": ["좋", "훌륭했", "괜찮았"], "부정": ["나빴", "엉망이었", "형편없었"]}


def answer(pairs, random):
    said = [f"{theme} 정말 {random.choice(TONES[tone])}" for theme, tone in pairs]
    return "지만 ".join(said) + "습니다", [f"{theme}:{tone}" for theme, tone in pairs]


@pytest.fixture(scope="module")
def model():
    random, rows = np.random.default_rng(0), []
    for _ in range(120):
        themes = random.permutation(THEMES)[: random.integers(1, 4)]
        rows.append(answer([(x, random.choice(list(TONES))) for x in themes], random))
    return gallae.train(*zip(*rows, strict=True))


def test_each_theme_takes_the_tone_of_its_own_clause(model):
    for first, second in itertools.permutations(THEMES, 2):
        text = f"{first} 쪽은 늘 훌륭했는데 {second} 쪽은 늘 엉망이었어요"
        assert set(model.predict([text])[0]) == {f"{first}:긍정", f"{second}:부정"}


def test_an_answer_that_says_nothing_gets_no_theme_though_every_training_row_had_one(model):
    assert model.predict(["특별히 없어요", "없음.", "N/A", "."]) == [[]] * 4


def test_empty_answers_keep_the_code_that_people_gave_them():
    texts = ["배송이 늦어요", "포장이 찢어졌어요", "배송도 포장도 별로", "없음", "없어요"] * 6
    labels = [["배송"], ["포장"], ["배송", "포장"], ["무응답"], ["무응답"]] * 6
    texts = [f"{text}{'!' * (n // 5)}" for n, text in enumerate(texts)]
    assert gallae.train(texts, labels).predict(["없음"]) == [["무응답"]]


def test_a_saved_model_answers_and_explains_alike(model, tmp_path):
    model.save(tmp_path / "m.gallae")
    opened, text = gallae.load(tmp_path / "m.gallae"), "가격 정말 좋지만 포장 정말 나빴습니다"
    assert opened.classify([text, "좋고 나쁜 배송"]) == model.classify([text, "좋고 나쁜 배송"])
    with zipfile.ZipFile(tmp_path / "m.gallae") as archive:
        assert sum(each.file_size > 3_000_000 for each in archive.infolist()) == 1
    found = opened.explain(text, "포장:부정")
    chance = opened.predict_proba([text])[0, opened.labels.index("포장:부정")]
    assert found.score == pytest.approx(np.log(chance / (1 - chance)), abs=0.01)
    strongest = sorted(found.parts, key=lambda part: -part.share)[:2]
    assert {part.text for part in strongest} == {"포장", "나빴습니다"}


def test_a_toned_score_is_the_chance_of_the_theme_times_that_of_its_tone():
    clauses = Clauses.of(["the soup was cold, but the staff were kind"])
    mentions, tones = np.array([[20.0], [-20.0]]), np.log([[0.8, 0.2], [0.1, 0.9]])
    found = toned_scores(clauses, np.zeros((1, 1)), mentions, tones, np.array([[0, 0], [0, 1]]))
    assert 1 / (1 + np.exp(-found[0])) == pytest.approx(np.array([[0.4, 0.1], [0.8, 0.2]]), 1e-4)


@pytest.mark.parametrize(
    "clauses",
    [
        ["배송은 빨랐는데", "포장이 엉망이에요"],
        ["배송, 포장 모두 좋고", "가격도 쌉니다.", "또 사고 싶어요!"],
        ["재고 표시가 틀렸어요 ^^"],
        ["The food and wine were fine,", "but the waiter was rude."],
        ["Well, it costs 3.5 dollars", "and I like it"],
        [""],
    ],
)
def test_clauses(clauses):
    found = Clauses.of(["하나", text := " ".join(clauses)])
    assert found.texts[1:] == clauses
    assert found.starts[1:].tolist() == [text.index(clause) for clause in clauses]


@pytest.mark.parametrize(
    "text", ["재고가 없어요", "맛없음", "no", "nothing works", "잘", "👍", "5"]
)
def test_a_short_answer_may_say_something(text):
    assert not says_nothing(text)


def test_exclusions_are_a_themes_tones_and_what_the_rows_plainly_keep_apart():
    names = ["clean", "a:positive", "a:negative", "b", "rare"]
    rows = [[0]] * 30 + [[1, 3]] * 20 + [[2]] * 20 + [[3]] * 10 + [[4]] * 2
    members = np.array([[n in row for n in range(5)] for row in rows])
    pairs = np.argwhere(np.triu(Themes.of(names).exclusions(members))).tolist()
    assert pairs == [[0, 1], [0, 2], [0, 3], [0, 4], [1, 2]]


def test_themes_that_meet_by_chance_are_not_kept_apart():
    members = np.random.default_rng(0).random((300, 40)) < np.linspace(0.005, 0.15, 40)
    assert not Themes.of(range(40)).exclusions(members).any()


def test_the_decision_keeps_the_likelier_of_two_labels_that_exclude_each_other():
    random = np.random.default_rng(0)
    apart = np.triu(random.random((8, 8)) < 0.3, 1)
    apart |= apart.T
    logits = random.normal(size=(200, 8))
    chosen = SetDecision(np.zeros(8), thresholds=np.full(8, 0.5), exclusions=apart).pick(logits)
    for own, row in zip(chosen, logits, strict=True):
        kept = []
        for n in np.argsort(-row):
            kept += [n] * bool(row[n] >= 0 and not apart[n, kept].any())
        assert np.flatnonzero(own).tolist() == sorted(kept)


def test_a_label_that_is_hard_to_tell_is_given_about_as_often_as_it_occurs():
    random = np.random.default_rng(0)
    chances = 1 / (1 + np.exp(-random.normal(-2, [0.1, 1, 6], (2000, 3))))
    truth = random.random(chances.shape) < chances
    given = (chances >= balanced_thresholds(truth, chances)).sum(axis=0) / truth.sum(axis=0)
    assert given.min() > 0.79 and given.max() < 1.41
    assert given[2] == pytest.approx(1, abs=0.1)


def test_with_many_rows_each_labels_blend_is_its_own_logistic_regression():
    random = np.random.default_rng(0)
    scores = random.normal(1, 2, (30_000, 2, 2)).astype(np.float32)
    logits = np.einsum("rlc,lc->rc", scores, [[0.8, 0.2], [0.1, 0.5]]) - 2
    truth = random.random(logits.shape) < 1 / (1 + np.exp(-logits))
    weights, bias = fit_shared_blend(scores, truth, np.arange(len(truth)), np.ones(2))
    for n in range(2):
        peer = LogisticRegression(C=1e6).fit(scores[..., n], truth[:, n])
        assert weights[:, n] == pytest.approx(peer.coef_[0], abs=0.03)
        assert bias[n] == pytest.approx(peer.intercept_[0], abs=0.05)


def test_a_rule_names_its_theme_with_a_tone():
    random = np.random.default_rng(0)
    rows = [answer([("배송", tone), ("가격", "긍정")], random) for tone in list(TONES) * 5]
    with pytest.raises(ValueError, match="배송:긍정, 배송:부정"):
        gallae.train(*zip(*rows, strict=True), rules={"택배": "배송"})
