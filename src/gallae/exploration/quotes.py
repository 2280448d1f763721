"""Typical quotes: of some texts on one subject, the sentences that carry the point."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gallae.classify.neighborhoods import unit
from gallae.features.word_vectors import bundled_vectors
from gallae.text.boilerplate import sentences

_MOST_TEXTS, _MOST_SENTENCES = 200, 40
# A good quote has between these numbers of bytes in UTF-8, and others score lower.
_SHORT, _LONG = 30, 240
# A sentence's score is its cosine with the subject, plus this if it has the leading phrase.
_PHRASE_WEIGHT = 0.3
# Its cosine with the nearest sentence that is quoted already is subtracted, times this.
_VARIETY = 0.5


class QuotedSentence(NamedTuple):
    """A sentence of the text at ``position``."""

    position: int
    sentence: str


def typical_quotes(
    texts: Sequence[str], phrases: Sequence[str] = (), count: int = 3
) -> list[QuotedSentence]:
    """Up to ``count`` different sentences, each from another text, the most typical first.

    The texts should be without their boilerplate. ``phrases`` say what the point is, the most
    telling first.
    """
    found = [
        QuotedSentence(at, " ".join(sentence.split()))
        for at in range(0, len(texts), len(texts) // _MOST_TEXTS + 1)
        for sentence in sentences(texts[at])[:_MOST_SENTENCES] or [texts[at]]
    ]
    if not found:
        return []
    owners, said = np.array([x.position for x in found]), [x.sentence.lower() for x in found]
    vectors = bundled_vectors().pool(said)
    # A long text has no more say in the subject than a short one.
    centre = unit((1 / np.bincount(owners)[owners] @ vectors)[None])[0]
    lengths = np.array([len(x.encode(errors="replace")) for x in said]) + 1
    worth = vectors @ centre + 0.3 * np.log(
        np.minimum(lengths / _SHORT, _LONG / lengths).clip(0, 1)
    )
    for rank, phrase in enumerate(phrases, 1):
        worth += _PHRASE_WEIGHT / rank * np.array([phrase.lower() in x for x in said])
    chosen: list[QuotedSentence] = []
    nearest = np.zeros(len(found))
    while len(chosen) < count and worth.max() > -np.inf:
        best = int((worth - _VARIETY * nearest).argmax())
        chosen.append(found[best])
        worth[(owners == owners[best]) | [x == said[best] for x in said]] = -np.inf
        nearest = np.maximum(nearest, vectors @ vectors[best])
    return chosen
