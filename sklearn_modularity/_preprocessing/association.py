"""The pairwise associations of discrete variables with the other variables.

A discrete variable that is independent of all others would split every cluster, so it gets no
weight. Variables that determine each other, as a city and its country do, count once, and are no
evidence for each other.
"""

from math import ceil, log

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtrc

from .._utils.jit import compile_kernel
from .._utils.typing import Array

_MAX_BLOCK_SIZE = 128  # variables are compared within blocks, so that the time is linear

_MIN_ROW_COUNT = 50  # fewer rows cannot show that a variable is unrelated
_MIN_LEVEL_SIZE = 5
_MAX_LEVEL_COUNT = 255
_QUANTILE_BIN_COUNT = 8
_SIGNIFICANCE_LEVEL = 0.005  # for each variable, over all of its comparisons
_MIN_DETERMINED_TAU = 0.95


def encode_levels(values: Array) -> Array:
    """Number the frequent values of a column from 1, as uint8. Rare and missing values get 0."""
    levels, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    counts[np.isnan(levels)] = 0
    frequent_levels = np.argsort(-counts, kind="stable")[:_MAX_LEVEL_COUNT]
    frequent_levels = frequent_levels[counts[frequent_levels] >= _MIN_LEVEL_SIZE]
    codes = np.zeros(len(levels), np.uint8)
    codes[frequent_levels] = np.arange(1, len(frequent_levels) + 1)
    return codes[inverse]


def encode_quantile_bins(values: Array, sorted_values: Array) -> Array:
    """Number the quantile bins of a numeric column from 1, as uint8. Missing values get 0."""
    positions = np.arange(1, _QUANTILE_BIN_COUNT) * len(sorted_values) // _QUANTILE_BIN_COUNT
    codes = np.ones(len(values), np.uint8)
    for edge in sorted_values[positions]:
        codes += values > edge
    codes[np.isnan(values)] = 0
    return codes


def compute_associations(codes: Array, is_discrete: Array) -> tuple[Array, Array]:
    """Return how well each variable is predicted by another, and the size of its dependent group.

    `codes` is uint8 of shape (n_variables, n_samples), with 0 for a missing value. The strength
    of a discrete variable is its largest significant tau, or 0. A continuous variable gets 1.
    """
    strengths = np.ones(len(codes))
    group_sizes = np.ones(len(codes), int)
    if codes.shape[1] < _MIN_ROW_COUNT:
        return strengths, group_sizes
    for block in split_into_blocks(len(codes)):
        targets = np.flatnonzero(is_discrete[block])
        if len(targets):
            indices = block[targets]
            strengths[indices], group_sizes[indices] = _compare_block(codes[block], targets)
    if strengths.any():
        return strengths, group_sizes

    # All variables are discrete and unrelated. They are kept unless many rows are duplicates,
    # which jitter cannot separate, so that each combination of values would be a cluster.
    has_few_combinations = len(set(map(bytes, codes.T.copy()))) <= codes.shape[1] / 2
    if has_few_combinations and len(codes) > 1:
        return (group_sizes > 1).astype(np.float64), group_sizes
    return np.ones(len(codes)), group_sizes


def split_into_blocks(variable_count: int) -> list[Array]:
    """Split the variable indices into consecutive blocks of at most _MAX_BLOCK_SIZE."""
    return np.array_split(np.arange(variable_count), max(1, ceil(variable_count / _MAX_BLOCK_SIZE)))


def _compare_block(codes: Array, targets: Array) -> tuple[Array, Array]:
    """Return the strength of each target, and the size of its group of dependent targets."""
    statistics = np.zeros((4, len(targets), len(codes)))
    level_counts = codes.max(axis=1).astype(np.intp) + 1
    contingency = np.zeros((level_counts.max(), level_counts.max()), np.int32)
    _compute_pair_statistics(codes, level_counts, targets, contingency, statistics)
    taus, test_statistics, degrees_of_freedom, row_counts = statistics
    p_values = chdtrc(degrees_of_freedom.clip(1), test_statistics)
    taus[p_values * len(codes) > _SIGNIFICANCE_LEVEL] = 0

    known_fractions = row_counts / np.count_nonzero(codes[targets], axis=1).clip(1)[:, None]
    is_determined = (taus >= _MIN_DETERMINED_TAU) & (known_fractions >= 0.5)
    _, groups = connected_components(is_determined[:, targets], directed=False)
    is_same_group = groups[:, None] == groups
    taus *= known_fractions
    taus[:, targets] *= ~is_same_group

    return taus.max(axis=1).clip(0), is_same_group.sum(axis=1)


@compile_kernel
def _compute_pair_statistics(
    codes: Array, level_counts: Array, targets: Array, contingency: Array, statistics: Array
) -> None:
    """Compare each target with each other variable, on the rows in which both are known.

    Writes to the zeros in `statistics`, of shape (4, n_targets, n_variables): Goodman and
    Kruskal's tau for predicting the target, corrected for chance; the smaller of Pearson's and the
    likelihood-ratio statistic, since sparse tables can inflate either; its degrees of freedom; and
    the number of rows. `contingency` is a work array. Its row 0 and column 0 hold the margins.
    """
    for position in range(len(targets)):
        target = targets[position]
        for other in range(len(codes)):
            if other == target:
                continue
            target_levels = level_counts[target]
            other_levels = level_counts[other]
            for i in range(target_levels):
                for j in range(other_levels):
                    contingency[i, j] = 0
            for row in range(codes.shape[1]):
                contingency[codes[target, row], codes[other, row]] += 1

            for i in range(target_levels):
                contingency[i, 0] = 0
            for j in range(other_levels):
                contingency[0, j] = 0
            row_count = 0
            for i in range(1, target_levels):
                for j in range(1, other_levels):
                    contingency[i, 0] += contingency[i, j]
                    contingency[0, j] += contingency[i, j]
                    row_count += contingency[i, j]

            used_other_levels = 0
            for j in range(1, other_levels):
                used_other_levels += contingency[0, j] > 0
            used_target_levels = 0
            pearson = -float(row_count)
            likelihood_ratio = 0.0
            baseline_hits = 0.0
            conditional_hits = 0.0
            for i in range(1, target_levels):
                if contingency[i, 0] == 0:
                    continue
                used_target_levels += 1
                fraction = contingency[i, 0] / row_count
                baseline_hits += contingency[i, 0] * fraction
                for j in range(1, other_levels):
                    count = contingency[i, j]
                    if count > 0:
                        conditional_fraction = count / contingency[0, j]
                        conditional_hits += count * conditional_fraction
                        pearson += count * conditional_fraction / fraction
                        likelihood_ratio += 2 * count * log(conditional_fraction / fraction)
            if used_target_levels < 2 or not 2 <= used_other_levels < row_count:
                continue

            tau = (conditional_hits - baseline_hits) / (row_count - baseline_hits)
            chance_tau = (used_other_levels - 1) / (row_count - 1)
            statistics[0, position, other] = (tau - chance_tau) / (1 - chance_tau)
            statistics[1, position, other] = max(0.0, min(pearson, likelihood_ratio))
            statistics[2, position, other] = (used_target_levels - 1) * (used_other_levels - 1)
            statistics[3, position, other] = row_count
