"""`sort_by_content` against Python's sort of tuples."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sklearn_modularity._neighbors import sort_by_content

from ..helpers import CONTAINERS


@given(
    st.integers(0, 10**6),
    st.integers(1, 200),
    st.integers(1, 12),
    st.sampled_from([(0, 1), (-2.5, -0.0, 0, 0, 0, 1, 3), tuple(np.linspace(-9, 9, 500))]),
    st.sampled_from(CONTAINERS),
)
def test_sort_by_content_is_lexicographic(seed, row_count, column_count, values, container):
    X = np.random.default_rng(seed).choice(values, (row_count, column_count)).astype(float)
    order, is_duplicate = sort_by_content(container(X))
    expected = sorted(X.tolist())
    assert sorted(order) == list(range(row_count))
    assert X[order].tolist() == expected
    assert list(is_duplicate) == [
        i > 0 and row == expected[i - 1] for i, row in enumerate(expected)
    ]
