"""The English table's forms: words, frequent phrases and negated words."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from string import ascii_lowercase, digits

import numpy as np

from gallae.features.word_table import Spelling
from word_vectors import fitting, teachers
from word_vectors.fitting import Draft, cost_of, unit

SMALL, LARGE = "all-MiniLM-L6-v2", "all-mpnet-base-v2"
_WORDS = 42_000
_SIGNS = "?!$%£€"
_SUFFIXES = ("ed", "er", "es", "ing", "ly", "ness", "ish", "'s", *ascii_lowercase)
_NEGATIONS = ("not ", "n't ", "no ", "never ", "not very ", "not so ", "not a ", "n't very ")
_CONTRACTED = "do does did is are was were has have had could would should ca wo"
_NEGATED = -0.7
# A word costs this much more inside another, which happens only where spaces were left out.
_INSIDE = 14


def _phrases(sentences: list[str]) -> list[str]:
    """Pairs of words that come together far more often than by chance."""
    lines = [re.findall(r"[a-z']+|\S", text.lower()) for text in sentences]
    words = Counter(word for line in lines for word in line)
    pairs = Counter(pair for line in lines for pair in set(pairwise(line)))
    least = 60 / words.total()
    return [
        f"{first} {second}"
        for (first, second), count in pairs.most_common()
        if count >= 5 and (first + second).isalpha() and (first + second).isascii()
        if count / words[first] / words[second] > least
    ]


def draft(data: Path) -> Draft:
    from transformers import AutoTokenizer

    lists, sentences = fitting.word_lists("en"), teachers.english_sentences(data)
    ranked, counted = teachers.spacy_vectors()
    ranks = {word: rank for rank, word in enumerate(ranked)}
    pieces = AutoTokenizer.from_pretrained(f"sentence-transformers/{LARGE}").get_vocab()
    words = [word for word in ranked if ranks[word] < _WORDS or word in pieces]
    phrases = [each for each in _phrases(sentences) if all(word in ranks for word in each.split())]
    texts = [*_SIGNS, "123", *words, *phrases]
    rows = {text: row for row, text in enumerate(texts)}

    contexts = fitting.whitened(counted[[ranks[word] for word in words]], 192)
    small = unit(teachers.encode(SMALL, texts))
    to_axes = fitting.whitening(small, 256)
    small = unit((small - small.mean(0)) @ to_axes)
    contexts = fitting.completed(contexts, np.array([rows[word] for word in words]), small)
    for phrase in phrases:
        contexts[rows[phrase]] = contexts[[rows.get(w, rows[phrase]) for w in phrase.split()]].mean(
            0
        )
    taught = [word for word in words if word in pieces]
    large = fitting.whitened(teachers.encode(LARGE, taught), 256)
    large = fitting.completed(
        large, np.array([rows[w] for w in taught]), np.hstack([small, contexts])
    )
    blocks = {"contexts": contexts, "words": small, "large": large}
    every = np.hstack([contexts, 0.5 * small, large])
    for name, seeds in lists["axes"].items():
        blocks[name] = fitting.spread_axis(fitting.seeds_of(seeds, rows), every)[:, None]

    def cost(text: str) -> int:
        return max(cost_of(0.1 / (ranks.get(word, 100) + 3)) for word in text.split())

    spellings = [
        Spelling(text, False, row, cost(text)) for text, row in rows.items() if text != "123"
    ]
    spellings += [
        Spelling(word, True, rows[word], cost(word) + _INSIDE)
        for word in words
        if len(word) > 4 or (len(word) > 1 and ranks[word] < 10 ** len(word))
    ]
    spellings += [Spelling(digit, False, rows["123"], 20) for digit in digits]

    # Each further row is a weighted sum of rows, with a factor for its polarity.
    sums: list[tuple[dict[int, float], float]] = [({}, 1)]
    spellings += [
        Spelling(
            suffix, suffix[0] != "'", len(texts), 20 if len(suffix) > 1 or suffix == "s" else 36
        )
        for suffix in _SUFFIXES
    ]
    for verb in _CONTRACTED.split():
        stem = {"ca": "can", "wo": "will"}.get(verb, verb)
        spellings.append(Spelling(verb + "nt", False, len(texts) + len(sums), 30))
        spellings.append(Spelling(verb + "n't", False, len(texts) + len(sums), 24))
        sums.append(({rows[stem]: 0.5, rows["not"]: 0.8}, 1))
    for row in np.flatnonzero(np.abs(blocks["polarity"][:12_000, 0]) >= 0.5).tolist():
        for start in _NEGATIONS:
            phrase = start + texts[row]
            spellings.append(
                Spelling(phrase, "'" in start, len(texts) + len(sums), cost(texts[row]) - 4)
            )
        sums.append(({rows["not"]: 0.4, row: 0.4}, _NEGATED / 0.4))
    for name, block in blocks.items():
        extra = np.zeros((len(sums), block.shape[1]), np.float32)
        for place, (parts, factor) in enumerate(sums):
            for row, weight in parts.items():
                extra[place] += weight * (factor if name == "polarity" else 1) * block[row]
        blocks[name] = np.vstack([block, extra])

    targets = unit(teachers.encode(SMALL, sentences))
    targets = unit((targets - targets.mean(0)) @ to_axes)
    blocks["meanings"] = fitting.fitted_to_sentences(blocks["words"], spellings, sentences, targets)
    blocks["meanings"][len(texts)] = 0
    return Draft(spellings, blocks)
