"""One training run: from a data set to a whole model and its held-out results."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from gallae.classify.decision import Decision, FitBar
from gallae.evaluation.metrics import held_out_class_weights
from gallae.evaluation.splits import lonely_rows
from gallae.evaluation.thresholds import confidence_threshold
from gallae.model.classifier import Classifier, HeldOutAnswers, Outcome
from gallae.model.familiarity import Familiarity
from gallae.model.forecast import SAMPLE_ROWS, Forecast, Obstacle
from gallae.model.held_out_sample import HeldOutSample
from gallae.model.model import Model, classifier_of
from gallae.model.rules import UserRules
from gallae.model.scorers import Scorer
from gallae.model.scoring import ScoredRows, score_rows
from gallae.model.summary import TrainingSummary
from gallae.model.themes import EmptyAnswerScorer
from gallae.runtime.messages import Message, listed
from gallae.runtime.reporter import progress, warn
from gallae.runtime.threads import beside, one_blas_thread, parallel_map
from gallae.text.clauses import says_nothing
from gallae.training.blending import (
    Blended,
    BlendWeights,
    Calibrator,
    calibrating_scale,
    check_named_labels,
    compare_learners,
    fit_decision,
    lean,
    positive_number,
    resampled,
)
from gallae.training.dataset import Dataset, require_examples, warn_of_rare
from gallae.training.forecasting import forecast_of, representation_of
from gallae.training.learners.base import (
    HeldOutScores,
    build_scorers,
    fit_learners,
    free_by_class,
    trust_of,
)
from gallae.training.learners.choice import choose_learners, choose_plan, early_work
from gallae.training.options import Options
from gallae.training.representation import FEWEST_ROWS
from gallae.training.splitting import Split, choose_split, crossing_parts
from gallae.training.votes import beside_coders, with_all_votes

_PARTS = 5
# With the classes' names and fewer labelled rows than this, a score would mean nothing.
_FEWEST_VALIDATED = 20
# From this share of rows that are alone in their class, new rows will often be of an unknown one.
_MANY_LONELY = 0.05


@dataclass(frozen=True, eq=False)
class TrainingRun:
    """``validated`` holds the held-out rows, each answered by a model fitted without it.

    ``blend`` turns the learners' held-out scores into logits.
    """

    model: Model
    validated: ScoredRows
    dataset: Dataset
    split: Split
    options: Options
    tested: ScoredRows | None = None
    blend: BlendWeights | None = None

    def tested_on(self, texts: Iterable[str], labels: Iterable[Any], **more: Any) -> "TrainingRun":
        """The run with a model that also holds these rows' scores. See ``score_rows``."""
        own = classifier_of(self.model)
        tested = score_rows(own, texts, labels, **more)
        return replace(self, model=Model(own.with_test(tested.scores)), tested=tested)

    def automated(self) -> Model:
        """The model, sending as many rows to review as its forecast counts on."""
        if self.model.validation is None:
            return self.model
        own = classifier_of(self.model)
        return Model(own.with_review_below(own.automation["threshold"]))


class TrainingTexts(NamedTuple):
    """What a model remembers of the texts that it learnt from.

    ``familiar`` has each one's share of familiar letters, as if it were new.
    """

    rows: int
    seen: np.ndarray
    familiarity: Familiarity
    used_kiwi: bool
    familiar: np.ndarray | None = None

    @classmethod
    def of(cls, dataset: Dataset) -> "TrainingTexts":
        batch = dataset.batch if len(dataset.batch) else dataset.unlabelled
        familiarity, shares = dataset.familiarity
        seen = np.unique(dataset.hashes)
        return cls(len(dataset.truth), seen, familiarity, batch.used_kiwi, shares)

    def familiar_as_new(self, dataset: Dataset) -> np.ndarray:
        """``familiar`` for the data set's rows, with NaN where it isn't known."""
        if self.familiar is None:
            return np.full(len(dataset.truth), np.nan)
        # A text with a copy is familiar through that copy, as no new text would be.
        _, copy_of, copies = np.unique(dataset.hashes, return_inverse=True, return_counts=True)
        return np.where(copies[copy_of] > 1, np.nan, self.familiar)


@one_blas_thread
def train_model(dataset: Dataset, options: Options, *, warn_rare: bool = True) -> TrainingRun:
    if options.classes and len(dataset.truth) < _FEWEST_VALIDATED:
        from gallae.training.from_names import blend_from_names

        return unvalidated_run(dataset, options, *blend_from_names(dataset, options))
    require_examples(dataset)
    check_named_labels(options, dataset.labels)
    if warn_rare:
        warn_of_rare(dataset.labels, dataset.counts)
    plan = choose_plan(dataset.profile, options, dataset.labels)
    split = choose_split(dataset, options, plan.folds)
    return finish(dataset, split, fit_held_out(dataset, split, options), options)


def fit_held_out(dataset: Dataset, split: Split, options: Options) -> list[HeldOutScores]:
    """Fit the learners, with any guessed examples and further votes, and score the held rows."""
    plan = choose_plan(dataset.profile, options, dataset.labels)
    taught, parted, pseudo_labels = dataset, split, None
    if options.classes:
        from gallae.training.pseudo_labels import PseudoLabels, topped_up

        taught, parted = topped_up(pseudo_labels := PseudoLabels(dataset, options), split)
    taught, parted = with_all_votes(taught, parted, options)
    learners = choose_learners(taught, options, plan, pseudo_labels)
    chores = [*early_work(taught, plan), lambda: dataset.familiarity, lambda: dataset.phrases]
    fitted = fit_learners(learners, taught, parted, chores)
    return [replace(each, scores=each.scores[: len(split.held)]) for each in fitted]


def unvalidated_run(
    dataset: Dataset, options: Options, blended: Blended, taught: Dataset
) -> TrainingRun:
    """For a model that was ``taught`` guesses: it has no ``validation`` and no validated rows."""
    texts = TrainingTexts.of(taught)._replace(
        rows=len(dataset.truth), seen=np.unique(dataset.hashes)
    )
    logits = np.empty((0, len(dataset.labels)))
    nothing = Outcome(logits, *blended.decision.choose(logits), np.zeros(0, bool))
    rows, truth = dataset.rows[:0], taught.truth[:0]
    validated = ScoredRows([], rows, dataset.labels, truth, nothing, options.to_json())
    split = Split(np.zeros(0, int), Message("no rows"))
    own = classifier_of(assemble(dataset, options, blended, split.name, None, texts))
    blank = len(dataset.blank)
    wanted = min(SAMPLE_ROWS, blank)
    forecast = Forecast(blank=blank, obstacle=Obstacle.FEW_LABELS, rows_wanted=wanted)
    return TrainingRun(Model(own.with_forecast(forecast)), validated, dataset, split, options)


@one_blas_thread
def finish(
    dataset: Dataset,
    split: Split,
    fitted: list[HeldOutScores],
    options: Options,
    texts: TrainingTexts | None = None,
    guessed: np.ndarray | None = None,
) -> TrainingRun:
    """Blend, validate and build. ``texts`` is for a data set that is a sample of the training.

    The scores may go on with further rows, whose ``guessed`` labels teach the blend and no more.
    """
    progress(Message("Blending and validating"))
    streamed, texts = texts is not None, texts or TrainingTexts.of(dataset)
    labelling, familiar = representation_of(dataset), texts.familiar_as_new(dataset)
    sampled = labelling.sampled[dataset.rows]
    blended, blend, validated = _blend(dataset, split, fitted, options, familiar, sampled, guessed)
    # A class that only a rule or a list of names gave was never expected among the held-out rows.
    taught = dataset.labels if streamed else compress(dataset.labels, dataset.counts)
    if unscored := [str(x) for x in taught if x in validated.scores["unscored_labels"]]:
        warn(
            Message(
                "No held-out row has the label {names}, so the scores say nothing of it.",
                names=listed(unscored, 10),
            )
        )
    own = classifier_of(assemble(dataset, options, blended, split.name, validated, texts))
    forecast = forecast_of(own, dataset, validated, labelling)
    if streamed:
        forecast = replace(forecast, obstacle=Obstacle.NOT_MEASURED)
    if (goal := options.auto_accuracy) is not None:
        found, confidence = forecast.automation(goal), validated.outcome.confidence
        if not found["met"] and not forecast.blank:
            # This stops the run if no threshold at all reaches the goal, and says what would.
            confidence_threshold(validated.correct, confidence, goal, validated.weights)
        validated = replace(validated, review_below=found["threshold"])
        own = replace(own, training=replace(own.training, validation=validated.scores))
        own = own.with_review_below(found["threshold"])
    model = Model(own.with_forecast(forecast))
    return TrainingRun(model, validated, dataset, split, options, blend=blend)


def assemble(
    dataset: Dataset,
    options: Options,
    blended: Blended,
    split: str,
    validated: ScoredRows | None,
    texts: TrainingTexts | None = None,
) -> Model:
    """The one place where a model is made."""
    texts, kiwi, held_out = texts or TrainingTexts.of(dataset), None, None
    if texts.used_kiwi:
        from gallae.text.kiwi import kiwi_version

        kiwi = kiwi_version()
    if validated is not None and validated.folds is not None:
        held_out = HeldOutAnswers(
            validated.rows,
            validated.folds.astype(np.int32),
            dataset.labels.compact(validated.truth),
            dataset.labels.compact(validated.outcome.chosen),
            validated.outcome.confidence.astype(np.float16),
        )
    training = TrainingSummary(
        rows=texts.rows,
        columns=dict(dataset.origin.columns),
        options=options.to_json(),
        learners=blended.learners,
        kiwi=kiwi,
        split=split,
        validation=None if validated is None else validated.scores,
        phrases=dataset.phrases,
        rules=_rule_tallies(dataset, options),
        coders=beside_coders(dataset, options, validated),
    )
    classifier = Classifier(
        dataset.labels,
        blended.scorers + _empty_answers(dataset),
        blended.bias,
        blended.decision,
        texts.familiarity,
        texts.seen,
        options.masking,
        options.user_words,
        training,
        held_out,
        None if validated is None else _sample(dataset, validated),
    )
    return Model(classifier)


def _empty_answers(dataset: Dataset) -> list[Scorer]:
    """A text that says nothing gets none of several labels, unless people gave such texts some."""
    if not dataset.labels.multilabel:
        return []
    given = dataset.truth[list(map(says_nothing, dataset.batch.texts))].any(axis=1)
    return [] if 2 * given.sum() > given.size else [EmptyAnswerScorer(len(dataset.labels))]


def _rule_tallies(dataset: Dataset, options: Options) -> list[dict[str, Any]]:
    if not options.rules:
        return []
    rules = UserRules(options.rules, dataset.labels)
    tallies = rules.tally(dataset.batch.shown, dataset.truth, dataset.unlabelled.shown)
    for tally in tallies:
        if (against := tally["disagreed"] or 0) > max(tally["labelled"] / 2, 1):
            warn(
                Message(
                    "The labels disagree with the rule {rule!r} on {against:,} of its "
                    "{labelled:,} rows. Narrow the rule, or correct those rows.",
                    rule=tally["rule"],
                    against=against,
                    labelled=tally["labelled"],
                )
            )
    return tallies


def _sample(dataset: Dataset, validated: ScoredRows) -> HeldOutSample:
    hashes = np.zeros(dataset.rows.max() + 1, np.uint64)
    hashes[dataset.rows] = dataset.hashes
    logits, truth = validated.outcome.logits, validated.truth
    return HeldOutSample.of(
        dataset.labels, logits, truth, hashes[validated.rows], validated.weights
    )


def _blend(
    dataset: Dataset,
    split: Split,
    fitted: list[HeldOutScores],
    options: Options,
    familiar: np.ndarray,
    sampled: np.ndarray,
    guessed: np.ndarray | None,
) -> tuple[Blended, BlendWeights, ScoredRows]:
    """``sampled`` says which rows are a random sample of the blank ones."""
    held, labels = split.held, dataset.labels
    scores = fitted[0].scores if len(fitted) == 1 else np.hstack([x.scores for x in fitted])
    scores, further = np.split(scores, [len(held)])
    if split.unscored is not None:
        scores, held = scores[~split.unscored[held]], held[~split.unscored[held]]
    truth, weights = dataset.truth[held], None if dataset.weights is None else dataset.weights[held]
    offsets = fitted[0].offsets if len(fitted) == 1 else None
    both, targets = scores, truth
    if guessed is not None:
        both, targets = np.concatenate([scores, further]), np.concatenate([truth, guessed])
    calibrator = Calibrator(both, targets, labels, offsets is not None, trust_of(fitted))
    # A row whose class its fold never met is scored, but would teach the blend to distrust all.
    telling = ~lonely_rows(labels.cells(dataset.truth), dataset.groups)[held]
    # Listed classes are learnt from their names too, so none rests on its only row.
    class_weights = None if options.classes else held_out_class_weights(dataset.counts)
    if split.size == 1 and len(split.held) == len(dataset.truth):
        # These rows are a streamed sample, and their classes have other rows in the shards.
        telling[:], class_weights = True, None
    texts, rules = (
        [dataset.batch.shown[row] for row in held.tolist()],
        UserRules(options.rules, labels),
    )
    fired, known = rules.fired(texts), familiar[~np.isnan(familiar)]
    familiar = np.nan_to_num(familiar[held], nan=np.median(known) if len(known) else 0)
    # The blend learns from every row, and then these rows, which are like new ones, temper it.
    typical, positive = sampled[held], positive_number(options, labels)
    if np.count_nonzero(typical) < FEWEST_ROWS:
        typical = np.full(len(held), len(further) > 0 or np.mean(~telling) > _MANY_LONELY)
    typical &= ~fired.any(axis=1)

    def fit(among: np.ndarray, strict: bool) -> tuple[BlendWeights, np.ndarray, Decision]:
        rows = np.flatnonzero(among & telling if np.count_nonzero(among & telling) > 1 else among)
        taught = np.append(rows := resampled(rows, weights), np.arange(len(held), len(both)))
        blend = calibrator.fit(taught)
        blend = calibrator.by_class(blend, taught, free_by_class(fitted, blend.weights))
        logits = rules.apply(blend.apply(scores), fired)
        own = None if offsets is None else offsets * blend.weights[0]
        if len(judges := np.flatnonzero(among & typical)):
            scale = calibrating_scale(logits[judges], truth[judges], labels)
            # The offsets are scaled too, so that tempering changes no answer.
            if not labels.multilabel:
                leaning = np.concatenate([logits[rows], blend.apply(further)]), targets[taught]
                own = scale * (lean(*leaning, labels) if own is None else own)
            blend = BlendWeights(scale * blend.weights, scale * blend.bias)
            logits = rules.apply(blend.apply(scores), fired)
        if positive is not None and labels.has(truth[judges], positive).sum() >= FEWEST_ROWS:
            rows = judges
        rule = fit_decision(logits[rows], truth[rows], labels, options, own, strict=strict)
        # A rule's certainty says nothing of how well a text fits.
        rows = rows[~fired[rows].any(axis=1)]
        members = labels.members(truth[rows])
        bar = FitBar.learn(rule.leads(logits[rows]), familiar[rows], members)
        return blend, logits, replace(rule, fit_bar=bar)

    def answer(inside: np.ndarray) -> Outcome:
        _, logits, rule = fit(inside if inside.all() else ~inside, False)
        logits = logits[inside]
        chosen, confidence = rule.choose(logits)
        doubtful = rules.reviewed(fired[inside]) | rule.doubtful(
            logits, confidence, familiar[inside]
        )
        return Outcome(logits, chosen, confidence, doubtful)

    blend, _, decision = fit(np.ones(len(held), bool), True)
    # Cross-fitting: each part is answered by a blend and thresholds fitted on the other parts.
    parts = crossing_parts(dataset, held, _PARTS, options.seed)
    crossed = partial(parallel_map, answer, [parts == part for part in np.unique(parts)])

    @cache
    def blended() -> Blended:
        names = [name for each in fitted for name in each.names]
        plain = scores if offsets is None else scores + offsets
        compared = compare_learners(names, plain, truth, labels, blend)
        return Blended(*build_scorers(fitted, *blend), decision, compared)

    answers = Outcome.join(beside(crossed, [blended]))
    order = np.argsort(np.argsort(parts, kind="stable"))
    validated = ScoredRows(
        texts,
        dataset.rows[held],
        labels,
        truth,
        Outcome(*(column[order] for column in answers[:4])),
        options.to_json(),
        weights,
        split.folds[held],
        file_rows=dataset.origin.file_rows,
        columns=dataset.batch.take(held).columns if dataset.batch.columns else {},
        class_weights=class_weights,
    )
    return blended(), blend, validated
