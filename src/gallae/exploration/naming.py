"""The phrases that set some texts apart from others, and names for groups made from them.

Every function takes texts that have lost their boilerplate, such as ``CountedTexts.bodies``, in a
random order. Long lists are read only from their start.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gallae.classify.neighborhoods import unit
from gallae.features.word_vectors import bundled_vectors
from gallae.runtime.messages import excerpt
from gallae.text.phrases import LONGEST_PHRASE, Phrase, find_phrases
from gallae.text.sentences import has_hangul

PHRASES = 8

# Kiwi reads about 50,000 characters a second on a core, so groups are named from samples.
_CHARACTERS, _OF_A_TEXT, _FEWEST_TEXTS, _MOST_TEXTS = 150_000, 600, 20, 300
# A phrase of several words makes a better name than one word, so its score is multiplied by this.
_PHRASE_BONUS = 1.6
# A phrase's score is also multiplied by how often its commonest word occurs within that phrase,
# raised to this power.
_USUAL_POWER = 0.4
# This many of the best phrases are also judged by their meaning, which sets aside chance words.
_SHORTLIST = 60
# The chance that any phrase is said to have grown, when the two sets of texts are alike.
_FALSE_GROWTH = 0.05


class GrownPhrase(NamedTuple):
    """The share of the later texts that have the phrase, and of the earlier ones."""

    phrase: str
    share: float
    share_before: float


class _PhraseCounts:
    """For each list of texts, how many of a sample of them have each phrase, by its key."""

    def __init__(self, groups: Sequence[list[str]], effort: float = 1) -> None:
        samples = [_sample(texts, int(effort * _CHARACTERS / len(groups))) for texts in groups]
        found = find_phrases([text for sample in samples for text in sample])
        self.samples, self.sizes = samples, list(map(len, samples))
        self.counts: list[Counter[str]] = [Counter() for _ in samples]
        self.everywhere: Counter[str] = Counter()
        self._spellings: list[dict[str, Counter[Phrase]]] = [defaultdict(Counter) for _ in samples]
        for size, counts, spellings in zip(self.sizes, self.counts, self._spellings, strict=True):
            for _ in range(size):
                keyed = {phrase.key: phrase for phrase in next(found)}
                counts.update(keyed.keys())
                for key, phrase in keyed.items():
                    spellings[key][phrase] += 1
            self.everywhere.update(counts)

    def spelling(self, group: int, key: str) -> Phrase:
        return self._spellings[group][key].most_common(1)[0][0]

    def telling(self, group: int) -> dict[str, float]:
        """How well each phrase tells the group from the others. Most don't, and are left out."""
        own, size, scores = self.counts[group], self.sizes[group], {}
        others, least = sum(self.sizes) - size, min(2, max(own.values(), default=0))
        for key, count in own.items():
            inside, outside = count / size, (self.everywhere[key] - count + 1) / (others + 20)
            if count >= least and inside > outside:
                scores[key] = inside * math.log(inside / outside) * (0.4 if len(key) == 1 else 1)
        return scores


def telling_phrases(groups: Sequence[list[str]], effort: float = 1) -> list[list[str]]:
    """Each group's phrases. The first makes the best name, and the others add to it.

    ``effort`` is the share of the usual sample to read, for a caller that asks many times.
    """
    counted, found = _PhraseCounts(groups, effort), []
    pool = bundled_vectors().pool
    centres = np.stack([pool(own).sum(axis=0) / max(len(own), 1) for own in counted.samples])
    # Most of what the groups have in common is taken away, but a lone group must keep something.
    centres = unit(centres - 0.8 * np.average(centres, axis=0, weights=counted.sizes))
    for group, counts in enumerate(counted.counts):
        scores = counted.telling(group)
        worth = {}
        for key, score in scores.items():
            phrase = counted.spelling(group, key)
            if len(phrase.words) > 1:
                # A phrase inherits its words' scores, as far as those words usually occur within
                # it.
                usual = counts[key] / max(counts[key], *(counts[word] for word in phrase.words))
                words = sum(scores.get(word, 0) for word in set(phrase.words))
                score = _PHRASE_BONUS * max(score, words * usual**_USUAL_POWER)
            worth[phrase] = score
        best = sorted(worth, key=lambda phrase: (-worth[phrase], phrase))[:_SHORTLIST]
        cosines = pool([phrase.text for phrase in best]) @ centres[group]
        merits = np.maximum(cosines, 0.05) * [worth[phrase] for phrase in best]
        ranked = [best[at] for at in np.argsort(-merits, kind="stable")]
        found.append([phrase.text for phrase in _distinct(ranked)])
    return found


def group_names(
    phrases: Sequence[list[str]], typical: Sequence[str], taken: Iterable[str] = ()
) -> list[str]:
    """Each group's best phrase that is not yet taken. A group with none is named by its text."""
    names, used = [], set(taken)
    for own, text in zip(phrases, typical, strict=True):
        quoted = excerpt(" ".join(text.split()), LONGEST_PHRASE)
        name = stem = next((phrase for phrase in own if phrase not in used), quoted)
        copies = 1
        while name in used:
            copies += 1
            name = f"{stem} ({copies})"
        names.append(name)
        used.add(name)
    return names


def grown_phrases(later: list[str], earlier: list[str], effort: float = 1) -> list[GrownPhrase]:
    """The phrases that more of the later texts have, beyond chance. The largest rise is first."""
    from scipy.stats import hypergeom  # slow to import

    counted = _PhraseCounts([later, earlier], effort)
    (size, before), (own, other) = counted.sizes, counted.counts
    if not (size and before):
        return []
    # Fisher's exact test, on the phrases that are frequent enough to pass it (Tarone, 1990).
    keys = [key for key, count in counted.everywhere.items() if count > 2]
    totals = [counted.everywhere[key] for key in keys]
    least = sorted(hypergeom.sf([min(x, size) - 1 for x in totals], size + before, totals, size))
    tested = next((n for n, p in enumerate(least) if p * (n + 1) > _FALSE_GROWTH), len(least))
    chances = hypergeom.sf([own[key] - 1 for key in keys], size + before, totals, size)
    found = {
        counted.spelling(0, key): (own[key] / size, other[key] / before)
        for key, chance in zip(keys, chances, strict=True)
        if chance * (tested + 1) <= _FALSE_GROWTH
    }

    def rise(phrase: Phrase) -> float:
        return (found[phrase][0] - found[phrase][1]) * _PHRASE_BONUS ** (len(phrase.words) > 1)

    ranked = sorted(found, key=lambda phrase: (-rise(phrase), -len(phrase.words), phrase))
    return [GrownPhrase(phrase.text, *found[phrase]) for phrase in _distinct(ranked)]


def _sample(texts: list[str], characters: int) -> list[str]:
    sample: list[str] = []
    for text in texts[:_MOST_TEXTS]:
        if characters <= 0 and len(sample) >= _FEWEST_TEXTS:
            break
        if len(text) > _OF_A_TEXT:
            text = text[:_OF_A_TEXT].rsplit(maxsplit=1)[0] if text[:_OF_A_TEXT].strip() else ""
        sample.append(text)
        characters -= len(text) if has_hangul(text) else len(text) // 10
    return sample


def _distinct(ranked: list[Phrase]) -> list[Phrase]:
    """The first few phrases, each with mostly words that those before it lack."""
    kept: list[Phrase] = []
    for phrase in ranked:
        # A Korean noun counts as used already if a kept phrase has a compound that contains it.
        said = sum(
            any(word in x.words or (has_hangul(word) and word in x.key) for x in kept)
            for word in phrase.words
        )
        if 2 * said < len(phrase.words) and len(kept) < PHRASES:
            kept.append(phrase)
    return kept
