"""Asking: first about labelled rows, as a check, and then in rounds where gallae is unsure."""

from collections import Counter
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from math import ceil

import numpy as np

from gallae.analysis.quotes import masked_quotes
from gallae.llm.answers import LlmAnswers, among
from gallae.llm.chat import FAILED, Chat, ChatQuestion
from gallae.llm.lessons import AnswerFit
from gallae.llm.pool import RowPool
from gallae.llm.prompts import LONGEST_ROW, LabelPrompt
from gallae.llm.trust import ENOUGH_CHECKS
from gallae.model.model import classifier_of
from gallae.runtime.messages import Message
from gallae.runtime.reporter import Cancelled, announce, note
from gallae.runtime.threads import one_blas_thread

# As shares of the requests. The first rounds teach, and the quick model chooses their rows. The
# last ones mend the guesses that are likeliest to be wrong, so the model itself is fitted for them.
_TEACHING_ROUND, _MENDING_ROUND, _MENDING = 1 / 8, 1 / 6, 1 / 2
_SMALLEST = 10
# With more labelled rows than this, a few answers hardly change the model, and fitting it is slow.
_MOST_REFITTED = 5000
# One row in so many is a check, up to a limit. A doubtful result is followed by more of them.
_CHECK_EVERY, _MOST_CHECKS, _MORE_CHECKS, _DOUBTFUL = 20, 100, 3, 0.75
# Labelled rows that take part in the rounds: so many, or one for so many blank rows.
_JUDGES, _BLANK_A_JUDGE = 150, 10
# Asking ends once so many answers in a row have changed no guess.
_SETTLED = 100
# Without labels to check it, a model gets at least so many rows to show that it reads the texts.
_PROBATION = 100
_EXAMPLES, _DESCRIBED = 5, 20


class Interview:
    """Labelled rows take part in the rounds as if they were blank, with their held-out scores.

    They then show how right the blank rows are, both those that were chosen and those that weren't.
    """

    def __init__(self, pool: RowPool, chat: Chat, earlier: LlmAnswers | None = None) -> None:
        """Another model's ``earlier`` answers are dropped, since each earns its own trust."""
        self.pool, self.chat, self.answers = pool, chat, LlmAnswers(chat.model.name)
        if earlier is not None and earlier.model == chat.model.name:
            self.answers = replace(deepcopy(earlier), stopped=None)
        self._prompt, self._start = LabelPrompt(pool.run.dataset.labels), len(pool.labelled)
        #: Each row that was asked about in this run, and why it has no answer if it has none.
        self._asked: dict[int, str | None] = {}
        self._masked: dict[int, str] = {}
        self._known = among(pool.hashes, self.answers.labels)
        rows = np.append(self._judges, self._blank) if len(self._blank) else self._blank
        self._total = min(chat.model.rows, int(np.sum(~self._known[rows])))

    @one_blas_thread
    def run(self) -> LlmAnswers:
        pool, answers = self.pool, self.answers
        if not self._total:
            note(Message("There is no blank row to ask the language model about."))
            return answers
        announce(self.chat.model.statement(self._total, self._start))
        passed_over = np.setdiff1d(pool.run.dataset.hashes, pool.hashes[self._judges])
        answers.passed_over = sorted({*answers.passed_over, *passed_over.tolist()})
        try:
            if self._check() and self._probation():
                self._ask_in_rounds()
            else:
                answers.stopped = "useless"
        except Cancelled:
            # The finished rounds are kept, and the cache has the rest.
            answers.stopped = "cancelled"
        answers.stopped = "failed" if self.chat.failure else answers.stopped
        answers.usage = dict(self.chat.usage)
        answers.unanswered = dict(Counter(filter(None, self._asked.values())))
        if cut := sum(len(pool.batch.texts[row]) > LONGEST_ROW for row in self._asked):
            note(
                Message(
                    "Of {rows:,} long {rows:text|texts}, only the first {most:,} characters were "
                    "sent.",
                    rows=cut,
                    most=LONGEST_ROW,
                )
            )
        return answers

    @cached_property
    def _judges(self) -> np.ndarray:
        """Held-out rows in a random order, and first those that represent the blank ones."""
        pool = self.pool
        rows = np.flatnonzero(pool.witnesses)
        luck = np.random.default_rng(pool.run.options.seed).random(len(rows))
        most = max(_JUDGES, int(len(pool.blank) / pool.share) // _BLANK_A_JUDGE)
        return rows[np.lexsort([luck, ~pool.typical[rows]])][:most]

    @cached_property
    def _blank(self) -> np.ndarray:
        """One of each set of near-copies, unless one of them is labelled or a rule decides it."""
        pool = self.pool
        first = np.sort(np.unique(pool.groups, return_index=True)[1])
        rules = classifier_of(pool.run.model).rules
        return first[(first >= self._start) & ~rules.settled(rules.fired(pool.batch.shown))[first]]

    def _check(self) -> bool:
        """Whether the language model has earned trust."""
        pool, room = self.pool, self.chat.model.rows
        size = int(np.clip(room // _CHECK_EVERY, ENOUGH_CHECKS, _MOST_CHECKS))
        for most in (size, _MORE_CHECKS * size):
            rows = self._judges[: min(most, room // 2)].tolist()
            self._ask(rows)
            # A server's error is no mistake of the model's.
            rows = [row for row in rows if self._asked.get(row) != FAILED]
            self.answers.checks = self._hashes_of_asked(rows)
            trust = pool.trust(self.answers, pool.logits)[0]
            agreed = np.count_nonzero((trust.truth == trust.answers).all(axis=1))
            if trust.earned and agreed >= _DOUBTFUL * len(rows):
                break
        # A model that leaves most rows unanswered has shown nothing.
        return trust.earned and (len(rows) < ENOUGH_CHECKS or 2 * len(trust.truth) >= len(rows))

    def _probation(self) -> bool:
        """With too few checks, the answers for random rows must at least depend on the texts."""
        pool, answers = self.pool, self.answers
        if len(answers.checks) >= ENOUGH_CHECKS or self._total < _PROBATION:
            return True
        # The pool's blank rows are in a random order.
        size, most = _PROBATION // 2, max(self._total // 2, _PROBATION)
        for start in range(0, most, size):
            self._ask(rows := self._blank[start : start + size].tolist())
            answers.chosen += self._hashes_of_asked(rows)
            if (passed := pool.follows_texts(answers)) or not answers.labels:
                return passed
        return False

    def _ask_in_rounds(self) -> None:
        pool, answers = self.pool, self.answers
        own = logits = pool.relearnt(answers, pool.logits)
        # A labelled row must be no likelier to be chosen than a blank one of a sheet too large.
        judges = self._judges[: round(len(self._judges) * pool.share)]
        open_rows, quiet = np.append(judges, self._blank), 0
        open_rows = open_rows[~among(pool.hashes[open_rows], answers.chosen)]
        whole = self._total - len(self._asked)
        while (room := self._total - len(self._asked)) and not self.chat.failure:
            if not np.any(open_rows >= self._start):
                return
            teaching = room > _MENDING * whole + 1
            size = max(ceil(whole * (_TEACHING_ROUND if teaching else _MENDING_ROUND)), _SMALLEST)
            size = room if room < size + _SMALLEST else size
            if teaching or len(pool.run.dataset.truth) > _MOST_REFITTED:
                own = logits
            # A few requests are left over if checks were chosen, and aren't worth a training.
            elif room >= _SMALLEST:
                fit = AnswerFit(pool, answers, *pool.answered(answers), logits)
                own = fit.pool_logits() if fit.possible else logits
            worth = pool.doubts(own, logits) * pool.answerable(answers)
            rows = pool.worthiest(worth, open_rows, size, vary=teaching)
            self._ask(rows)
            answers.chosen += self._hashes_of_asked(rows)
            open_rows = open_rows[~np.isin(open_rows, rows)]
            quiet = 0 if self._changes(rows, own) else quiet + len(rows)
            if quiet >= _SETTLED and len(self._asked) < self._total - _SMALLEST:
                answers.stopped = "settled"
                return
            logits = pool.relearnt(answers, logits)

    def _hashes_of_asked(self, rows: list[int]) -> list[int]:
        return self.pool.hashes[[x for x in rows if x in self._asked or self._known[x]]].tolist()

    def _changes(self, rows: list[int], logits: np.ndarray) -> bool:
        labels = self.pool.run.dataset.labels
        answered, members = self.answers.members(self.pool.hashes[rows], labels)
        before = logits[rows][answered]
        after = self.pool.trust(self.answers, logits)[0].weighed(before, members[answered])
        return not labels.correct(labels.plain_choice(before), labels.plain_choice(after)).all()

    def _ask(self, rows: list[int]) -> None:
        rows = [row for row in rows if row not in self._asked and not self._known[row]]
        rows = rows[: self._total - len(self._asked)]
        if not rows or self.chat.failure:
            return
        examples, hashes = self._examples(rows), self.pool.hashes
        replies = self.chat.ask(self._questions(rows, examples), len(self._asked), self._total)
        for row, own, reply in zip(rows, examples, replies, strict=True):
            if isinstance(reply, dict):
                self.answers.labels[key := int(hashes[row])] = reply["label"]
                if own:
                    self.answers.nearest[key] = int(hashes[own[-1]])
            if reply is not None:
                self._asked[row] = reply if isinstance(reply, str) else None

    def _questions(self, rows: list[int], examples: list[list[int]]) -> list[ChatQuestion]:
        """Whatever the model's own masking, texts are masked as the quotes of a report are."""
        pool = self.pool
        new = sorted({*rows, *(x for own in examples for x in own)} - self._masked.keys())
        masked = masked_quotes([pool.batch.shown[row] for row in new], LONGEST_ROW)
        self._masked |= zip(new, masked, strict=True)
        labels = pool.run.dataset.labels.decode(pool.run.dataset.truth[pool.labelled])
        return [
            self._prompt.question(
                self._masked[row], [(self._masked[x], labels[x]) for x in own], self._near(row)
            )
            for row, own in zip(rows, examples, strict=True)
        ]

    def _examples(self, rows: list[int]) -> list[list[int]]:
        """Each row's nearest labelled rows, the nearest last. None is a near-copy."""
        pool, labelled = self.pool, np.arange(self._start)
        allowed = pool.groups[rows][:, None] != pool.groups[labelled]
        own = pool.run.dataset.groups[pool.labelled]
        for place, row in enumerate(rows):
            if row < self._start:
                allowed[place] &= own != own[row]
        nearest = np.argsort(np.where(allowed, pool.cosines(rows, labelled), -9), kind="stable")
        pairs = zip(nearest[:, -_EXAMPLES:], allowed, strict=True)
        return [near[fit[near]].tolist() for near, fit in pairs]

    def _near(self, row: int) -> list[int]:
        """The classes whose descriptions are most like the row, if not all can be sent."""
        if not self._prompt.is_long:
            return []
        return np.argsort(-self._class_vectors @ self.pool.space.vectors[row])[:_DESCRIBED].tolist()

    @cached_property
    def _class_vectors(self) -> np.ndarray:
        described = zip(self._prompt.labels, self._prompt.descriptions, strict=True)
        return self.pool.space.vectors_of([f"{name} {about}" for name, about in described])
