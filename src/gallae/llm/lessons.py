"""The learners, fitted to people's labels and to a language model's weighed answers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gallae.evaluation.splits import TRAIN_ONLY, kfold
from gallae.llm.answers import LlmAnswers
from gallae.llm.pool import RowPool
from gallae.llm.trust import ENOUGH_CHECKS
from gallae.model.scorers import Scorer
from gallae.runtime.messages import Message
from gallae.runtime.reporter import collecting_notes
from gallae.training.blending import BlendWeights, Calibrator
from gallae.training.dataset import Dataset
from gallae.training.learners.base import HeldOutScores, build_scorers, trust_of
from gallae.training.run import fit_held_out
from gallae.training.splitting import Split

#: In ``Dataset.rows``, a row whose label is a language model's.
ANSWER_ROW = -4

_FOLDS, _FEWEST_ANSWERS = 5, 10
# With more labels than this for each answer, the answers carry too little of any one label.
_LABELS_AN_ANSWER = 5


@dataclass(frozen=True, eq=False)
class AnswerFit:
    """``rows`` are the pool's answered blank rows, and ``given`` their answers as ``members``.

    ``quick`` has the quick model's logits for the whole pool.
    """

    pool: RowPool
    answers: LlmAnswers
    rows: np.ndarray
    given: np.ndarray
    quick: np.ndarray

    @classmethod
    def of(cls, pool: RowPool, answers: LlmAnswers) -> "AnswerFit":
        quick = pool.relearnt(answers, pool.relearnt(answers, pool.logits))
        return cls(pool, answers, *pool.answered(answers), quick)

    @property
    def validated(self) -> bool:
        """Whether there are enough labels to validate a model."""
        return len(self.pool.run.dataset.truth) >= ENOUGH_CHECKS

    @property
    def possible(self) -> bool:
        return len(self.rows) >= (1 if self.validated else _FEWEST_ANSWERS)

    @cached_property
    def dataset(self) -> Dataset:
        """The labelled rows, and then the answered ones with their likeliest labels.

        An answer that goes against all the other rows is mended, or counts for little.
        """
        pool, own, rows = self.pool, self.pool.run.dataset, self.rows
        logits = pool.weighed(self.answers, self.quick)
        truth = own.labels.plain_choice(logits)
        sure = own.labels.chances_of(truth, own.labels.probabilities(logits))
        weights = np.ones(len(own.truth)) if own.weights is None else own.weights
        weights = np.append(weights, sure.reshape(len(rows), -1).min(axis=1))
        return replace(
            own,
            batch=own.batch.followed_by(pool.batch.take(rows)),
            truth=np.concatenate([own.truth, truth]),
            rows=np.append(own.rows, np.full(len(rows), ANSWER_ROW)),
            hashes=np.append(own.hashes, pool.hashes[rows]),
            groups=np.append(own.groups, own.groups.max(initial=-1) + 1 + np.arange(len(rows))),
            given_groups=None,
            times=None,
            # kNN takes no weights.
            weights=None if pool.run.options.method == "knn" else weights,
            above=own.above if self.validated else (),
        )

    @cached_property
    def split(self) -> Split:
        """The labelled rows keep their folds, so that both models are scored alike."""
        alone, taught = self.pool.run, self.dataset
        if not self.validated:
            folds = kfold(taught.truth, _FOLDS, taught.groups, alone.options.seed)
            return Split(folds, Message("guessed examples"))
        folds = np.append(alone.split.folds, self.pool.folds_of(self.rows, self.answers))
        return alone.split._replace(folds=folds, unscored=None)

    @cached_property
    def fitted(self) -> list[HeldOutScores]:
        # Whatever there is to say of the people's labels has been said already.
        with collecting_notes(warnings=True):
            return fit_held_out(self.dataset, self.split, self.pool.run.options)

    def cross_fitted(self) -> list[HeldOutScores]:
        """``fitted``, with each labelled row scored as if its label had weighed no answer.

        Labels decide which answers are mended. So the answers would teach a fold the very labels
        that it holds out, above all if the language model mistakes one class for another.
        """
        fitted = [replace(each, scores=each.scores.copy()) for each in self.fitted]
        alone = self.pool.run.split
        if len(alone.folds) > _LABELS_AN_ANSWER * len(self.rows):
            return fitted
        parts = np.where(alone.folds == TRAIN_ONLY, TRAIN_ONLY, alone.folds % _FOLDS)
        for part in np.unique(parts[alone.held]).tolist():
            with collecting_notes(warnings=True):
                other = AnswerFit.of(self.pool.without(parts == part, self.rows), self.answers)
            places = np.flatnonzero(parts[alone.held] == part)
            # A learner that only the whole fit uses has too little weight to matter.
            scores = {tuple(each.names): each.scores for each in other.fitted}
            for each in fitted:
                each.scores[places] = scores.get(tuple(each.names), each.scores)[places]
        return fitted

    @cached_property
    def scores(self) -> np.ndarray:
        return np.hstack([each.scores for each in self.fitted])

    @cached_property
    def blend(self) -> BlendWeights:
        """Fitted to labels and answers alike, so it is fit for no score."""
        truth, labels = self.dataset.truth.copy(), self.dataset.labels
        if not self.validated:
            # Mended answers agree with the model, and no label would temper its confidence.
            truth[-len(self.rows) :] = labels.plain_choice(self.given - 0.5)
        truth = truth[self.split.held]
        calibrator = Calibrator(self.scores, truth, labels, trust=trust_of(self.fitted))
        return calibrator.fit(np.arange(len(truth)))

    def scorers(self) -> tuple[list[Scorer], np.ndarray]:
        return build_scorers(self.fitted, *self.blend)

    def held_out(self, blend: BlendWeights, others: np.ndarray) -> np.ndarray:
        """The pool's logits from the fits that left each row out, or else those of ``others``."""
        start, logits = len(self.pool.run.dataset.truth), others.copy()
        places = np.append(self.pool.labelled, start + np.arange(len(self.rows)))
        rows = np.append(np.arange(len(self.pool.labelled)), self.rows)
        held = self.split.folds[places] != TRAIN_ONLY
        logits[rows[held]] = blend.apply(
            self.scores[np.searchsorted(self.split.held, places[held])]
        )
        return logits

    def pool_logits(self) -> np.ndarray:
        """What the model would now say of each row of the pool, were it blank."""
        scorers, bias = self.scorers()
        return self.held_out(self.blend, sum((x.scores(self.pool.batch) for x in scorers), bias))
