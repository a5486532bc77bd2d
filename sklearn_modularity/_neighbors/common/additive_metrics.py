"""Metrics that are sums of one term per column. Two of them need a second sum.

manhattan   sum of |a - b|
hamming     sum of a != b, or the number of differing bits in packed rows
dice        the number of differing bits, divided by the total number of set bits
gower       sum of min(|a - b|, cap), plus the expected differences of the missing values
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..._data.metric import Metric
from ..._utils.jit import register_helper
from ..._utils.typing import Array
from .intrinsics import count_set_bits

type Term = Callable[[Any, Any, float], float]  # a helper that takes two values and a column's cap

ADDITIVE_METRICS = ("manhattan", "hamming", "dice", "gower")


class ColumnSum(NamedTuple):
    """For rows i and j, the sum over the columns c of `term(X[i, c], X[j, c], caps[c])`."""

    term: Term
    X: Array  # (n_samples, n_columns)
    caps: Array  # (at least n_columns,) float64


def split_into_sums(X: Array, metric: Metric) -> list[ColumnSum]:
    """Return the one or two sums of `metric`. X holds floats, packed bits or Gower's encoding."""
    caps = metric.params.get("caps", np.zeros(X.shape[1]))
    if metric.name == "dice":
        set_sizes = compute_set_sizes(X)
        return [ColumnSum(_count_differing_bits, X, caps), ColumnSum(_add_sizes, set_sizes, caps)]
    if X.dtype == np.uint64:
        return [ColumnSum(_count_differing_bits, X, caps)]
    if metric.name == "manhattan":
        return [ColumnSum(_compute_difference, X, caps)]
    if metric.name == "hamming":
        return [ColumnSum(_count_mismatch, X, caps)]
    sums = [ColumnSum(_compute_capped_difference, X[:, : len(caps)], caps)]
    if X.shape[1] > len(caps):
        sums.append(ColumnSum(_get_expected_difference, X[:, len(caps) :], caps))
    return sums


def compute_set_sizes(words: Array) -> Array:
    """Return the number of set bits in each packed row, as float64 of shape (n_samples, 1)."""
    return np.bitwise_count(words).sum(axis=1, keepdims=True, dtype=np.float64)


@register_helper
def _compute_difference(a: float, b: float, cap: float) -> float:
    return abs(a - b)


@register_helper
def _count_mismatch(a: float, b: float, cap: float) -> float:
    return 1.0 if a != b else 0.0


@register_helper
def _compute_capped_difference(a: float, b: float, cap: float) -> float:
    difference = abs(a - b)
    if difference < cap:
        return difference
    return cap if difference >= cap else 0.0  # NaN fails both comparisons


@register_helper
def _get_expected_difference(a: float, b: float, cap: float) -> float:
    """Return 0 unless a value is missing, which `fit_gower_encoding` marks by a negative sign."""
    return abs(a if a > b else b) if (a < 0) | (b < 0) else 0.0


@register_helper
def _count_differing_bits(a: int, b: int, cap: float) -> int:
    return count_set_bits(a ^ b)


@register_helper
def _add_sizes(a: float, b: float, cap: float) -> float:
    return a + b


@cache
def create_accumulator(term: Term) -> Callable[..., None]:
    """Return a helper that closes over `term`. numba cannot cache function arguments."""

    @register_helper
    def accumulate_terms(A: Array, first: int, B: Array, caps: Array, out: Array) -> None:
        """Add the sum for point `first + i` of A and point j of B to `out[i, j]`.

        A and B are transposed, of shape (n_columns, n_points), so the inner loops are vectorized.
        Four columns are processed at once, which saves loads and stores of `out`.
        """
        unrolled_count = len(A) // 4 * 4
        for column in range(0, unrolled_count, 4):
            b0, b1, b2, b3 = B[column], B[column + 1], B[column + 2], B[column + 3]
            c0, c1, c2, c3 = caps[column], caps[column + 1], caps[column + 2], caps[column + 3]
            for i in range(len(out)):
                totals = out[i]
                a0 = A[column, first + i]
                a1 = A[column + 1, first + i]
                a2 = A[column + 2, first + i]
                a3 = A[column + 3, first + i]
                for j in range(len(totals)):
                    partial_sum = term(a0, b0[j], c0) + term(a1, b1[j], c1)
                    totals[j] += partial_sum + term(a2, b2[j], c2) + term(a3, b3[j], c3)
        for column in range(unrolled_count, len(A)):
            b0 = B[column]
            c0 = caps[column]
            for i in range(len(out)):
                totals = out[i]
                a0 = A[column, first + i]
                for j in range(len(totals)):
                    totals[j] += term(a0, b0[j], c0)

    return accumulate_terms
