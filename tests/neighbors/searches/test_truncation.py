"""The truncated vectors that screen the pairs of the approximate search."""

from unittest.mock import Mock

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from sklearn_modularity._neighbors.searches import approximate

from ..helpers import find_matrix_neighbors

SHAPE = (9000, 128)


def make_embeddings(seed):
    """Return rows near a curved surface in eight dimensions, with a decaying spectrum."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(SHAPE[0], 8))
    X = np.tanh(latent @ rng.normal(size=(8, SHAPE[1]))) + rng.normal(0, 0.05, SHAPE)
    return X / np.arange(1, SHAPE[1] + 1) ** 0.5


@pytest.fixture
def index_spy(monkeypatch):
    spy = Mock(wraps=approximate.InvertedFile)
    monkeypatch.setattr(approximate, "InvertedFile", spy)
    monkeypatch.setattr(approximate, "_MAX_SCANNED_FRACTION", 1)
    return spy


def get_vector_length(index_spy):
    _, vectors, *_ = index_spy.call_args.args
    return vectors.shape[1]


@pytest.mark.parametrize("seed", range(2))
def test_truncated_search_reaches_the_recall_with_exact_distances(seed, index_spy):
    X = make_embeddings(seed)
    neighbors = find_matrix_neighbors(X, algorithm="approximate")
    assert get_vector_length(index_spy) <= SHAPE[1] / 2

    X_ordered = X[neighbors.order]
    indices = neighbors.neighbor_indices
    expected = NearestNeighbors(n_neighbors=15).fit(X_ordered).kneighbors(return_distance=False)
    assert (expected[:, :, None] == indices[:, None, :]).any(axis=2).mean() > 0.994
    distances = np.linalg.norm(X_ordered[:, None] - X_ordered[indices], axis=2)
    assert neighbors.distances * neighbors.distance_unit == pytest.approx(distances, rel=1e-3)


def test_truncated_search_does_not_depend_on_threads_or_row_order():
    X = make_embeddings(0)
    first = find_matrix_neighbors(X, algorithm="approximate", n_jobs=1)
    second = find_matrix_neighbors(X[::-1], algorithm="approximate", n_jobs=3)
    assert not first.exact
    assert np.array_equal(first.neighbor_indices, second.neighbor_indices)


def test_isotropic_rows_are_not_truncated(index_spy):
    find_matrix_neighbors(np.random.default_rng(0).normal(size=SHAPE), algorithm="approximate")
    assert get_vector_length(index_spy) == SHAPE[1]
