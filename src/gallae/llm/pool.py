"""The rows that a language model may be asked about, and a quick model that says which to ask."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gallae.classify.neighborhoods import k_means
from gallae.evaluation.splits import TRAIN_ONLY, kfold, sample_rows
from gallae.llm.answers import LlmAnswers, among
from gallae.llm.trust import Trust
from gallae.model.batch import TextBatch
from gallae.model.familiarity import text_hashes
from gallae.model.model import classifier_of
from gallae.runtime.messages import Message
from gallae.runtime.reporter import progress
from gallae.sheets.record import Choice
from gallae.training.blending import Calibrator
from gallae.training.counted_texts import TextSpace
from gallae.training.forecasting import representation_of
from gallae.training.learners.base import build_scorers, trust_of
from gallae.training.near_copies import near_copies
from gallae.training.representation import Representation
from gallae.training.run import TrainingRun, fit_held_out
from gallae.training.splitting import Split

_MOST_LABELLED, _MOST_BLANK = 3000, 10_000
# The quick model is kernel ridge regression on at most so many rows.
_MOST_FITTED, _PENALTY, _INTERCEPT = 1500, 0.7, 0.2
_OPENING, _FOLDS = 2000, 5
# A round takes one row from each cluster of so many times as many unsure rows.
_VARIETY = 3
# Once no class has fitted so many rows, others like them aren't worth asking about.
_FEWEST_UNFIT = 10
# The examples beyond the nearest one sway a model too.
_OTHER_EXAMPLES = 1.5
_SHUFFLES, _BEYOND_CHANCE = 100, 3.3


@dataclass(frozen=True, eq=False)
class RowPool:
    """Distinct texts: first ``labelled`` rows of the data set, and then ``blank`` ones.

    ``labelled`` are places in its ``batch``, and ``blank`` in its ``unlabelled``. The other arrays
    have an entry for each text. ``logits`` are gallae's alone, held out where a row is ``scored``.
    Near-copies share a number in ``groups``.
    """

    run: TrainingRun
    labelled: np.ndarray
    blank: np.ndarray
    batch: TextBatch
    hashes: np.ndarray
    copies: np.ndarray
    logits: np.ndarray
    scored: np.ndarray
    #: The share of the blank texts that are here.
    share: float
    #: The labelled rows whose labels may not be used.
    hidden: np.ndarray

    @classmethod
    def of(cls, run: TrainingRun, wanted: int, earlier: LlmAnswers | None = None) -> "RowPool":
        """There is room to choose among many times the ``wanted`` number of rows."""
        progress(Message("Choosing rows to ask the language model about"))
        dataset, own = run.dataset, classifier_of(run.model)
        first = np.sort(np.unique(dataset.hashes, return_index=True)[1])
        in_sample = np.isin(dataset.rows[first], [x for y in dataset.record.draws for x in y.rows])
        labelled = np.union1d(first[sample_rows(len(first), _MOST_LABELLED)], first[in_sample])
        hashes = text_hashes(dataset.unlabelled.normalized())[dataset.blank]
        hashes, first, copies = np.unique(hashes, return_index=True, return_counts=True)
        new = np.flatnonzero(~np.isin(hashes, dataset.hashes))
        # Hashes are in a random order, which is the same however the sheet is sorted.
        kept = new[: max(_MOST_BLANK, 3 * wanted)]
        kept = np.union1d(kept, new[among(hashes[new], earlier.labels if earlier else ())])
        blank = dataset.blank[first[kept]]
        batch = dataset.batch.take(labelled).followed_by(dataset.unlabelled.take(blank))
        logits, scored = own.logits(batch), np.zeros(len(batch), bool)
        _, here, held = np.intersect1d(dataset.rows[labelled], run.validated.rows, True, True)
        logits[here], scored[here] = run.validated.outcome.logits[held], True
        # A model that nothing validated has too few labels to hold any out.
        scored[: len(labelled)] |= not len(run.validated.rows)
        return cls(
            run,
            labelled,
            blank,
            batch,
            np.append(dataset.hashes[labelled], hashes[kept]),
            np.append(np.ones(len(labelled)), copies[kept]),
            logits.astype(np.float32),
            scored,
            len(kept) / len(new) if len(new) else 1.0,
            np.zeros(len(labelled), bool),
        )

    def without(self, held: np.ndarray, rows: np.ndarray) -> "RowPool":
        """The pool as these blank ``rows`` would have it if the ``held`` rows had no label."""
        rest, options = self.run.dataset.take(np.flatnonzero(~held)), self.run.options
        groups = rest.groups if np.ptp(rest.groups) else None
        split = Split(kfold(rest.truth, _FOLDS, groups, options.seed), self.run.split.name)
        fitted = fit_held_out(rest, split, options)
        scores = np.hstack([each.scores for each in fitted])
        calibrator = Calibrator(scores, rest.truth[split.held], rest.labels, trust=trust_of(fitted))
        scorers, bias = build_scorers(fitted, *calibrator.fit(np.arange(len(scores))))
        logits, batch = self.logits.copy(), self.batch.take(rows)
        logits[rows] = sum((each.scores(batch) for each in scorers), bias)
        other = replace(self, logits=logits, hidden=held[self.labelled])
        # These are slow to work out, and depend on no label.
        vars(other).update(space=self.space, labelling=self.labelling)
        return other

    def __len__(self) -> int:
        return len(self.hashes)

    @cached_property
    def truth(self) -> np.ndarray:
        """``members`` of the labelled rows."""
        return self.run.dataset.members[self.labelled]

    @cached_property
    def labelling(self) -> Representation:
        return representation_of(self.run.dataset)

    @cached_property
    def typical(self) -> np.ndarray:
        """Which labelled rows represent the blank ones."""
        return self.labelling.members[self.labelled]

    @cached_property
    def witnesses(self) -> np.ndarray:
        """Which labelled rows can judge an answer. An accepted guess may be that very answer."""
        typed = self.labelling.chosen_by(*set(Choice) - {Choice.GROUP})
        scored = self.scored[: len(self.labelled)] & ~self.hidden
        return typed[self.run.dataset.rows[self.labelled]] & scored

    @cached_property
    def unlisted(self) -> np.ndarray:
        """``[row of the data set, label]``: whether the class is known through this row alone.

        Such rows stand for the blank rows of classes that nobody has named, which no answer can
        get right. So they must not be scored by what the answers say or teach of their class.
        """
        dataset, members = self.run.dataset, self.run.dataset.members
        named = [dataset.labels.find(name) for name, _ in self.run.options.classes]
        lonely = [
            number not in named and len(set(dataset.groups[own].tolist())) == 1
            for number, own in enumerate(members.T)
        ]
        return members & lonely

    @cached_property
    def groups(self) -> np.ndarray:
        return near_copies(self.batch.normalized(), self.hashes)

    @cached_property
    def space(self) -> TextSpace:
        return TextSpace([text[:_OPENING] for text in self.batch.texts])

    def cosines(self, rows: Any, others: np.ndarray) -> np.ndarray:
        vectors, terms = self.space.vectors, self.space.terms
        return vectors[rows] @ vectors[others].T + (terms[rows] @ terms[others].T).toarray()

    def trust(self, answers: LlmAnswers, logits: np.ndarray) -> tuple[Trust, np.ndarray]:
        """From the labelled rows that have an answer, whose places come second."""
        labels = self.run.dataset.labels
        answered, members = answers.members(self.hashes[: len(self.labelled)], labels)
        rows = np.flatnonzero(answered & self.witnesses)
        return Trust(self.truth[rows], members[rows], logits[rows], labels.multilabel), rows

    def answered(self, answers: LlmAnswers) -> tuple[np.ndarray, np.ndarray]:
        """The blank rows for which a class was named, and those answers as ``members``."""
        start, labels = len(self.labelled), self.run.dataset.labels
        answered, members = answers.members(self.hashes[start:], labels)
        rows = np.flatnonzero(answered & (labels.multilabel | members.any(axis=1)))
        return start + rows, members[rows]

    def weighed(self, answers: LlmAnswers, logits: np.ndarray) -> np.ndarray:
        """The logits of the ``answered`` rows once their answers are known."""
        rows, given = self.answered(answers)
        trust, factor = self.trust(answers, logits)[0].reconciled(logits[rows], given)
        return trust.weighed(factor * logits[rows], given)

    def given(self, answers: LlmAnswers) -> dict[int, list[str]]:
        """The answer for each blank row that has one, by the row's position."""
        dataset = self.run.dataset
        hashes = text_hashes(dataset.unlabelled.normalized())[dataset.blank].tolist()
        pairs = zip(dataset.unlabelled_rows[dataset.blank].tolist(), hashes, strict=True)
        return {row: answers.labels[key] for row, key in pairs if key in answers.labels}

    def fitting_no_class(self, answers: LlmAnswers) -> list[int]:
        """Where a row may have several labels, having none is an answer like any other."""
        given = {} if self.run.dataset.labels.multilabel else self.given(answers)
        return [row for row, names in given.items() if not names]

    def relearnt(self, answers: LlmAnswers, logits: np.ndarray) -> np.ndarray:
        """Each row's logits from all the other rows' labels and answers, given the last ones."""
        labels, asked = self.run.dataset.labels, self.answered(answers)[0]
        if not len(asked):
            return logits
        weighed = self.weighed(answers, logits)
        rows = np.append(np.flatnonzero(~self.hidden), asked)
        targets = np.vstack([self.truth[~self.hidden], labels.probabilities(weighed)])
        targets = targets.astype(np.float32)
        kept = sample_rows(len(rows), _MOST_FITTED)
        rows, targets = rows[kept], targets[kept]
        scores = self._regressed(rows, targets)
        both = np.stack([scores - 0.5 * labels.multilabel, self.logits], axis=1)
        likeliest = labels.plain_choice(targets - 0.5)
        calibrator = Calibrator(both[rows], likeliest, labels, trust=np.array([1, np.nan]))
        held_out = self.scored[rows] | (rows >= len(self.labelled))
        return calibrator.fit(np.flatnonzero(held_out)).apply(both).astype(np.float32)

    def _regressed(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Each row's scores, which for these ``rows`` leave their own targets out."""
        gram = self.cosines(rows, rows) + _INTERCEPT + _PENALTY * np.eye(len(rows))
        inverse = np.linalg.inv(gram).astype(np.float32)
        duals, (vectors, terms) = inverse @ targets, (self.space.vectors, self.space.terms)
        scores = vectors @ (vectors[rows].T @ duals) + terms @ (terms[rows].T @ duals)
        scores += _INTERCEPT * duals.sum(axis=0)
        scores[rows] = targets - duals / inverse.diagonal()[:, None]
        return scores

    def answerable(self, answers: LlmAnswers) -> np.ndarray:
        """Roughly each row's chance of getting a class, by the answers for the rows like it."""
        labels = self.run.dataset.labels
        answered, members = answers.members(self.hashes, labels)
        rows = np.flatnonzero(answered)[sample_rows(int(answered.sum()), _MOST_FITTED)]
        unfit = np.logical_not(members[rows].any(axis=1, keepdims=True))
        if labels.multilabel or unfit.sum() < _FEWEST_UNFIT:
            return np.ones(len(self))
        return np.clip(1 - self._regressed(rows, unfit.astype(np.float32))[:, 0], 0.02, 1)

    def doubts(self, logits: np.ndarray, rival: np.ndarray) -> np.ndarray:
        """How far the ``logits`` and a ``rival`` together doubt the former's choices."""
        labels = self.run.dataset.labels
        chosen, chances = labels.plain_choice(logits), labels.probabilities((logits + rival) / 2)
        sure = labels.chances_of(chosen, chances)
        if labels.multilabel:
            return 1 - sure.prod(axis=1)
        return 1 - sure + np.where(labels.members(chosen), 0, chances).max(axis=1)

    def worthiest(self, worth: np.ndarray, rows: np.ndarray, count: int, vary: bool) -> list[int]:
        """So many of these rows. With ``vary`` they are unlike each other, and so teach more."""
        rows = rows[np.argsort(-(worth * np.sqrt(self.copies))[rows], kind="stable")]
        if vary and len(rows := rows[: _VARIETY * count]) > count:
            clusters = k_means(self.space.vectors[rows], count, seed=0, rounds=5)[0]
            first = np.sort(np.unique(clusters, return_index=True)[1])
            rows = np.append(rows[first], np.delete(rows, first))
        return rows[:count].tolist()

    def folds_of(self, rows: np.ndarray, answers: LlmAnswers) -> np.ndarray:
        """The fold in which each answered row is held out, which is mostly a random one.

        A model that repeats its examples would bring a held-out row's label back to it through the
        answers nearby. So as often as it was seen to repeat a wrong example, an answer that
        repeats its example is held out with that example.
        """
        split, start = self.run.split, len(self.labelled)
        folds = (self.hashes[rows] % np.uint64(max(split.size, 1))).astype(np.int64)
        folds = folds if split.size > 1 else np.full(len(rows), TRAIN_ONLY)
        places = {key: place for place, key in enumerate(self.hashes[:start].tolist())}
        nearest = np.array(
            [places.get(answers.nearest.get(x, 0), -1) for x in self.hashes.tolist()]
        )
        answered, members = answers.members(self.hashes, self.run.dataset.labels)
        shown = answered & (nearest >= 0)
        repeats = shown & (members == self.truth[nearest]).all(axis=1)
        misled = shown[:start] & (self.truth != self.truth[nearest[:start]]).any(axis=1)
        sway = _OTHER_EXAMPLES * (repeats[:start][misled].sum() + 0.2) / (misled.sum() + 2)
        bound = repeats[rows] & (np.random.default_rng(0).random(len(rows)) < sway)
        return np.where(bound, split.folds[self.labelled[nearest[rows]]], folds)

    def follows_texts(self, answers: LlmAnswers) -> bool:
        """Whether like texts get like answers, beyond chance. This needs no label."""
        rows, given = self.answered(answers)
        rows, given = rows[:_MOST_FITTED], given[:_MOST_FITTED].astype(np.float32)
        if len(np.unique(given, axis=0)) < 2:
            return False
        given -= given.mean(axis=0)
        cosines, logits = self.cosines(rows, rows), self.logits[rows]
        cosines -= cosines.mean(axis=0) + cosines.mean(axis=1)[:, None] - cosines.mean()
        np.fill_diagonal(cosines, 0)
        # The texts may be like each other, or like the description of the class that was named.
        random = np.random.default_rng(0)
        orders = [given, *(random.permutation(given) for _ in range(_SHUFFLES))]
        fits = np.array([[np.vdot(cosines @ x, x), np.vdot(logits, x)] for x in orders])
        return bool(np.any(fits[0] > fits[1:].mean(axis=0) + _BEYOND_CHANCE * fits[1:].std(axis=0)))
