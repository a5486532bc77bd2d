"""The k-d tree against brute force, and against the searches that it replaces on small input."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from sklearn_modularity._data.metric import Metric
from sklearn_modularity._neighbors import hash_uint64
from sklearn_modularity._neighbors.common.points import create_points
from sklearn_modularity._neighbors.searches.blocked_products import search_blocked_products
from sklearn_modularity._neighbors.searches.blocked_sums import search_blocked_sums
from sklearn_modularity._neighbors.searches.kd_tree import search_kd_tree
from sklearn_modularity._utils.threads import create_thread_pool


@pytest.mark.parametrize("is_squared", [True, False])
@given(
    seed=st.integers(0, 10**6),
    point_count=st.integers(2, 300),
    column_count=st.sampled_from([1, 2, 5, 30]),
    value_count=st.sampled_from([3, 100, 10**6]),
    k=st.sampled_from([1, 15, 16, 31, 32, 40]),
)
def test_tree_and_blocked_search_equal_a_full_sort(
    is_squared, seed, point_count, column_count, value_count, k
):
    X = np.random.default_rng(seed).integers(value_count, size=(point_count, column_count)) * 1.0
    X.flags.writeable = False
    k = min(k, point_count - 1)
    D = cdist(X, X, "sqeuclidean" if is_squared else "cityblock")
    np.fill_diagonal(D, np.inf)
    rows = np.arange(point_count)
    expected = np.lexsort([hash_uint64((rows[:, None] << 32) + rows), D])[:, :k]

    points = create_points(X, Metric("euclidean"))
    with create_thread_pool(1) as pool:
        distances, indices = search_kd_tree(points, k, pool, is_squared=is_squared)
        if is_squared:
            _, blocked_indices = search_blocked_products(points, k, pool)
        else:
            _, blocked_indices = search_blocked_sums(X, k, Metric("manhattan"), pool)
    assert np.array_equal(indices, expected)
    assert np.array_equal(distances, np.take_along_axis(D, expected, axis=1))
    assert np.array_equal(blocked_indices, expected)
