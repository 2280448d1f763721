"""Training on people's labels and a language model's weighed answers, and measuring the whole.

Answers teach the learners and their blend. The confidences, the scores, the estimate and the review
marks all rest on people's labels.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gallae.evaluation.estimates import USUAL_GOAL, ReviewCurve
from gallae.llm.answers import LlmAnswers, among
from gallae.llm.lessons import AnswerFit
from gallae.llm.pool import RowPool
from gallae.llm.summary import summarise
from gallae.model.answered_texts import AnsweredTextScorer
from gallae.model.classifier import Classifier, Outcome
from gallae.model.forecast import Forecast
from gallae.model.model import Model, classifier_of
from gallae.model.scoring import ScoredRows
from gallae.runtime.reporter import collecting_notes
from gallae.runtime.threads import one_blas_thread
from gallae.training.blending import Blended, fit_decision
from gallae.training.dataset import Dataset
from gallae.training.forecasting import Forecaster, forecaster_of
from gallae.training.run import TrainingRun, finish, unvalidated_run

# The answers are dropped if the labelled rows do worse with them by so many standard deviations.
_HARMFUL = 1.5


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
        trusted = answers.stopped != "useless" and pool.trust(answers, pool.logits)[0].earned
        if trusted and (fit := AnswerFit.of(pool, answers)).possible:
            with collecting_notes(warnings=True):
                taught = self._validated(fit) if fit.validated else self._unvalidated(fit)
        run, curve = taught or (pool.run, ReviewCurve([], [], []))
        own, used = classifier_of(run.model), taught is not None
        summary = summarise(pool, answers, used, own.forecast.estimate if used else None)
        model = Model(replace(own, training=replace(own.training, llm=summary)))
        given = pool.given(answers) if used else {}
        return Assistance(replace(run, model=model), answers, used, curve, given)

    @property
    def _dataset(self) -> Dataset:
        return self.pool.run.dataset

    def _validated(self, fit: AnswerFit) -> tuple[TrainingRun, ReviewCurve] | None:
        pool, dataset, rows, given = self.pool, self._dataset, fit.rows, fit.given
        split, options = pool.run.split, pool.run.options
        fitted = fit.cross_fitted()
        for each in fitted:
            scores = each.scores[: len(split.held)]
            lowest = scores.min(axis=2, keepdims=True)
            np.copyto(scores, lowest, where=pool.unlisted[split.held, None])
        guessed = fit.dataset.truth[fit.split.held[len(split.held) :]]
        run = finish(dataset, split, fitted, options, guessed=guessed)
        assert run.blend is not None

        # Each row's logits come from a fit that saw neither its label nor its answer.
        logits = fit.held_out(run.blend, fit.quick)
        _, here, scored = np.intersect1d(
            dataset.rows[pool.labelled], run.validated.rows, True, True
        )
        logits[here] = run.validated.outcome.logits[scored]
        trust, checked = pool.trust(self.answers, logits)
        trust, factor = trust.reconciled(logits[rows], given)
        together = logits.copy()
        together[rows] = trust.weighed(factor * logits[rows], given)
        helped = among(pool.hashes[checked], self.answers.chosen)
        helped &= ~pool.unlisted[pool.labelled[checked]].any(axis=1)
        tempered = replace(trust, logits=factor * trust.logits).weighed_checks()
        together[checked[helped]] = tempered[helped]

        own = classifier_of(run.model).with_review_below(0.0)
        judged = self._judges(run.validated, own, checked[helped], together)
        if self._harms(judged):
            return None
        as_new = self._forecast(self._scoring(own, rows, logits), run.validated)
        own = self._scoring(own, rows, together)
        forecast = self._forecast(own, judged)
        own = own.with_forecast(replace(forecast, curve=as_new.curve))
        if options.auto_accuracy is not None:
            own = own.with_review_goal(options.auto_accuracy)
        return replace(run, model=Model(own)), forecast.curve

    @cached_property
    def _reference(self) -> Forecaster:
        alone, own = self.pool.run, classifier_of(self.pool.run.model).with_review_below(0.0)
        return forecaster_of(own, self._dataset, alone.validated, self.pool.labelling)

    def _forecast(self, own: Classifier, judged: ScoredRows) -> Forecast:
        """Answers don't change which labelled rows represent the blank ones."""
        forecaster = forecaster_of(own, self._dataset, judged, self.pool.labelling)
        return replace(forecaster, reference=self._reference).forecast()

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
        """A language model that is less often right than gallae gets no benefit of the doubt."""
        pool, labels, alone = self.pool, self._dataset.labels, self.pool.run.validated
        before = alone.correct[np.isin(alone.rows, judged.rows)]
        lost, won = np.sum(before & ~judged.correct), np.sum(judged.correct & ~before)
        checks = pool.trust(self.answers, pool.logits)[0]
        guesses = labels.members(labels.plain_choice(checks.logits))
        own, its = ((x == checks.truth).all(axis=1).sum() for x in (guesses, checks.answers))
        return bool(lost - won > _HARMFUL * np.sqrt(lost + won) * (its >= own))

    def _unvalidated(self, fit: AnswerFit) -> tuple[TrainingRun, ReviewCurve]:
        """With next to no labels, the blend is fitted to the answers, and no score is given."""
        pool, options, taught, rows = self.pool, self.pool.run.options, fit.dataset, fit.rows
        held, logits = fit.blend.apply(fit.scores), fit.held_out(fit.blend, fit.quick)
        rule = fit_decision(held, taught.truth, taught.labels, options, None, strict=False)
        run = unvalidated_run(self._dataset, options, Blended(*fit.scorers(), rule, []), taught)
        logits[rows] = pool.weighed(self.answers, logits)
        own = self._scoring(classifier_of(run.model), rows, logits)
        own = own.with_review_below(options.auto_accuracy or USUAL_GOAL)
        return replace(run, model=Model(own)), own.forecast.curve
