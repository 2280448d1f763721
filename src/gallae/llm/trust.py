"""How far a language model's answers count, judged on the rows that people labelled.

An answer is evidence: Bayes' rule adds the log of its chance under each class to gallae's own
logits. So it overrules gallae only where gallae is less sure than the language model is reliable.

Answers and true labels are ``members[row, label]``, and a row without a label is the answer that
no class fits. Inside, a row is one task with many outcomes, or a task of yes or no for each label.
"""

from dataclasses import dataclass, replace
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
# The factors by which evidence may be scaled, and the log of their chances before any row.
_FACTORS = np.exp(np.linspace(-2.0, 0.6, 27))
_FACTOR_PRIOR = -((np.log(_FACTORS) / 0.35) ** 2) / 2
# The shares of further noise that are tried, and the mean of their prior.
_NOISES, _USUAL_NOISE = np.linspace(0, 0.7, 20) ** 2, 0.15
_PARTS = 10


@dataclass(frozen=True, eq=False)
class Trust:
    """The checks: people's ``truth``, the ``answers``, and gallae's held-out ``logits``.

    ``noise`` is the share of answers that are taken to be random, beyond what the checks showed.
    """

    truth: np.ndarray
    answers: np.ndarray
    logits: np.ndarray
    multilabel: bool
    noise: float = 0.0

    @property
    def earned(self) -> bool:
        """Whether the answers tell more of a row's class than a habit of answering would."""
        symbols = self._symbols(self.answers)
        alike = np.array([(symbols == own).sum(axis=0) for own in symbols]).reshape(symbols.shape)
        by_habit = np.log((alike - 0.5) / (len(symbols) - 1 + self._outcomes / 2))
        evidence = self._at_truth(self._cross_fitted).sum() - by_habit.sum()
        return bool(evidence > (_CONVINCING if len(symbols) >= ENOUGH_CHECKS else -_CONVINCING))

    def weighed(self, logits: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """The logits of other rows once their answers are known."""
        evidence = self._evidence(np.ones(len(self.truth), bool), answers)
        return logits + min(_mean_factor(self._fits.sum(axis=1)), 1) * self._as_logits(evidence)

    def weighed_checks(self) -> np.ndarray:
        """The same for the checks, each weighed by what the other checks showed."""
        factors = [_mean_factor(self._fits[:, self._parts != x].sum(axis=1)) for x in self._parts]
        return self.logits + np.minimum(factors, 1)[:, None] * self._as_logits(self._cross_fitted)

    def reconciled(self, logits: np.ndarray, answers: np.ndarray) -> tuple["Trust", float]:
        """This trust and a factor for gallae's logits, under which other rows' answers are likely.

        If the two disagree more than they should, then easy labelled rows have made gallae too
        sure, or lucky checks have flattered the language model. Its mistakes show even where gallae
        is surest, which tells the causes apart.
        """
        chances = np.exp(self._evidence(np.ones(len(self.truth), bool), answers))
        checked = np.exp(self._at_truth(self._cross_fitted)).ravel()
        tasks, fits = self._as_tasks(logits), []
        for factor in _FACTORS:
            found = np.append((softmax(factor * tasks, axis=2) * chances).sum(axis=2), checked)
            fits.append(np.log(self._blurred(found, _NOISES[:, None])).sum(axis=1))
        joint = np.array(fits) - _NOISES / _USUAL_NOISE
        noise = softmax(logsumexp(joint + _FACTOR_PRIOR[:, None], axis=0)) @ _NOISES
        return replace(self, noise=float(noise)), _mean_factor(logsumexp(joint, axis=1))

    def _blurred(self, chances: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
        return (1 - noise) * chances + noise / self._outcomes

    @property
    def _outcomes(self) -> int:
        return 2 if self.multilabel else self.truth.shape[1]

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
            chances = np.where(answers[:, :, None], says_yes, 1 - says_yes)
            return np.log(self._blurred(chances, self.noise))
        size = truth.shape[1]
        counts = np.zeros((size, size + 1))
        np.add.at(counts, (truth.argmax(axis=1), self._symbols(given)[:, 0]), 1)
        return np.log(self._blurred(confusion_chances(counts), self.noise)).T[
            self._symbols(answers)
        ]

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
    return float(softmax(fits + _FACTOR_PRIOR) @ _FACTORS)
