import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve

from gallae import GallaeError
from gallae.evaluation.thresholds import confidence_threshold, label_thresholds, positive_threshold


@pytest.mark.parametrize("seed", range(10))
def test_thresholds_are_the_best_on_the_curve(seed):
    random = np.random.default_rng(seed)
    positive = random.random(200) < 0.3
    scores = (0.7 * random.random(200) + 0.3 * positive).round(2)
    precision, recall, _ = (part[:-1] for part in precision_recall_curve(positive, scores))

    def choose(**demand):
        point = positive_threshold(positive, scores, **demand)
        passed = scores >= point.threshold
        assert point[1:] == pytest.approx((positive[passed].mean(), passed[positive].mean()))
        return point

    assert choose(min_precision=0.8).recall == recall[precision >= 0.8].max()
    assert choose(min_recall=0.9).precision == precision[recall >= 0.9].max()
    _, p, r = choose(beta=2)
    assert p * r / (4 * p + r) == pytest.approx(max(precision * recall / (4 * precision + recall)))

    review = confidence_threshold(positive, scores, 0.8)
    assert positive[scores >= review.threshold].mean() == review.accuracy >= 0.8
    assert review.coverage == max(
        (scores >= cut).mean() for cut in scores if positive[scores >= cut].mean() >= 0.8
    )


def test_unreachable_demands_say_what_is_reachable():
    positive, scores = np.array([0, 1, 1, 0], bool), np.array([0.9, 0.8, 0.7, 0.1])
    with pytest.raises(GallaeError, match=r"The most is 0\.666, at a recall of 1\.000"):
        positive_threshold(positive, scores, min_precision=0.9)
    with pytest.raises(GallaeError, match=r"The most is 0\.666, on 75\.0% of the rows"):
        confidence_threshold(positive, scores, 0.98)
    with pytest.raises(GallaeError, match="min_recall is 95"):
        positive_threshold(positive, scores, min_recall=95)
    with pytest.raises(GallaeError, match="No validated row"):
        positive_threshold(np.zeros(4, bool), scores)


def test_each_label_gets_its_own_threshold():
    truth = np.array([[1, 0, 0], [1, 1, 0], [0, 0, 0]], bool)
    scores = np.array([[0.3, 0.7, 0.1], [0.4, 0.9, 0.1], [0.1, 0.2, 0.1]])
    assert label_thresholds(truth, scores) == pytest.approx([0.2, 0.8, 0.5])
