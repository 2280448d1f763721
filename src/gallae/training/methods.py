"""A method that the user chose by name, fitted without each fold and then on all rows."""

import numpy as np

from gallae.classify.linear import LinearModel
from gallae.model.linear import LinearScorer
from gallae.model.neighbors import NeighborScorer
from gallae.model.scorers import Scorer
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.threads import parallel_map
from gallae.training.dataset import Dataset
from gallae.training.folds import Split
from gallae.training.learners import NAMES, Learners, Progress
from gallae.training.method_features import Counter, FoldFeatures
from gallae.training.method_fits import fit_classifier
from gallae.training.method_folds import Fold, FoldScorer, folds_of
from gallae.training.method_plan import Plan, plan_method
from gallae.training.options import Options
from gallae.training.recipe import Profile


def plan_for(dataset: Dataset, options: Options, profile: Profile | None = None) -> Plan:
    profile = profile or Profile.of(dataset.batch.normalized(), len(dataset.labels))
    plan = plan_method(options.method, options.settings, profile, dataset.labels)
    if dataset.multilabel and plan.classifier.get("cutoff"):
        raise GallaeValueError(
            "cutoff chooses one label, and these rows have several, each of which gets its own "
            "threshold. Leave cutoff out."
        )
    return plan


def fit_method(
    dataset: Dataset,
    split: Split,
    options: Options,
    progress: Progress,
    counter: Counter | None = None,
) -> Learners:
    plan, labels, truth = plan_for(dataset, options), len(dataset.labels), dataset.truth
    counts, folds = counter or Counter(dataset.batch), folds_of(split)
    progress(f"Counting {' + '.join(map(str, plan.features.views))}")
    counts.expect([plan.features])
    whole = FoldFeatures(counts, plan.features, np.arange(len(truth)))
    whole.check_terms()
    held = split.held
    scores = np.empty((len(held), 1, labels), np.float32)
    # kNN's scores under the cut-off are relative to the priors. Probabilities must not be.
    shift = (
        np.log(dataset.counts / len(truth)) if plan.classifier.get("cutoff") else np.zeros(labels)
    )
    fitted, finished = [], []

    def fit(fold: Fold | None) -> None:
        if fold is None:
            fitted.append(fit_classifier(plan, whole.matrix, truth, labels, options.seed))
        else:
            same = len(fold.train) == len(truth)
            features = whole if same else FoldFeatures(counts, plan.features, fold.train)
            own = FoldScorer(features, fold, truth, labels).scores(plan, options.seed)
            scores[np.searchsorted(held, fold.held), 0] = own + shift
        finished.append(fold)
        share = len(finished) / (len(folds) + 1)
        progress(f"Fitting {NAMES[plan.method]} on {split.name}: {share:.0%}")

    if plan.method == "knn":
        # Its search uses every core by itself.
        for fold in [None, *folds]:
            fit(fold)
    else:
        parallel_map(fit, [None, *folds])
    features, (model,) = whole.for_model(), fitted

    def build(blend: np.ndarray) -> tuple[list[Scorer], np.ndarray]:
        scale = blend[0].astype(np.float64)
        if isinstance(model, LinearModel):
            weights = model.coef * scale.astype(np.float32)
            return [LinearScorer(features, weights)], model.intercept * scale
        texts = list(dataset.batch.texts)
        return [NeighborScorer(features, model, scale, texts, dataset.labels)], shift * scale

    return Learners([str(plan)], scores, build, 0.0 - shift)
