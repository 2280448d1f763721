"""A named method's features, from statistics that add up over shards."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gallae.classify.rows import Rows
from gallae.features.vocabulary import Vocabulary
from gallae.features.weighting import Weighting, fit_weighting
from gallae.model import features
from gallae.runtime.errors import GallaeValueError
from gallae.training.method_plan import FeaturePlan
from gallae.training.streaming.corpus import Shard
from gallae.training.streaming.rounds import Block


class Counted(NamedTuple):
    """A shard's counts under each view, and its texts' lengths."""

    matrices: list[Any]
    lengths: np.ndarray
    truth: np.ndarray


class Usage(NamedTuple):
    """For each view, ``[0, term]`` holds the rows that have the term and ``[1, term]`` its uses."""

    rows: int
    tables: list[np.ndarray]


class Choice(NamedTuple):
    """The terms that a fit keeps of one view, and how it weighs them."""

    columns: np.ndarray
    weighting: Weighting


def count_shard(shard: Shard, plan: FeaturePlan, *vocabularies: Vocabulary) -> Counted:
    batch, matrices = shard.batch(), []
    for view, vocabulary in zip(plan.views, vocabularies, strict=True):
        counts = vocabulary.count(view.read(batch))
        if plan.binary:
            counts.data[:] = 1
        matrices.append(sparse.csr_matrix(tuple(counts), (len(batch), vocabulary.size)))
    return Counted(matrices, features.text_lengths(batch), shard.truth)


def measure_usage(counted: Counted) -> Usage:
    tables = [
        np.stack([fit_weighting(m).frequencies, np.bincount(m.indices, m.data, m.shape[1])])
        for m in counted.matrices
    ]
    return Usage(len(counted.truth), tables)


def add_usage(first: Usage, second: Usage) -> Usage:
    tables = [a + b for a, b in zip(first.tables, second.tables, strict=True)]
    return Usage(first.rows + second.rows, tables)


def choose_terms(usage: Usage, plan: FeaturePlan) -> list[Choice]:
    choices = []
    for frequencies, uses in usage.tables:
        kept = plan.limits.keep(frequencies, usage.rows, uses.view)
        means = (float(x[kept].sum() / usage.rows) for x in (frequencies, uses))
        weighting = Weighting(plan.scheme, frequencies[kept].astype(np.int64), usage.rows, *means)
        choices.append(Choice(kept, weighting))
    if not any(len(choice.columns) for choice in choices):
        raise GallaeValueError(
            f"min_df={plan.limits.min_df} and max_df={plan.limits.max_df} leave no terms of "
            f"{' + '.join(map(str, plan.views))}. Lower min_df, or raise max_df."
        )
    return choices


def weigh(counted: Counted, choices: list[Choice], queries: bool) -> Block:
    matrix = features.side_by_side(
        [
            weighting.apply(
                counts[:, columns], queries=queries, lengths=counted.lengths, in_place=True
            )
            for counts, (columns, weighting) in zip(counted.matrices, choices, strict=True)
        ]
    )
    rows = Rows.from_csr(matrix.data, matrix.indices, matrix.indptr, matrix.shape[1])
    return Block(rows, counted.truth)


def model_features(
    choices: list[Choice], plan: FeaturePlan, *vocabularies: Vocabulary
) -> features.Features:
    return features.Features(
        [
            features.Block(view, vocabulary.select(columns), weighting, plan.binary)
            for view, vocabulary, (columns, weighting) in zip(
                plan.views, vocabularies, choices, strict=True
            )
            if len(columns)
        ]
    )
