"""The exact search under additive metrics."""

import numpy as np
import pytest

from ...oracles import (
    build_reference_graph,
    make_gaussian_clusters,
)
from ..helpers import build_adjacency


@pytest.mark.parametrize("d", [2, 9, 50])
def test_manhattan_equals_brute_force_with_many_blocks(d):
    X = make_gaussian_clusters(2700, d, centers=7)[0]
    assert np.array_equal(
        build_adjacency(X, metric="manhattan"), build_reference_graph(X, metric="cityblock")
    )
