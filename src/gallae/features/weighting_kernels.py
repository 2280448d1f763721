"""Term statistics and term weights over the rows of a CSR count matrix."""

import numpy as np

from gallae.runtime.kernels import kernel

NATURAL, LOGARITHM, AUGMENTED, BINARY, LOG_AVERAGE, SATURATED = range(6)


@kernel
def gather(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, rows: np.ndarray,
    frequencies: np.ndarray, totals: np.ndarray,
) -> None:  # fmt: skip
    """Count the ``rows`` that hold each term, and put each row's sum in ``totals``."""
    for place in range(len(rows)):
        total = 0.0
        for entry in range(np.uint64(indptr[rows[place]]), np.uint64(indptr[rows[place] + 1])):
            frequencies[np.uint64(indices[entry])] += data[entry] > 0
            total += data[entry]
        totals[place] = total


@kernel
def weigh(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    out: np.ndarray,
    mode: int,
    factors: np.ndarray,
    logs: np.ndarray,
    per_log: float,
    saturation: tuple[float, float, float],
    cosine: bool,
    divisors: np.ndarray,
    per_unique: float,
) -> None:
    """Write the weights of the rows in ``indptr`` to ``out``, which may be ``data`` itself.

    ``logs[count]`` is ``1 + log(count) * per_log``. Unless ``cosine``, a row is divided by its
    ``divisors`` entry plus ``per_unique`` for each of its terms.
    """
    for row in range(len(indptr) - 1):
        start, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        top = total = unique = 0.0
        if mode in (AUGMENTED, LOG_AVERAGE, SATURATED) or per_unique > 0:
            for entry in range(start, stop):
                top = max(top, data[entry])
                total += data[entry]
                unique += data[entry] > 0
        squares = 0.0
        for entry in range(start, stop):
            value: float = np.float64(data[entry])
            if value <= 0:
                value = 0.0
            elif mode in (LOGARITHM, LOG_AVERAGE):
                # Below 1, a logarithm would turn negative, so fractions stay as they are.
                if value < len(logs) and value == int(value):
                    value = logs[int(value)]
                elif value > 1:
                    value = 1 + np.log(value) * per_log
            elif mode == AUGMENTED:
                value = 0.5 + 0.5 * value / top
            elif mode == BINARY:
                value = 1.0
            elif mode == SATURATED:
                value *= saturation[0] / (value + saturation[1] + saturation[2] * total)
            value *= factors[np.uint64(indices[entry])]
            squares += value * value
            out[entry] = value
        divisor = np.sqrt(squares) if cosine else divisors[row] + per_unique * unique
        if mode == LOG_AVERAGE and unique > 0 and not cosine:
            mean = total / unique
            divisor *= 1 + np.log(mean) * per_log if mean > 1 else mean
        if divisor > 0 and divisor != 1:
            scale = 1 / divisor
            for entry in range(start, stop):
                out[entry] *= scale
