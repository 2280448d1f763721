"""The fallback for a sentence that has no full parse."""

from collections.abc import Mapping


def fewest_spans(costs: Mapping[tuple[int, int], float], length: int) -> list[tuple[int, int]]:
    """Cover the words with the fewest spans, then the cheapest. A lone word always serves."""
    best: list[tuple[int, float, int]] = [(0, 0.0, 0)]
    for end in range(1, length + 1):
        best.append(
            min(
                (best[start][0] + 1, best[start][1] + costs.get((start, end), 0.0), start)
                for start in range(end)
                if (start, end) in costs or start == end - 1
            )
        )
    spans = []
    while length:
        spans.append((best[length][2], length))
        length = best[length][2]
    return spans[::-1]
