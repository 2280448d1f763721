"""Kernels of the CKY parser that finds a binarised grammar's most probable tree.

Costs are negative log probabilities. ``rules`` has rows of parent, left child and right child
(-1 in a unary rule), sorted with the binary rules first and then by left child. The binary rules
of left child ``s`` start at ``offsets[s]``, and the unary ones at ``offsets[-1]``.
"""

import numpy as np

from gallae.runtime.kernels import kernel


@kernel
def cell(start: int, end: int) -> int:
    """The chart's row for a span. Only spans with start < end have one."""
    return end * (end - 1) // 2 + start


@kernel
def fill_cell(
    chart: np.ndarray,
    start: int,
    end: int,
    leaves: np.ndarray,
    rules: np.ndarray,
    costs: np.ndarray,
    offsets: np.ndarray,
    firsts: np.ndarray,
    back: np.ndarray,
) -> None:
    """Find each symbol's least cost over a span, and put its rule and split in ``back``."""
    best = chart[cell(start, end)]
    for symbol in range(len(best)):
        best[symbol] = leaves[start, symbol] if end - start == 1 else np.inf
        back[symbol, 0] = -1
    for split in range(start + 1, end):
        left, right = chart[cell(start, split)], chart[cell(split, end)]
        for first in firsts:
            base = left[first]
            if base == np.inf:
                continue
            for rule in range(offsets[first], offsets[first + 1]):
                cost = base + right[rules[rule, 2]] + costs[rule]
                parent = rules[rule, 0]
                if cost < best[parent]:
                    best[parent] = cost
                    back[parent, 0] = rule
                    back[parent, 1] = split
    # No cost is negative, so a cycle of unary rules never improves on itself.
    improved = True
    while improved:
        improved = False
        for rule in range(offsets[-1], len(rules)):
            cost = best[rules[rule, 1]] + costs[rule]
            parent = rules[rule, 0]
            if cost < best[parent]:
                best[parent] = cost
                back[parent, 0] = rule
                improved = True


@kernel
def fill_cells(
    chart: np.ndarray,
    leaves: np.ndarray,
    rules: np.ndarray,
    costs: np.ndarray,
    offsets: np.ndarray,
    firsts: np.ndarray,
    back: np.ndarray,
) -> None:
    for end in range(1, len(leaves) + 1):
        for start in range(end - 1, -1, -1):
            fill_cell(chart, start, end, leaves, rules, costs, offsets, firsts, back)
