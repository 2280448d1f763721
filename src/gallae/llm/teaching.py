"""Training on people's labels and a language model's weighed answers, and measuring the whole.

Answers teach the learners and nothing else. The blend, the scores, the estimate and the review
marks all rest on people's labels.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gallae.evaluation.estimates import ReviewCurve
from gallae.evaluation.splits import TRAIN_ONLY, kfold
from gallae.llm.answers import LlmAnswers, among
from gallae.llm.pool import RowPool
from gallae.llm.summary import summarise
from gallae.llm.trust import ENOUGH_CHECKS
from gallae.model.answered_texts import AnsweredTextScorer
from gallae.model.classifier import Classifier, Outcome
from gallae.model.model import Model, classifier_of
from gallae.model.scoring import ScoredRows
from gallae.runtime.messages import Message
from gallae.runtime.reporter import collecting_notes
from gallae.runtime.threads import one_blas_thread
from gallae.training.blending import Blended, Calibrator, fit_decision
from gallae.training.dataset import Dataset
from gallae.training.forecasting import forecast_of
from gallae.training.learners.base import build_scorers, trust_of
from gallae.training.run import TrainingRun, finish, fit_held_out, unvalidated_run
from gallae.training.splitting import Split

#: In ``Dataset.rows``, a row whose label is a language model's.
ANSWER_ROW = -4
# The answers are dropped if the labelled rows do worse with them by so many standard deviations.
_HARMFUL = 1.5
_FOLDS, _FEWEST_ANSWERS = 3, 10


class Assistance(NamedTuple):
    """``run`` marks rows for review as new texts need it, since those have no answers.

    If the ``answers`` were ``used``, ``curve`` is the review curve of the sheet's own blank rows,
    and ``given`` has the classes that were named for some of them, by position.
    """

    run: TrainingRun
    answers: LlmAnswers
    used: bool
    curve: ReviewCurve
    given: dict[int, list[str]]

    def for_sheet(self, model: Model) -> Model:
        """The run's model, however it was finished, marking rows as the sheet's own need it."""
        if not self.used or model.validation is None:
            return model
        own = classifier_of(model)
        own = own.with_forecast(replace(own.forecast, curve=self.curve))
        marking = own.decision.review_below or own.training.options["auto_accuracy"]
        return Model(own.with_review_below(own.automation["threshold"]) if marking else own)


@dataclass(frozen=True, eq=False)
class Teaching:
    pool: RowPool
    answers: LlmAnswers

    @one_blas_thread
    def run(self) -> Assistance:
        """The result is that of people's labels alone if the answers don't help."""
        pool, answers, taught = self.pool, self.answers, None
        if answers.stopped != "useless" and self._trusted and len(pool.answered(answers)[0]):
            # Whatever there is to say of the people's labels has been said already.
            with collecting_notes(warnings=True):
                taught = self._validated() if self._judged else self._unvalidated()
        run, curve = taught or (pool.run, ReviewCurve([], [], []))
        own, used = classifier_of(run.model), taught is not None
        summary = summarise(pool, answers, used, own.forecast.estimate if used else None)
        model = Model(replace(own, training=replace(own.training, llm=summary)))
        given = pool.given(answers) if used else {}
        return Assistance(replace(run, model=model), answers, used, curve, given)

    @property
    def _dataset(self) -> Dataset:
        return self.pool.run.dataset

    @property
    def _judged(self) -> bool:
        """Whether there are enough labels to validate a model."""
        return len(self._dataset.truth) >= ENOUGH_CHECKS

    @cached_property
    def _trusted(self) -> bool:
        return self.pool.trust(self.answers, self.pool.logits)[0].earned

    @cached_property
    def _quick_logits(self) -> np.ndarray:
        return self.pool.relearnt(self.answers, self.pool.relearnt(self.answers, self.pool.logits))

    @cached_property
    def _lessons(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pool's answered rows, the answers, and each label's probability given those."""
        pool, (rows, given) = self.pool, self.pool.answered(self.answers)
        logits = self._quick_logits
        trust = pool.trust(self.answers, logits)[0]
        prior = trust.tempering(logits[rows], given) * logits[rows]
        return rows, given, self._dataset.labels.probabilities(trust.weighed(prior, given))

    @cached_property
    def _taught(self) -> Dataset:
        """The labelled rows, followed by the answered ones, each weighted by how sure it is."""
        dataset, (rows, _, chances) = self._dataset, self._lessons
        truth = dataset.labels.plain_choice(chances - 0.5)
        sure = dataset.labels.chances_of(truth, chances)
        sure = sure.min(axis=1) if dataset.labels.multilabel else sure
        weights = np.ones(len(dataset.truth)) if dataset.weights is None else dataset.weights
        groups = dataset.groups.max(initial=-1) + 1 + np.arange(len(rows))
        return replace(
            dataset,
            batch=dataset.batch.followed_by(self.pool.batch.take(rows)),
            truth=np.concatenate([dataset.truth, truth]),
            rows=np.append(dataset.rows, np.full(len(rows), ANSWER_ROW)),
            hashes=np.append(dataset.hashes, self.pool.hashes[rows]),
            groups=np.append(dataset.groups, groups),
            given_groups=None,
            times=None,
            weights=np.append(weights, sure),
        )

    def _validated(self) -> tuple[TrainingRun, ReviewCurve] | None:
        pool, alone, dataset = self.pool, self.pool.run, self._dataset
        split, options, (rows, given, _) = alone.split, alone.options, self._lessons
        folds = pool.folds_of(rows, self.answers)
        wider = split._replace(folds=np.append(split.folds, folds), unscored=None)
        fitted, held = fit_held_out(self._taught, wider, options), len(split.held)
        for each in fitted:
            own = each.scores[:held]
            np.copyto(own, own.min(axis=2, keepdims=True), where=pool.unlisted[split.held, None])
        run = finish(dataset, split, [replace(x, scores=x.scores[:held]) for x in fitted], options)
        assert run.blend is not None

        # Each row's logits come from a fit that saw neither its label nor its answer.
        logits = self._quick_logits.copy()
        logits[rows[folds != TRAIN_ONLY]] = run.blend.apply(
            np.hstack([each.scores[held:] for each in fitted])
        )
        positions = dataset.rows[pool.labelled]
        _, here, scored = np.intersect1d(positions, run.validated.rows, True, True)
        logits[here] = run.validated.outcome.logits[scored]
        trust, checked = pool.trust(self.answers, logits)
        factor = trust.tempering(logits[rows], given)
        together = logits.copy()
        together[rows] = trust.weighed(factor * logits[rows], given)
        helped = among(pool.hashes[checked], self.answers.chosen)
        helped &= ~pool.unlisted[pool.labelled[checked]].any(axis=1)
        tempered = replace(trust, logits=factor * trust.logits).weighed_checks()
        together[checked[helped]] = tempered[helped]

        own, labelling = classifier_of(run.model).with_review_below(0.0), pool.labelling
        judged = self._judges(run.validated, own, checked[helped], together)
        if self._harms(judged):
            return None
        as_new = forecast_of(self._scoring(own, rows, logits), dataset, run.validated, labelling)
        own = self._scoring(own, rows, together)
        forecast = forecast_of(own, dataset, judged, labelling)
        own = own.with_forecast(replace(forecast, curve=as_new.curve))
        if options.auto_accuracy is not None:
            own = own.with_review_goal(options.auto_accuracy)
        return replace(run, model=Model(own)), forecast.curve

    def _scoring(self, own: Classifier, rows: np.ndarray, logits: np.ndarray) -> Classifier:
        """The classifier that gives these rows of the pool these logits."""
        shifts = logits[rows] - own.scores(self.pool.batch.take(rows))
        scorer = AnsweredTextScorer(self.pool.hashes[rows], shifts)
        return replace(own, scorers=[*own.scorers, scorer])

    def _judges(
        self, validated: ScoredRows, own: Classifier, helped: np.ndarray, logits: np.ndarray
    ) -> ScoredRows:
        """The held-out rows that could have been chosen, with the answers of those that were."""
        hashes = self._dataset.hashes[np.searchsorted(self._dataset.rows, validated.rows)]
        outcome = Outcome(*(column.copy() for column in validated.outcome[:4]))
        for row in helped.tolist():
            copies = hashes == self.pool.hashes[row]
            outcome.chosen[copies], outcome.confidence[copies] = own.decision.choose(logits[[row]])
        kept = ~among(hashes, self.answers.passed_over)
        return replace(
            validated,
            rows=validated.rows[kept],
            truth=validated.truth[kept],
            outcome=Outcome(*(column[kept] for column in outcome[:4])),
            weights=None if validated.weights is None else validated.weights[kept],
        )

    def _harms(self, judged: ScoredRows) -> bool:
        alone = self.pool.run.validated
        before = alone.correct[np.isin(alone.rows, judged.rows)]
        lost, won = np.sum(before & ~judged.correct), np.sum(judged.correct & ~before)
        return bool(lost - won > _HARMFUL * np.sqrt(lost + won))

    def _unvalidated(self) -> tuple[TrainingRun, ReviewCurve] | None:
        """With next to no labels, the blend is fitted to the answers, and no score is given."""
        pool, options, taught = self.pool, self.pool.run.options, self._taught
        labels, (rows, given, _) = taught.labels, self._lessons
        if len(rows) < _FEWEST_ANSWERS:
            return None
        taught = replace(taught, above=())
        split = Split(kfold(taught.truth, _FOLDS, taught.groups, options.seed), Message("no rows"))
        fitted = fit_held_out(taught, split, options)
        scores = np.hstack([each.scores for each in fitted])
        calibrator = Calibrator(scores, taught.truth, labels, trust=trust_of(fitted))
        blend = calibrator.fit(np.arange(len(scores)))
        held, logits = blend.apply(scores), pool.logits.copy()
        logits[rows] = held[-len(rows) :]
        rule = fit_decision(held, taught.truth, labels, options, None, strict=False)
        blended = Blended(*build_scorers(fitted, *blend), rule, [])
        run = unvalidated_run(self._dataset, options, blended, taught)
        logits[rows] = pool.trust(self.answers, logits)[0].weighed(logits[rows], given)
        own = self._scoring(classifier_of(run.model), rows, logits)
        own = own.with_review_below(options.auto_accuracy or 0.9)
        return replace(run, model=Model(own)), own.forecast.curve
