"""How far a language model's answers count, judged on the rows that people labelled.

An answer is evidence: Bayes' rule adds the log of its chance under each class to gallae's own
logits. So it overrules gallae only where gallae is less sure than the language model is reliable.

Answers and true labels are ``members[row, label]``, and a row without a label is the answer that
no class fits. Inside, a row is one task with many outcomes, or a task of yes or no for each label.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaln, log_softmax, logsumexp, softmax

#: With fewer checks than this, a language model is believed unless they speak against it.
ENOUGH_CHECKS = 20

# Before any check, it counts as having given so many right and wrong answers.
_PRIOR_RIGHT, _PRIOR_WRONG = 4.0, 1.0
# The rate over all classes counts in each class's own for one of these numbers of rows.
_POOLINGS = 4.0 ** np.arange(5)[:, None]
# Where the mistakes of all classes go counts in each class's own for so many mistakes.
_SCATTER = 3.0
# The log of the odds by which the checks must show that the answers depend on the true class.
_CONVINCING = 3.0
# The factors by which evidence may be discounted, and the spread of their logs before any row.
_FACTORS, _FACTOR_SPREAD = np.exp(np.linspace(-2.0, 0.2, 23)), 0.35
_PARTS = 10


@dataclass(frozen=True, eq=False)
class Trust:
    """The checks: people's ``truth``, the ``answers``, and gallae's held-out ``logits``."""

    truth: np.ndarray
    answers: np.ndarray
    logits: np.ndarray
    multilabel: bool

    @property
    def earned(self) -> bool:
        """Whether the answers tell more of a row's class than a habit of answering would."""
        symbols = self._symbols(self.answers)
        alike = np.array([(symbols == own).sum(axis=0) for own in symbols]).reshape(symbols.shape)
        outcomes = 2 if self.multilabel else self.truth.shape[1]
        by_habit = np.log((alike - 0.5) / (len(symbols) - 1 + outcomes / 2))
        evidence = self._at_truth(self._cross_fitted).sum() - by_habit.sum()
        return bool(evidence > (_CONVINCING if len(symbols) >= ENOUGH_CHECKS else -_CONVINCING))

    def weighed(self, logits: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """The logits of other rows once their answers are known."""
        evidence = self._evidence(np.ones(len(self.truth), bool), answers)
        return logits + _mean_factor(self._fits.sum(axis=1)) * self._as_logits(evidence)

    def weighed_checks(self) -> np.ndarray:
        """The same for the checks, each weighed by what the other checks showed."""
        factors = [_mean_factor(self._fits[:, self._parts != x].sum(axis=1)) for x in self._parts]
        return self.logits + np.reshape(factors, (-1, 1)) * self._as_logits(self._cross_fitted)

    def tempering(self, logits: np.ndarray, answers: np.ndarray) -> float:
        """The factor for gallae's logits under which these answers are likeliest.

        It is well under 1 if easy labelled rows have made gallae too sure of the blank ones.
        """
        evidence = self._evidence(np.ones(len(self.truth), bool), answers)
        fits = [
            logsumexp(log_softmax(self._as_tasks(factor * logits), axis=2) + evidence, axis=2).sum()
            for factor in _FACTORS
        ]
        return min(_mean_factor(np.array(fits)), 1.0)

    @cached_property
    def _parts(self) -> np.ndarray:
        return np.arange(len(self.truth)) % _PARTS

    @cached_property
    def _cross_fitted(self) -> np.ndarray:
        evidence = np.zeros_like(self._as_tasks(self.logits), np.float64)
        for part in np.unique(self._parts):
            inside = self._parts == part
            evidence[inside] = self._evidence(~inside, self.answers[inside])
        return evidence

    @cached_property
    def _fits(self) -> np.ndarray:
        """``[factor, check]``: the log chance of the true label with the evidence so discounted.

        A language model that errs where gallae errs tells less than its accuracy suggests.
        """
        own = self._as_tasks(self.logits)
        chances = (log_softmax(own + factor * self._cross_fitted, axis=2) for factor in _FACTORS)
        return np.array([self._at_truth(each).sum(axis=1) for each in chances])

    def _evidence(self, checks: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """``[row, task, outcome]``: the log chance of each answer, by some of the checks."""
        truth, given = self.truth[checks], self.answers[checks]
        if self.multilabel:
            found = pooled_rates((truth & given).sum(axis=0), truth.sum(axis=0))
            spared = pooled_rates((~truth & ~given).sum(axis=0), (~truth).sum(axis=0))
            says_yes = np.column_stack([1 - spared, found])
            return np.log(np.where(answers[:, :, None], says_yes, 1 - says_yes))
        size = truth.shape[1]
        counts = np.zeros((size, size + 1))
        np.add.at(counts, (truth.argmax(axis=1), self._symbols(given)[:, 0]), 1)
        return np.log(confusion_chances(counts)).T[self._symbols(answers)]

    def _symbols(self, members: np.ndarray) -> np.ndarray:
        if self.multilabel:
            return members.astype(np.int64)
        return np.where(members.any(axis=1), members.argmax(axis=1), members.shape[1])[:, None]

    def _at_truth(self, values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values, self._symbols(self.truth)[:, :, None], 2)[:, :, 0]

    def _as_tasks(self, logits: np.ndarray) -> np.ndarray:
        return np.stack([0 * logits, logits], axis=2) if self.multilabel else logits[:, None]

    def _as_logits(self, values: np.ndarray) -> np.ndarray:
        if self.multilabel:
            return values[:, :, 1] - values[:, :, 0]
        return values[:, 0] - values[:, 0].mean(axis=1, keepdims=True)


def pooled_rates(hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Each class's rate of hits, drawn towards the common rate as far as the classes look alike."""
    common = (hits.sum() + _PRIOR_RIGHT) / (totals.sum() + _PRIOR_RIGHT + _PRIOR_WRONG)
    right, wrong = _POOLINGS * common, _POOLINGS * (1 - common)
    fits = (betaln(right + hits, wrong + totals - hits) - betaln(right, wrong)).sum(axis=1)
    return softmax(fits) @ ((right + hits) / (_POOLINGS + totals))


def confusion_chances(counts: np.ndarray) -> np.ndarray:
    """From ``counts[class, answer]`` to each answer's chance. The last answer is "none"."""
    own = np.eye(*counts.shape)
    right = pooled_rates(counts.diagonal(), counts.sum(axis=1))[:, None]
    mistakes = counts * (1 - own)
    usual = (mistakes.sum(axis=0) + np.append(np.ones(len(counts)), 0.3)) * (1 - own)
    mistakes += _SCATTER * usual / usual.sum(axis=1, keepdims=True)
    return right * own + (1 - right) * mistakes / mistakes.sum(axis=1, keepdims=True)


def _mean_factor(fits: np.ndarray) -> float:
    """The posterior mean, given each factor's log likelihood."""
    return float(softmax(fits - (np.log(_FACTORS) / _FACTOR_SPREAD) ** 2 / 2) @ _FACTORS)
