"""What the texts add to a trend's figures: the phrases behind changes, new topics and quotes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np

from gallae.analysis.quotes import masked_quotes, personal_terms
from gallae.exploration.findings import Driver, Findings, Quote, ShareChange, Topic
from gallae.exploration.naming import grown_phrases
from gallae.exploration.new_topics import find_new_topics
from gallae.exploration.periods import Periods
from gallae.exploration.quotes import QuotedSentence, typical_quotes
from gallae.report.shell import shorten
from gallae.runtime.messages import Message
from gallae.runtime.reporter import progress
from gallae.text.boilerplate import sentences
from gallae.text.masking import mask_texts, unpadded, without_details
from gallae.text.sentences import has_hangul
from gallae.training.counted_texts import bodies_of

_EXPLAINED, _DRIVERS, _QUOTES = 6, 3, 3
_COMPARED = 300
# Quotes are chosen among _QUOTABLE texts, and cut to _QUOTE characters.
_QUOTABLE, _QUOTE = 200, 200
# _OFFERED sentences are tried for each quote, since some only repeat another.
_OFFERED, _ALIKE = 5, 0.55
# A phrase is passed over if this share of its rows hold an earlier one.
_SAME_ROWS = 0.6
# A change is put down to a segment that holds _MOST of it, if that is also _BEYOND more than the
# segment's share of the rows.
_MOST, _BEYOND = 0.6, 0.25


class _Texts:
    """The texts, of which nothing is shown unmasked if ``mask`` is set.

    Finding people's names is slow, so it is done only for the few texts that are to be shown.
    """

    def __init__(self, texts: list[str], mask: bool) -> None:
        self.texts, self.mask = without_details(texts) if mask else texts, mask
        self._given = texts

    def of(self, rows: np.ndarray) -> list[str]:
        return [self.texts[row] for row in rows.tolist()]

    def holding(self, phrase: str, rows: np.ndarray) -> np.ndarray:
        pattern = _pattern(phrase)
        return rows[np.array([bool(pattern.search(text)) for text in self.of(rows)], bool)]

    def quotes(self, rows: np.ndarray, phrases: Sequence[str], count: int) -> list[Quote]:
        rows = rows[:: len(rows) // _QUOTABLE + 1]
        texts = [self._given[row] for row in rows.tolist()]
        if self.mask:
            texts = list(map(unpadded, mask_texts(texts)))
        offered = typical_quotes(bodies_of(texts), phrases, _OFFERED * count)
        patterns = list(map(_pattern, phrases))
        telling = [x for x in offered if any(each.search(x.sentence) for each in patterns)]
        found: list[QuotedSentence] = []
        for quote in telling or offered:
            if len(found) < count and not any(_are_alike(quote.sentence, x) for _, x in found):
                found.append(quote)
        said = [sentence for _, sentence in found]
        said = masked_quotes(said, _QUOTE) if self.mask else [shorten(x, _QUOTE) for x in said]
        return [Quote(int(rows[at]), text) for (at, _), text in zip(found, said, strict=True)]

    def impersonal(self, phrases: list[str], rows: np.ndarray) -> list[str]:
        hidden = personal_terms(phrases, self.of(rows)) if self.mask else ()
        return [phrase for phrase in phrases if phrase not in hidden]


def _are_alike(one: str, other: str) -> bool:
    return SequenceMatcher(None, one[:_QUOTE].split(), other[:_QUOTE].split()).ratio() > _ALIKE


def _pattern(phrase: str) -> re.Pattern[str]:
    """Korean is spaced freely, and its words take endings."""
    if has_hangul(phrase):
        return re.compile(r"\s*".join(map(re.escape, "".join(phrase.split()))), re.IGNORECASE)
    words = r"\W+".join(map(re.escape, phrase.split()))
    return re.compile(rf"(?<![a-z]){words}(?![a-z])", re.IGNORECASE)


def new_topics(texts: list[str], periods: Periods, mask: bool) -> list[Topic]:
    """The latest first, and of those the largest. They depend on no model and no label."""
    if len(periods.names) < 2:
        return []
    own, topics = _Texts(texts, mask), []
    for found in find_new_topics(own.texts, periods.numbers):
        rows = np.array(found.positions)
        names = own.impersonal([found.name, *found.phrases], rows)
        quotes = own.quotes(rows, found.phrases, _QUOTES)
        name = names[0] if names else quotes[0].text
        topics.append(Topic(found.period, name, rows, quotes, found.since))
    return topics


def explained(findings: Findings, topics: list[Topic], texts: list[str], mask: bool) -> Findings:
    """The findings, with the new topics, and with what drove the leading changes."""
    own, latest = _Texts(texts, mask), len(findings.table.rows) - 1
    findings = replace(findings, topics=topics)
    # A fall needs no story of its own if other classes grew, or if it ends an earlier rise.
    real = [
        change
        for change in findings.distinct_changes()
        if not findings.is_diluted(change)
        and (change.period == latest or not findings.ends_rise(change))
    ]
    leading = sorted(real, key=lambda x: (x.period < latest, not x.rose))[:_EXPLAINED]
    changes: list[ShareChange] = []
    for change in leading:
        progress(Message("Finding what drove the changes"), len(changes) / len(leading))
        changes.append(_explained(change, findings, own))
    changes += [change for change in findings.changes if change not in leading]
    return replace(findings, changes=changes)


def _explained(change: ShareChange, findings: Findings, texts: _Texts) -> ShareChange:
    before, after = (findings.positions(f"p{at}.c{change.column}") for at in change.periods)
    more, fewer = (after, before) if change.rose else (before, after)
    drivers: list[Driver] = []
    covered = np.zeros(0, np.int64)
    # Phrases are drawn from the first texts, so those must not be the period's first days.
    random = np.random.default_rng(0)
    high, low = (bodies_of(texts.of(random.permutation(x)[:_COMPARED])) for x in (more, fewer))
    grown = [each.phrase for each in grown_phrases(high, low)]
    for phrase in texts.impersonal(grown, more):
        rows = texts.holding(phrase, more)
        fresh = np.setdiff1d(rows, covered)
        if len(fresh) <= (1 - _SAME_ROWS) * len(rows):
            continue
        quotes = texts.quotes(fresh, [phrase], 2)
        earlier, later = (texts.holding(phrase, own) for own in (before, after))
        drivers.append(Driver(phrase, earlier, later, quotes))
        covered = np.union1d(covered, rows)
        if len(drivers) == _DRIVERS:
            break
    quotes = [] if drivers or not len(more) else texts.quotes(more, (), _QUOTES)
    segment = _segment(findings, change, before, after)
    sizes = findings.table.rows[list(change.periods)]
    growth = len(after) - len(before) * sizes[1] / sizes[0]
    parts = [len(np.intersect1d(topic.rows, after)) for topic in findings.topics]
    topic = int(np.argmax(parts)) if 0 < _MOST * growth <= max(parts, default=0) else None
    return change._replace(
        explained=True, drivers=drivers, quotes=quotes, segment=segment, topic=topic
    )


def _segment(
    findings: Findings, change: ShareChange, before: np.ndarray, after: np.ndarray
) -> tuple[int, int] | None:
    """The breakdown and the segment that hold far more than their part of a change, if any do."""
    sizes, found = findings.table.rows[list(change.periods)], []
    for number, (_, values, table) in enumerate(findings.breakdowns):
        earlier, later = (
            np.bincount(table.cells[np.searchsorted(findings.counted, rows)], minlength=len(values))
            for rows in (before, after)
        )
        moved = np.sign(change.score) * (later / sizes[1] - earlier / sizes[0])
        within = np.isin(findings.table.cells, change.periods)
        usual = np.bincount(table.cells[within], minlength=len(values)) / within.sum()
        excess = moved - usual * moved.sum()
        variance = later / sizes[1] ** 2 + earlier / sizes[0] ** 2
        error = np.sqrt((1 - 2 * usual) * variance + usual**2 * variance.sum())
        clear = (moved >= _MOST * moved.sum()) & (
            excess > np.maximum(_BEYOND * moved.sum(), 3 * error)
        )
        found += [
            (excess[at], number, at) for at in np.flatnonzero(clear & (moved.sum() > 0)).tolist()
        ]
    return max(found)[1:] if found else None


def unmasked(findings: Findings, texts: list[str]) -> Findings:
    """The same findings for the texts' owner, with each quote as its row has it."""

    def whole(quotes: Sequence[Quote]) -> list[Quote]:
        return [Quote(row, _as_written(said, texts[row])) for row, said in quotes]

    changes = [
        change._replace(
            quotes=whole(change.quotes),
            drivers=[x._replace(quotes=whole(x.quotes)) for x in change.drivers],
        )
        for change in findings.changes
    ]
    topics = [topic._replace(quotes=whole(topic.quotes)) for topic in findings.topics]
    return replace(findings, changes=changes, topics=topics)


def _as_written(quote: str, text: str) -> str:
    if quote.removesuffix("…") in " ".join(text.split()):
        return quote
    own = (shorten(" ".join(x.split()), _QUOTE) for x in sentences(text) or [text])
    return max(own, key=lambda each: SequenceMatcher(None, each, quote).ratio())
