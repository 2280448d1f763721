"""How well predicted tags match the right ones."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from gallae.tagging.iob import marks_spans, spans
from gallae.tagging.tagger import Tagger
from gallae.tagging.train import Sentences, Tags, aligned


def _measures(matched: int, found: int, support: int) -> dict[str, Any]:
    return {
        "precision": matched / found if found else 0.0,
        "recall": matched / support if support else 0.0,
        "f1": 2 * matched / (found + support) if matched else 0.0,
        "support": support,
    }


def span_scores(
    gold: Sequence[Sequence[str]], predicted: Sequence[Sequence[str]]
) -> dict[str, Any]:
    """Precision, recall and F1 of whole spans: a span counts if its ends and type all match."""
    right, found = (
        {(row, *span) for row, tags in enumerate(lists) for span in spans(tags)}
        for lists in (gold, predicted)
    )
    counts = [Counter(span[-1] for span in group) for group in (right & found, found, right)]
    return {
        **_measures(*(count.total() for count in counts)),
        "types": {
            kind: _measures(*(count[kind] for count in counts))
            for kind in sorted(counts[1] | counts[2])
        },
    }


def score_tagger(tagger: Tagger, sentences: Sentences, tags: Tags) -> dict[str, Any]:
    """Accuracy on all tokens and on words not seen in training, and span scores for IOB2."""
    sentences, tags = aligned(sentences, tags)
    predicted = tagger.tag(sentences)
    right = np.array([a == b for a, b in zip(chain(*tags), chain(*predicted), strict=True)])
    unknown = ~tagger._knows([t if isinstance(t, str) else t[0] for t in chain(*sentences)])
    scores = {
        "sentences": len(sentences),
        "tokens": len(right),
        "accuracy": float(right.mean()),
        "unknown_tokens": int(unknown.sum()),
        "unknown_accuracy": float(right[unknown].mean()) if unknown.any() else None,
    }
    if marks_spans(tagger.tags):
        measured = span_scores(tags, predicted)
        scores |= {f"span_{name}": value for name, value in measured.items()}
    return scores
