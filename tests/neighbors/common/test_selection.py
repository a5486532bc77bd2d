"""`select_nearest`, and through it the neighbor lists, against a full sort."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sklearn_modularity._neighbors import NO_NEIGHBOR, hash_uint64
from sklearn_modularity._neighbors.common.selection import select_nearest
from sklearn_modularity._utils.threads import create_thread_pool


@given(st.integers(0, 10**6), st.integers(1, 80), st.integers(1, 50), st.sampled_from([3, 1000]))
def test_select_nearest_sorts_by_distance_and_tie_rank(seed, point_count, k, value_count):
    rng = np.random.default_rng(seed)
    D = rng.integers(value_count, size=(point_count, point_count)).astype(float)
    D[rng.random(D.shape) < 0.1] = np.nan
    points = np.arange(point_count)
    with create_thread_pool(1) as pool:
        distances, indices = select_nearest(lambda chunk: D[chunk], points, k, 7, pool)
    for query in points:
        order = np.lexsort([hash_uint64((query << 32) + points), D[query]])
        expected = [point for point in order if point != query and D[query, point] >= 0][:k]
        padding_count = k - len(expected)
        assert list(indices[query]) == expected + [NO_NEIGHBOR] * padding_count
        assert list(distances[query]) == list(D[query, expected]) + [np.inf] * padding_count
