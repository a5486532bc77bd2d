"""Versioned pickle state."""

import pickle

import pytest

from sklearn_modularity import NeighborGraph
from sklearn_modularity._utils.persistence import FORMAT_VERSION, VERSION_KEY


def test_state_has_the_format_version_and_no_caches():
    graph = NeighborGraph.from_features([[0], [1], [5], [6]], k=1)
    unused = pickle.dumps(graph)
    graph.report([0, 0, 1, 1])
    assert graph.__getstate__()[VERSION_KEY] == FORMAT_VERSION
    assert pickle.dumps(graph) == unused


def test_later_format_is_refused():
    graph = NeighborGraph.from_features([[0], [1], [5], [6]], k=1)
    with pytest.raises(ValueError, match=f"stored in format {FORMAT_VERSION + 1}"):
        graph.__setstate__(graph.__getstate__() | {VERSION_KEY: FORMAT_VERSION + 1})
