"""Robust scaling."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mstats, skew
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_modularity._preprocessing.scaling import RobustColumnScaler

DISTRIBUTIONS = st.sampled_from(["normal", "lognormal", "standard_cauchy", "exponential"])


def scale_column(values):
    return RobustColumnScaler().fit_transform(values[:, None])[:, 0]


@pytest.mark.usefixtures("enable_array_api_checks")
@parametrize_with_checks([RobustColumnScaler()])
def test_robust_column_scaler_passes_estimator_checks(estimator, check):
    check(estimator)


def test_robust_column_scaler_uses_winsorized_moments():
    values = np.random.default_rng(0).normal(50, 5, 1000)
    winsorized = mstats.winsorize(values, (0.01, 0.01))
    expected = (values - winsorized.mean()) / winsorized.std()
    is_inlier = np.abs(expected) <= 4
    scaled = scale_column(np.r_[values, np.nan])
    np.testing.assert_allclose(scaled[:-1][is_inlier], expected[is_inlier])
    assert np.isnan(scaled[-1])


@pytest.mark.parametrize("outlier", [-999, 1e12])
def test_robust_column_scaler_withstands_one_outlier(outlier):
    values = np.random.default_rng(0).normal(5, 1, 200)
    scaled = scale_column(np.r_[values, outlier])
    np.testing.assert_allclose(scaled[:-1], scale_column(values), atol=0.1)
    assert 4 < abs(scaled[-1]) < 35


def test_robust_column_scaler_removes_skew():
    values = np.random.default_rng(0).lognormal(3, 2, 2000)
    assert skew(values) > 5
    assert abs(skew(scale_column(values))) < 1


@given(st.integers(0, 10**6), DISTRIBUTIONS, st.sampled_from([1e-200, 0.01, 7, 1e200]))
def test_robust_column_scaler_is_increasing_and_unit_free(seed, distribution, factor):
    values = np.sort(getattr(np.random.default_rng(seed), distribution)(size=200))
    scaled = scale_column(values)
    assert np.all(np.diff(scaled) > 0)
    np.testing.assert_allclose(scale_column(values * factor), scaled, atol=1e-9)
