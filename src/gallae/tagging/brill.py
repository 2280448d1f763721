"""Transformation-based tagging (Brill 1995): each word's likeliest tag, then rules that mend it."""

from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np

from gallae.tagging import hashing as h
from gallae.tagging.backoff import SUFFIX_SETTINGS, Backoff, word_keys
from gallae.tagging.batch import Batch
from gallae.tagging.brill_learning import learn_rules
from gallae.tagging.brill_rules import KNOWN, TAG, apply_rules, sentence_numbers
from gallae.tagging.method import Arrays, Lesson, Method, Setting, Settings
from gallae.tagging.stored import Stored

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

    @classmethod
    def fit(cls, lesson: Lesson, settings: Settings) -> Self:
        keys, targets, size = word_keys(lesson.batch), lesson.targets, len(lesson.tags)
        # The rules must meet the mistakes made on new text, so no token starts from its own count.
        for fold in lesson.folds():
            rest = np.delete(keys, fold, axis=1), np.delete(targets, fold)
            lexicon = Backoff.fit(*rest, size, settings)
            _start(lexicon, keys[:, fold], lesson.batch.attributes[:, fold])
        rules = []
        for rule in islice(learn_rules(lesson, settings["min_gain"]), settings["rules"]):
            rules.append(rule)
            if len(rules) % 100 == 0:
                lesson.progress(f"Rule {len(rules):,}: {rule.text}")
        return cls(
            Backoff.fit(keys, targets, size, settings),
            np.array([rule.template for rule in rules], np.int32).reshape(-1, _PARTS, 2),
            np.array([rule.values for rule in rules], np.uint64).reshape(-1, _PARTS),
            np.array([rule.result for rule in rules], np.int32),
            [rule.text for rule in rules],
        )

    def decode(self, batch: Batch) -> np.ndarray:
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
        return {"rules": self.texts}

    @classmethod
    def restore(cls, stored: Stored, tags: int, columns: int) -> Self:
        texts = stored.strings("rules")
        conditions = stored.array("conditions", np.int32, (len(texts), _PARTS, 2), (-1000, 1000))
        stored.require((conditions[:, :, 0] < h.COLUMN + columns).all(), "conditions")
        return cls(
            Backoff.restore(stored, tags),
            conditions,
            stored.array("wanted", np.uint64, (len(texts), _PARTS)),
            stored.array("results", np.int32, (len(texts),), (0, tags)),
            texts,
        )
