"""One training run: from a data set to a whole model and its held-out results."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gallae.classify.decision import Decision
from gallae.evaluation.bootstrap import ratio
from gallae.model.familiarity import Familiarity
from gallae.model.model import Classifier, Model, Outcome
from gallae.model.scoring import ScoredRows
from gallae.runtime.threads import parallel_map
from gallae.training.blending import BlendWeights, Calibrator, fit_decision, positive_number
from gallae.training.dataset import Dataset
from gallae.training.learners.base import HeldOutScores, Progress, silent
from gallae.training.learners.ngrams import count_views, fit_ngram_learners
from gallae.training.options import Options
from gallae.training.recipe import Profile, choose_recipe
from gallae.training.splitting import Split, choose_split

_PARTS = 5


@dataclass(eq=False)
class TrainingRun:
    """``validated`` holds the held-out rows, each answered by a model fitted without it."""

    model: Model
    validated: ScoredRows
    dataset: Dataset
    split: Split
    options: Options


def finish(
    dataset: Dataset, split: Split, fitted: list[HeldOutScores], options: Options
) -> TrainingRun:
    held, labels = split.held, dataset.labels
    truth = dataset.truth[held]
    scores = (
        np.concatenate([f.scores for f in fitted], axis=1) if len(fitted) > 1 else fitted[0].scores
    )
    offsets = fitted[0].offsets if len(fitted) == 1 else None
    calibrator = Calibrator(np.require(scores, np.float32, ["C", "W"]), truth, offsets is not None)

    def fit(rows: np.ndarray, strict: bool) -> tuple[BlendWeights, np.ndarray, Decision]:
        mix = calibrator.fit(rows)
        logits = mix.apply(scores)
        own = None if offsets is None else offsets * mix.weights[0]
        return (
            mix,
            logits,
            fit_decision(logits[rows], truth[rows], labels, options, own, strict=strict),
        )

    def answer(inside: np.ndarray) -> Outcome:
        _, logits, rule = fit(np.flatnonzero(~inside if not inside.all() else inside), False)
        chosen, confidence = rule.choose(logits[inside])
        return Outcome(logits[inside], chosen, confidence, confidence < rule.review_below)

    mix, _, decision = fit(np.arange(len(held)), True)
    # Cross-fitting: each part is answered by a blend and thresholds fitted on the other parts.
    part = np.unique(dataset.groups[held], return_inverse=True)[1] % _PARTS
    answers = parallel_map(answer, [part == number for number in np.unique(part)])
    order = np.argsort(np.argsort(part, kind="stable"))
    outcome = Outcome(*(np.concatenate(column)[order] for column in zip(*answers, strict=True)))
    texts = [dataset.batch.texts[row] for row in held.tolist()]
    validated = ScoredRows(texts, dataset.rows[held], labels, truth, outcome, options.beta or 1.0)

    scorers, bias, first = [], mix.bias.copy(), 0
    for learners in fitted:
        own, shift = learners.build(mix.weights[first : first + len(learners.names)])
        scorers += own
        bias += shift
        first += len(learners.names)
    names = [name for learners in fitted for name in learners.names]
    about = {
        "rows": len(dataset.truth),
        "columns": {},
        "options": options.to_json(),
        "learners": _compare(names, scores if offsets is None else scores + offsets, truth, mix),
        "kiwi": _kiwi_version() if dataset.batch.used_kiwi else None,
        "split": split.name,
        "validation": validated.scores,
    }
    familiarity = Familiarity.learn(dataset.batch.normalized())
    seen = np.unique(dataset.hashes)
    parts = Classifier(
        labels, scorers, bias, decision, familiarity, seen, options.mask, options.user_words, about
    )
    return TrainingRun(Model(parts), validated, dataset, split, options)


def _kiwi_version() -> str:
    from gallae.text.kiwi import kiwi_version

    return kiwi_version()


def _compare(
    names: list[str], scores: np.ndarray, truth: np.ndarray, mix: BlendWeights
) -> list[dict[str, Any]]:
    """Each learner's held-out macro-F1 by its own plain decision, and its share of the blend."""
    labels = scores.shape[2]
    sample = scores[:: len(scores) * labels // 200_000 + 1]
    pulls = (sample * mix.weights).std(axis=0).mean(axis=1)
    compared = []
    for number, name in enumerate(names):
        if truth.ndim == 2:
            chosen = scores[:, number] > 0
            hits, sizes = (chosen & truth).sum(axis=0), chosen.sum(axis=0) + truth.sum(axis=0)
        else:
            chosen = scores[:, number].argmax(axis=1)
            hits = np.bincount(truth, chosen == truth, labels)
            sizes = np.bincount(np.concatenate([truth, chosen]), minlength=labels)
        f1, share = ratio(2 * hits.astype(float), sizes), ratio(pulls[number], pulls.sum())
        compared.append(
            {
                "name": name,
                "macro_f1": float(ratio(f1.sum(), (sizes > 0).sum())),
                "share": float(share),
            }
        )
    return compared


def train_model(dataset: Dataset, options: Options, progress: Progress = silent) -> TrainingRun:
    positive_number(options, dataset.labels)  # a misspelt label is refused before the long work
    profile = Profile.of(dataset.batch.normalized(), len(dataset.labels))
    recipe = choose_recipe(profile, options) if options.method == "auto" else None
    split = choose_split(dataset, options, recipe.folds if recipe else 5)
    fitted = []
    if options.encoder is not None:
        from gallae.training.learners.encoder import fit_encoder_learners

        fitted.append(fit_encoder_learners(dataset, split, options, progress))
    if recipe is None:
        from gallae.training.learners.method import fit_method

        fitted.insert(0, fit_method(dataset, split, options, progress))
    else:
        counted = count_views(dataset, recipe, progress)
        fitted.insert(0, fit_ngram_learners(dataset, counted, recipe, split, progress))
        del counted
    progress("Blending and validating")
    return finish(dataset, split, fitted, options)
