"""Pairwise associations, against SciPy and the textbook formula."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, contingency

from sklearn_modularity._preprocessing.association import (
    _compute_pair_statistics,
    compute_associations,
)


@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(2, 9))
def test_pair_statistics_match_scipy(seed, target_level_count, other_level_count):
    rng = np.random.default_rng(seed)
    other = rng.integers(other_level_count + 1, size=300)
    target = (other + rng.integers(3, size=300)) % (target_level_count + 1)
    codes = np.array([target, other], np.uint8)
    statistics = np.zeros((4, 1, 2))
    level_counts = codes.max(axis=1).astype(np.intp) + 1
    work_array = np.zeros((10, 10), np.int32)
    _compute_pair_statistics(codes, level_counts, np.zeros(1, np.intp), work_array, statistics)

    counts = contingency.crosstab(*codes[:, codes.all(axis=0)]).count
    tests = [chi2_contingency(counts, False, name) for name in ("pearson", "log-likelihood")]
    joint = counts / counts.sum()
    baseline = (joint.sum(axis=1) ** 2).sum()
    tau = ((joint**2 / joint.sum(axis=0)).sum() - baseline) / (1 - baseline)
    chance_tau = (counts.shape[1] - 1) / (counts.sum() - 1)
    expected = [
        (tau - chance_tau) / (1 - chance_tau),
        min(test.statistic for test in tests),
        tests[0].dof,
        counts.sum(),
    ]
    assert statistics[:, 0, 1] == pytest.approx(expected)


def test_compute_associations_finds_related_pairs_among_many_variables():
    rng = np.random.default_rng(0)
    codes = rng.integers(1, 4, size=(300, 500)).astype(np.uint8)
    codes[1, :300] = codes[0, :300]
    codes[299] = codes[298]
    strengths, group_sizes = compute_associations(codes, np.ones(300, bool))
    assert np.flatnonzero(strengths > 0.1).tolist() == [0, 1]
    assert np.count_nonzero(strengths) <= 8
    assert np.flatnonzero(group_sizes > 1).tolist() == [298, 299]
