"""Plain modularity, against reference values, exact fractions and other libraries."""

import igraph
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.preprocessing import scale

from sklearn_modularity import GraphModularityScorer, NeighborGraph, modularity_score

from ..optional import import_or_skip
from ..oracles import build_reference_graph, compute_reference_modularity, make_gaussian_clusters

pytestmark = pytest.mark.filterwarnings("ignore:k=.* is too large")
TRIANGLES = sparse.coo_array(([1.0] * 7, ([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])), (6, 6))


@pytest.mark.parametrize(
    ("load", "prepare", "n_edges", "q", "q_with_noise"),
    [
        (load_wine, np.asarray, 1537, 0.319146373831, 0.211651524381),
        (load_wine, scale, 1802, 0.549427137932, 0.349797317939),
        (load_breast_cancer, np.asarray, 5333, 0.363630757112, 0.230351686616),
        (load_breast_cancer, scale, 6321, 0.384322418791, 0.247953562355),
        (load_digits, scale, 18817, 0.802317147210, 0.514781864419),
    ],
)
def test_reference_values(load, prepare, n_edges, q, q_with_noise):
    X, y = load(return_X_y=True)
    X = prepare(X)
    graph = NeighborGraph.from_features(X)
    assert (graph.n_samples, graph.n_edges, graph.exact) == (len(X), n_edges, True)
    assert modularity_score(X, y) == pytest.approx(q, abs=1e-12)
    y[::5] = -1
    assert GraphModularityScorer().score_labels(X, y) == pytest.approx(q_with_noise, abs=1e-12)


@st.composite
def draw_case(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    row_count = draw(st.integers(3, 400))
    column_count = draw(st.sampled_from([1, 2, 4, 5, 17, 40]))
    labels = np.r_[0, 1, rng.integers(draw(st.integers(2, 8)), size=row_count - 2)]
    return (
        rng.normal(size=(row_count, column_count)) + labels[:, None],
        labels,
        draw(st.integers(1, 30)),
        rng,
    )


@given(draw_case(), st.floats(0.1, 3))
def test_agrees_with_networkx_igraph_and_all_pairs(case, resolution):
    X, labels, k, _ = case
    A = build_reference_graph(X, k)
    assert np.array_equal(NeighborGraph.from_features(X, k=k).to_sparse().toarray(), A)
    actual = modularity_score(X, labels, k=k, resolution=resolution, clip=False)
    clusters = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    by_networkx = nx.community.modularity(nx.Graph(A), clusters, resolution=resolution)
    by_igraph = igraph.Graph(np.argwhere(np.triu(A))).modularity(labels, resolution=resolution)
    assert actual == pytest.approx(by_networkx, abs=1e-12)
    assert actual == pytest.approx(by_igraph, abs=1e-12)
    assert modularity_score(X, labels, k=k, resolution=resolution) == max(0, actual)


@given(draw_case())
def test_noise_adds_no_term(case):
    X, labels, k, rng = case
    labels[rng.random(len(X)) < 0.3] = -1
    expected = compute_reference_modularity(build_reference_graph(X, k), labels)
    assert modularity_score(X, labels, k=k, clip=False) == pytest.approx(expected, abs=1e-12)


@given(draw_case(), st.booleans(), st.floats(-1e3, 1e3), st.integers(-30, 30))
def test_score_is_invariant_to_relabeling_row_order_shift_and_scale(case, calibrated, shift, power):
    X, labels, k, rng = case
    options = {"k": k, "clip": False, "calibrated": calibrated}
    order = rng.permutation(len(X))
    names = rng.permutation(1000)
    transformed = modularity_score(
        (X[order] + shift) * 10.0**power, names[labels][order], **options
    )
    tolerance = 1e-5 if calibrated else 1e-12  # distances are kept in float32
    assert transformed == pytest.approx(modularity_score(X, labels, **options), abs=tolerance)


@pytest.mark.parametrize(
    "A",
    [
        TRIANGLES,
        TRIANGLES + TRIANGLES.T,
        3 * TRIANGLES.T + sparse.eye_array(6),
        TRIANGLES.toarray() > 0,
        sparse.coo_matrix(
            ([*TRIANGLES.data, 0], ([*TRIANGLES.row, 0], [*TRIANGLES.col, 5])), (6, 6)
        ),
    ],
)
def test_two_triangles_give_exact_fractions(A):
    graph = NeighborGraph.from_adjacency(A)
    assert graph.n_edges == 7
    assert graph.modularity([0, 0, 0, 1, 1, 1]) == pytest.approx(5 / 14)
    assert graph.modularity([0, 0, 0, -1, -1, -1]) == pytest.approx(3 / 7 - 1 / 4)
    assert graph.modularity([0, 0, 0, 1, 1, 1], resolution=0.5) == pytest.approx(6 / 7 - 1 / 4)


@given(st.integers(0, 10**6), st.integers(3, 60), st.floats(0.1, 3))
def test_weighted_agrees_with_igraph(seed, n, resolution):
    rng = np.random.default_rng(seed)
    A = rng.random((n, n)) * (rng.random((n, n)) < 0.2)
    A[0, 1] = 0.5
    labels = rng.integers(4, size=n)
    labels[:2] = 0, 1
    W = np.maximum(A, A.T) * (1 - np.eye(n))
    reference_graph = igraph.Graph.Weighted_Adjacency(W, mode="undirected")
    expected = reference_graph.modularity(labels, weights="weight", resolution=resolution)
    for adjacency in (A, sparse.csr_array(W), np.triu(W)):
        graph = NeighborGraph.from_adjacency(adjacency, weighted=True)
        report = graph.report(labels, resolution=resolution)
        assert graph.modularity(labels, resolution=resolution, clip=False) == report.plain_q
        assert report.plain_q == pytest.approx(expected, abs=1e-12)
        assert np.array_equal(graph.to_sparse().toarray(), W)
    internal = (W * (labels[:, None] == labels)).sum(axis=1)
    assert report.own_share * W.sum(axis=1) == pytest.approx(internal)
    assert report.edges_between.sum() + internal.sum() == pytest.approx(2 * report.total_weight)
    assert graph.modularity(np.zeros(n), calibrated=True, clip=False) == 0
    with pytest.raises(ValueError, match="negative"):
        NeighborGraph.from_adjacency(-A, weighted=True)


@pytest.mark.parametrize("options", [{}, {"resolution": 0.3}, {"calibrated": True}])
def test_degenerate_labels_score_exactly_zero(options):
    X, _ = make_gaussian_clusters()
    for clip in (True, False):
        assert modularity_score(X, np.zeros(150), clip=clip, **options) == 0.0
        assert modularity_score(X, np.full(150, -1), clip=clip, **options) == 0.0
        assert modularity_score(X[:1], [0], clip=clip, **options) == 0.0
    assert modularity_score(X, np.arange(150), **options) == 0.0
    assert NeighborGraph.from_adjacency(np.eye(4)).modularity([0, 0, 1, 1], **options) == 0.0


def test_weighted_agrees_with_igraph_on_scanpy_connectivities():
    scanpy = import_or_skip("scanpy")
    cells = scanpy.datasets.pbmc68k_reduced()
    A = cells.obsp["connectivities"].astype(float)
    labels = cells.obs["bulk_labels"]
    network = igraph.Graph.Weighted_Adjacency(A.toarray(), mode="max", loops=False)
    expected = network.modularity(labels.cat.codes.tolist(), weights="weight")
    graph = NeighborGraph.from_adjacency(A, weighted=True)
    assert graph.modularity(labels) == pytest.approx(expected, abs=1e-12)
