"""A view's counting and scoring in one call, since for one short text the calls cost the most."""

import numpy as np

from gallae.classify.quantized import add_present
from gallae.features.trie import tally, walk
from gallae.features.units import spell
from gallae.runtime.kernels import kernel


@kernel
def score_units(
    values: np.ndarray,
    offsets: np.ndarray,
    mode: int,
    edges: bool,
    firsts: np.ndarray,
    trie: np.ndarray,
    shortest: int,
    longest: int,
    table: np.ndarray,
    scores: np.ndarray,
) -> None:
    """``values`` are code points to be spelt in ``mode`` or, if that is -1, numbered words."""
    if mode >= 0:
        values, offsets, _ = spell(values, offsets, mode, edges)
    _, indices, indptr = tally(walk(values, firsts, trie, longest), offsets, shortest, len(table))
    add_present(indices, indptr, table, scores)
