"""Transformation-based tagging (Brill 1995): each word's likeliest tag, then rules that mend it.

A rule is a template with a value for each part. Its first part is the tag that it changes.
"""

import heapq
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from gallae.runtime.kernels import kernel
from gallae.runtime.messages import Message
from gallae.runtime.reporter import progress
from gallae.tagging import hashing as h
from gallae.tagging.backoff import SUFFIX_SETTINGS, Backoff, word_keys
from gallae.tagging.batch import TokenBatch, fold
from gallae.tagging.features import Template, as_array
from gallae.tagging.hashing import KeyTable
from gallae.tagging.method import Arrays, Method, Setting, Settings, Stored, TrainingCorpus

# A Brill tagger has no use for these two rows of the attributes, and keeps its own there.
TAG, KNOWN = h.USUAL, h.AMBIGUITY
_EDGE = h.EDGE

_UNKNOWN_WORD: list[Template] = [
    *([(affix + n, 0)] for affix in (h.SUFFIX, h.PREFIX) for n in range(3)),
    *([(attribute, distance)] for attribute in (TAG, h.LOWER) for distance in (-1, 1)),
    [(h.INITIAL, 0), (TAG, -1)],
    [(h.INITIAL, 0), (TAG, 1)],
]
_CONDITIONS: list[Template] = [
    *([(TAG, distance)] for distance in (-1, 1, -2, 2)),
    *([(TAG, a), (TAG, b)] for a, b in ((-1, 1), (-2, -1), (1, 2))),
    *([(h.LOWER, distance)] for distance in (0, -1, 1, -2, 2)),
    *([(h.LOWER, 0), (TAG, distance)] for distance in (-1, 1, -2, 2)),
    *([(h.LOWER, 0), (h.LOWER, distance)] for distance in (-1, 1)),
    *([(h.LOWER, a), (TAG, -a)] for a in (-1, 1)),
    *([(h.SUFFIX + n, 0), (TAG, distance)] for n in (0, 1) for distance in (-1, 1)),
    *([(h.INITIAL, 0), (a, distance)] for a in (TAG, h.INITIAL) for distance in (-1, 1)),
    *([(h.LOWER, 0), (TAG, a), (TAG, b)] for a, b in ((-1, 1), (1, 2))),
    *([(KNOWN, 0), *parts] for parts in _UNKNOWN_WORD),
]

_WORDS = {
    -2: Message("the word two before"),
    -1: Message("the previous word"),
    0: Message("the word"),
    1: Message("the next word"),
    2: Message("the word two after"),
}
_TAGS = {
    -2: Message("the tag two before"),
    -1: Message("the previous tag"),
    1: Message("the next tag"),
    2: Message("the tag two after"),
}
_CLASSES = {
    h.UPPERCASE: Message("a capital"),
    h.LOWERCASE: Message("a small letter"),
    h.DIGIT: Message("a digit"),
    h.HANGUL: Message("Hangul"),
    h.LETTER: Message("a caseless letter"),
    h.SPACE: Message("a space"),
}


def rule_templates(columns: int) -> np.ndarray:
    """Shorter templates come first, so that of two equal rules the simpler is taken."""
    conditions = list(_CONDITIONS)
    for column in range(h.COLUMN, h.COLUMN + columns):
        conditions.append([(column, 0)])
        conditions += [[(column, 0), (a, d)] for a in (TAG, column) for d in (-1, 1)]
        conditions += [[(column, 0), (column, d), (TAG, -1)] for d in (-1, 1)]
    return as_array([[(TAG, 0), *parts] for parts in sorted(conditions, key=len)])


def sentence_numbers(batch: TokenBatch) -> np.ndarray:
    return np.repeat(np.arange(len(batch.offsets) - 1), np.diff(batch.offsets))


@kernel
def value_at(
    attributes: np.ndarray, sentences: np.ndarray, token: int, attribute: int, distance: int
) -> np.uint64:
    other = token + distance
    if 0 <= other < len(sentences) and sentences[other] == sentences[token]:
        return attributes[attribute, other]
    return _EDGE


@kernel
def matches(
    attributes: np.ndarray, sentences: np.ndarray, template: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """The tokens at which a rule's conditions all hold."""
    found = np.empty(len(sentences), np.int64)
    tags, count = attributes[TAG], 0
    for token in range(len(tags)):
        found[count] = token
        count += tags[token] == values[0]
    for part in range(1, len(template)):
        attribute, distance = template[part, 0], template[part, 1]
        if attribute < 0:
            break
        kept = 0
        for token in found[:count]:
            found[kept] = token
            kept += value_at(attributes, sentences, token, attribute, distance) == values[part]
        count = kept
    return found[:count]


@kernel
def apply_rules(
    attributes: np.ndarray,
    sentences: np.ndarray,
    templates: np.ndarray,
    values: np.ndarray,
    results: np.ndarray,
) -> None:
    """Apply each rule in turn. A rule finds all of its tokens before it changes any."""
    for rule in range(len(results)):
        for token in matches(attributes, sentences, templates[rule], values[rule]):
            attributes[TAG, token] = results[rule] + 1


def _spelling(batch: TokenBatch, tags: list[str], at: int, attribute: int) -> str:
    """What a token has for an attribute, whose value in a rule is only a hash."""
    word = fold(unicodedata.normalize("NFC", batch.words[at]))
    if attribute == TAG:
        return tags[int(batch.attributes[TAG, at]) - 1]
    if attribute == h.INITIAL:
        return chr(batch.attributes[attribute, at])
    if attribute >= h.COLUMN:
        return batch.extras[attribute - h.COLUMN][at]
    if h.PREFIX <= attribute < h.SUFFIX:
        return word[: attribute - h.PREFIX + 1]
    return word[h.SUFFIX - attribute - 1 :] if h.SUFFIX <= attribute < h.RUN else word


def _condition(attribute: int, distance: int, value: int, text: str) -> str:
    word = _WORDS.get(distance, distance)
    if value == _EDGE:
        return Message("{word} is outside the sentence", word=word)
    if attribute == TAG:
        return Message("{subject} is {value}", subject=_TAGS.get(distance, distance), value=text)
    if attribute == KNOWN:
        known = Message("{word} is known", word=word)
        return known if value == 2 else Message("{word} is unknown", word=word)
    if attribute >= h.COLUMN:
        word = Message("column {number} of {word}", number=attribute - h.COLUMN + 2, word=word)
    if attribute == h.LOWER or attribute >= h.COLUMN:
        return Message("{subject} is {value}", subject=word, value=repr(text))
    if attribute >= h.SUFFIX:
        return Message("{word} ends with {text!r}", word=word, text=text)
    start = _CLASSES.get(value, repr(text)) if attribute == h.INITIAL else repr(text)
    return Message("{word} starts with {start}", word=word, start=start)


class BrillRule(NamedTuple):
    """``spellings`` holds the text of each of ``values``, and then the resulting tag."""

    template: np.ndarray
    values: np.ndarray
    result: int
    spellings: list[str]

    def in_words(self) -> str:
        parts = zip(self.template.tolist(), self.values.tolist(), self.spellings, strict=False)
        conditions = [_condition(*at, *value) for at, *value in list(parts)[1:] if at[0] >= 0]
        said, *others = conditions or [""]
        for other in others:
            said = Message("{condition} and {another}", condition=said, another=other)
        old, new = self.spellings[0], self.spellings[-1]
        return Message("{old} -> {new} if {conditions}", old=old, new=new, conditions=said)


# All rules are counted afresh once the best gain has fallen to this share of the last count's.
_RECOUNT = 0.6


def _candidates(
    corpus: TrainingCorpus, templates: np.ndarray, least: int
) -> list[tuple[int, int, int]]:
    """Each rule that gains at least ``least``: minus its gain, its template, a token it mends."""
    batch, targets, size = corpus.batch, corpus.targets, len(corpus.tags)
    right = batch.attributes[TAG] == targets + 1
    wrong, found = np.flatnonzero(~right), []
    for number in range(len(templates)):
        keys = h.combine(batch.attributes, batch.offsets, templates[number : number + 1])[0]
        tokens = wrong[keys[wrong] != 0]
        contexts, context = np.unique(keys[tokens], return_inverse=True)
        rules, first, mended = np.unique(
            context * size + targets[tokens], return_index=True, return_counts=True
        )
        spoilt = np.bincount(KeyTable(contexts).find(keys[right]) + 1, minlength=len(contexts) + 1)
        gains = mended - spoilt[rules // size + 1]
        good = gains >= least
        pairs = zip(gains[good].tolist(), tokens[first[good]].tolist(), strict=True)
        found += [(-gain, number, token) for gain, token in pairs]
    return found


def learn_rules(corpus: TrainingCorpus, min_gain: int) -> Iterator[BrillRule]:
    """Yield rules, best first, applying each to the tags that the batch's attributes hold.

    A rule's gain is the tags it mends less those it spoils. Counting every rule after each step
    would take minutes, so between counts only the leading rules are checked again.
    """
    batch, targets = corpus.batch, corpus.targets
    attributes, sentences = batch.attributes, sentence_numbers(batch)
    templates = rule_templates(len(batch.extras))

    def values_at(number: int, token: int) -> tuple[int, ...]:
        return tuple(
            int(value_at(attributes, sentences, token, *part)) if part[0] >= 0 else 0
            for part in templates[number]
        )

    while found := _candidates(corpus, templates, min_gain):
        floor = max(min_gain, -min(found)[0] * _RECOUNT)
        queue = [
            (loss, number, int(targets[token]), values_at(number, token))
            for loss, number, token in found
            if -loss >= floor
        ]
        heapq.heapify(queue)
        while queue:
            loss, number, result, parts = heapq.heappop(queue)
            template, values = templates[number], np.array(parts, np.uint64)
            tokens = matches(attributes, sentences, template, values)
            truth = targets[tokens]
            gain = int((truth == result).sum() - (truth == parts[0] - 1).sum())
            if gain >= -loss:
                spellings = [
                    _spelling(batch, corpus.tags, int(tokens[0]) + distance, attribute)
                    if attribute >= 0 and value != _EDGE
                    else ""
                    for (attribute, distance), value in zip(template.tolist(), parts, strict=True)
                ]
                attributes[TAG, tokens] = result + 1
                yield BrillRule(template, values, result, [*spellings, corpus.tags[result]])
            elif gain >= floor:
                heapq.heappush(queue, (-gain, number, result, parts))


_PARTS = 4


def _start(lexicon: Backoff, keys: np.ndarray, attributes: np.ndarray) -> None:
    # An attribute of zero means "has none", so both count from 1.
    attributes[TAG] = lexicon.chances(keys).argmax(axis=1) + 1
    attributes[KNOWN] = lexicon.knows(keys) + 1


@dataclass(frozen=True)
class Brill(Method):
    SETTINGS: ClassVar = {
        "rules": Setting(1000, 0, 100_000),
        "min_gain": Setting(3, 1, 100_000),
        **SUFFIX_SETTINGS,
    }

    lexicon: Backoff
    conditions: np.ndarray
    wanted: np.ndarray
    results: np.ndarray
    texts: list[str]
    # What words the rules in any language. Without it, a file has its rules only in English.
    spellings: list[list[str]] | None = None

    @classmethod
    def fit(cls, corpus: TrainingCorpus, settings: Settings) -> Self:
        keys, targets, size = word_keys(corpus.batch), corpus.targets, len(corpus.tags)
        # The rules must meet the mistakes made on new text, so no token starts from its own count.
        for held in corpus.folds():
            rest = np.delete(keys, held, axis=1), np.delete(targets, held)
            lexicon = Backoff.fit(*rest, size, settings)
            _start(lexicon, keys[:, held], corpus.batch.attributes[:, held])
        rules = []
        for rule in islice(learn_rules(corpus, settings["min_gain"]), settings["rules"]):
            rules.append(rule)
            if len(rules) % 100 == 0:
                progress(Message("Rule {count:,}: {text}", count=len(rules), text=rule.in_words()))
        return cls(
            Backoff.fit(keys, targets, size, settings),
            np.array([rule.template for rule in rules], np.int32).reshape(-1, _PARTS, 2),
            np.array([rule.values for rule in rules], np.uint64).reshape(-1, _PARTS),
            np.array([rule.result for rule in rules], np.int32),
            [rule.in_words() for rule in rules],
            [rule.spellings for rule in rules],
        )

    def decode(self, batch: TokenBatch) -> np.ndarray:
        attributes, sentences = batch.attributes, sentence_numbers(batch)
        _start(self.lexicon, word_keys(batch), attributes)
        apply_rules(attributes, sentences, self.conditions, self.wanted, self.results)
        return attributes[TAG].astype(np.int32) - 1

    def rules(self, tags: list[str]) -> list[str]:
        return list(self.texts)

    def arrays(self) -> Arrays:
        own = {"conditions": self.conditions, "wanted": self.wanted, "results": self.results}
        return self.lexicon.arrays() | own

    def details(self) -> dict[str, Any]:
        return {"rules": self.texts, "spellings": self.spellings}

    @classmethod
    def restore(cls, stored: Stored, tags: int, columns: int) -> Self:
        texts = stored.strings("rules")
        conditions = stored.array("conditions", np.int32, (len(texts), _PARTS, 2), (-1000, 1000))
        stored.require((conditions[:, :, 0] < h.COLUMN + columns).all(), "conditions")
        wanted = stored.array("wanted", np.uint64, (len(texts), _PARTS))
        results = stored.array("results", np.int32, (len(texts),), (0, tags))
        spellings = stored.settings.get("spellings")
        if spellings is not None:
            rows = stored.value("spellings", list)
            stored.require(len(rows) == len(texts), "spellings")
            kinds = (list(map(type, row)) if isinstance(row, list) else [] for row in rows)
            stored.require(all(row == [str] * (_PARTS + 1) for row in kinds), "spellings")
            texts = [r.in_words() for r in map(BrillRule, conditions, wanted, results, rows)]
        return cls(Backoff.restore(stored, tags), conditions, wanted, results, texts, spellings)
