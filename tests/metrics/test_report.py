"""`modularity_report` and its result."""

import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from sklearn_modularity import (
    EmbeddingModularityScorer,
    GraphModularityScorer,
    ModularityDisplay,
    NeighborGraph,
    modularity_report,
    modularity_score,
)

from ..oracles import build_reference_graph, make_gaussian_clusters, make_topic_documents

X, y = make_gaussian_clusters(200, cluster_std=5)
A = build_reference_graph(X)
MARKUP = np.array(["<b>x</b>", "$5 to $9", r"$\frac{a"])


@given(st.integers(0, 10**6), st.integers(2, 150), st.floats(0.2, 2))
def test_report_equals_adjacency_matrix_computation(seed, cluster_count, resolution):
    numbers = np.random.default_rng(seed).integers(-1, cluster_count, 200)
    labels = np.where(numbers < 0, None, np.char.add("g", numbers.astype(str)))
    report = modularity_report(X, labels, resolution=resolution)
    assert report.score == modularity_score(X, labels, resolution=resolution)
    assert report.plain_q == modularity_score(X, labels, resolution=resolution, clip=False)
    assert report.calibrated_score == modularity_score(X, labels, calibrated=True)
    assert report.noise_share == pytest.approx(np.mean(numbers < 0))
    same = (numbers[:, None] == numbers) & (numbers >= 0)
    assert report.own_share == pytest.approx((A & same).sum(axis=1) / A.sum(axis=1))

    table = report.to_frame().set_index("label")
    members = np.array([labels == label for label in table.index], float)
    mixing = members @ A @ members.T
    between = mixing - np.diag(mixing.diagonal())
    a = members @ A.sum(axis=1) / A.sum()
    assert table["contribution"].sum() == pytest.approx(report.plain_q)
    assert table["size"].tolist() == sorted(members.sum(axis=1))[::-1]
    assert np.array_equal(table["inside_edges"], mixing.diagonal() / 2)
    assert np.array_equal(table["volume"], members @ A.sum(axis=1))
    assert np.allclose(table["leak"], (a - mixing.diagonal() / A.sum()) / (a - a * a))
    assert np.array_equal(report.edges_between.toarray(), between)
    adjacent_labels = np.where(between.any(axis=1), table.index[between.argmax(axis=1)], None)
    assert report.groups["leaks_to"].tolist() == adjacent_labels.tolist()
    to_others = (A @ members.T) * (1 - members.T)
    row_adjacent_labels = np.where(
        to_others.any(axis=1), table.index[to_others.argmax(axis=1)], None
    )
    assert report.leans_to.tolist() == row_adjacent_labels.tolist()


@pytest.mark.parametrize("label", [0, -1])
def test_one_cluster_and_all_noise(label):
    report = modularity_report(X, np.full(200, label), resolution=0.5)
    assert report.score == report.plain_q == report.calibrated_score == 0
    assert report.groups["contribution"].sum() == 0
    assert ("only one cluster" if label == 0 else "all rows are noise") in str(report)
    assert len(ModularityDisplay(report).plot().bars_) == len(report.to_frame()) == label + 1


@pytest.mark.parametrize(
    ("cluster_count", "reading"), [(2, "well separated"), (4, "well separated")]
)
def test_reading_of_disjoint_cliques(cluster_count, reading):
    graph = NeighborGraph.from_adjacency(np.kron(np.eye(cluster_count), np.ones((3, 3))))
    assert reading in graph.report(np.arange(3 * cluster_count) // 3).reading


@pytest.mark.parametrize("cluster_count", [2, 4, 30])
def test_reading_of_partitioned_uniform_square(cluster_count):
    square = np.random.default_rng(0).random((5000, 2))
    report = modularity_report(square, KMeans(cluster_count, random_state=0).fit_predict(square))
    assert report.plain_q > 0.45
    assert "arbitrary" in report.reading


def test_scorer_report_names_space_metric_and_route():
    documents, _ = make_topic_documents()
    model = make_pipeline(CountVectorizer(), KMeans(3, random_state=0)).fit(documents)
    report = GraphModularityScorer().report(model, documents)
    assert report.score == GraphModularityScorer()(model, documents)
    assert "X after CountVectorizer; metric: cosine; labels: predict" in str(report)
    report = EmbeddingModularityScorer().report(PCA(2), X, y - 1)
    assert report.score == EmbeddingModularityScorer()(PCA(2), X, y)
    assert sorted(report.groups["label"]) == [-1, 0, 1]


def test_report_memory_is_linear_in_cluster_count():
    graph = NeighborGraph.from_features(np.random.default_rng(0).random((200_000, 2)))
    graph.report(np.arange(200_000) % 2)
    tracemalloc.start()
    report = graph.report(np.arange(200_000) // 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 200_000
    assert len(report.groups["size"]) == 100_000
    assert len(str(report).splitlines()) < 30
    assert ModularityDisplay(report).plot().image_.get_array().shape == (60, 60)


def test_labels_are_escaped():
    report = modularity_report(X, MARKUP[y])
    page = ElementTree.fromstring(report._repr_html_())
    assert {"".join(row[0].itertext()) for row in page.iter("tr")} == {"label", *MARKUP}
    assert "\x1b" not in str(modularity_report(X, np.array(["\x1b[2J", "a\nb", "c"])[y]))
    display = ModularityDisplay(report).plot()
    display.figure_.canvas.draw()
    for ticks in (display.ax_[0].get_yticklabels(), display.ax_[1].get_xticklabels()):
        assert {tick.get_text() for tick in ticks if not tick.get_parse_math()} == set(MARKUP)
