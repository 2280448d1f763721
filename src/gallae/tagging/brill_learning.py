"""The search for the rules that mend the most tags."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gallae.tagging import hashing as h
from gallae.tagging.brill_rules import (
    TAG,
    in_words,
    matches,
    rule_templates,
    sentence_numbers,
    value_at,
)
from gallae.tagging.method import Lesson
from gallae.tagging.table import KeyTable

# All rules are counted afresh once the best gain has fallen to this share of the last count's.
_RECOUNT = 0.6


class Rule(NamedTuple):
    template: np.ndarray
    values: np.ndarray
    result: int
    text: str


def _candidates(lesson: Lesson, templates: np.ndarray, least: int) -> list[tuple[int, int, int]]:
    """Each rule that gains at least ``least``: minus its gain, its template, a token it mends."""
    batch, targets, size = lesson.batch, lesson.targets, len(lesson.tags)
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


def learn_rules(lesson: Lesson, min_gain: int) -> Iterator[Rule]:
    """Yield rules, best first, applying each to the tags that the batch's attributes hold.

    A rule's gain is the tags it mends less those it spoils. Counting every rule after each step
    would take minutes, so between counts only the leading rules are checked again.
    """
    batch, targets = lesson.batch, lesson.targets
    attributes, sentences = batch.attributes, sentence_numbers(batch)
    templates = rule_templates(len(batch.extras))

    def values_at(number: int, token: int) -> tuple[int, ...]:
        return tuple(
            int(value_at(attributes, sentences, token, *part)) if part[0] >= 0 else 0
            for part in templates[number]
        )

    while found := _candidates(lesson, templates, min_gain):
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
                text = in_words(batch, lesson.tags, int(tokens[0]), template, values, result)
                attributes[TAG, tokens] = result + 1
                yield Rule(template, values, result, text)
            elif gain >= floor:
                heapq.heappush(queue, (-gain, number, result, parts))
