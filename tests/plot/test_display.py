"""Tests of `ModularityDisplay`."""

import numpy as np
import pytest
from matplotlib import pyplot
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits

from sklearn_modularity import GraphModularityScorer, ModularityDisplay, NeighborGraph

from ..oracles import build_reference_graph, make_gaussian_clusters

X, y = make_gaussian_clusters(200, cluster_std=5)
MARKUP_LABELS = np.array(["<b>x</b>", "$5 to $9", r"$\frac{a"])


@pytest.mark.parametrize("axes_count", [0, 1, 2])
def test_from_estimator_draws_separations_and_edge_ratios(axes_count):
    model = KMeans(3, random_state=0).fit(X)
    ax = pyplot.subplots(1, axes_count)[1] if axes_count else None
    display = ModularityDisplay.from_estimator(model, X, ax=ax)
    clusters = display.report.groups
    assert [bar.get_width() for bar in display.bars_] == clusters["separation"].tolist()

    adjacency = build_reference_graph(X)
    membership = np.array([model.labels_ == label for label in clusters["label"]], float)
    observed = membership @ adjacency @ membership.T
    expected = np.outer(clusters["volume"], clusters["volume"]) / adjacency.sum()
    assert display.image_.get_array().filled(0) == pytest.approx(observed / expected)
    assert len(pyplot.get_fignums()) == 1


def test_from_estimator_uses_scorer():
    model = KMeans(3, random_state=0).fit(X)
    display = ModularityDisplay.from_estimator(model, X, scorer=GraphModularityScorer(k=5))
    assert display.report.n_edges == build_reference_graph(X, k=5).sum() / 2


@pytest.mark.parametrize(("label", "cluster_count"), [(0, 1), (-1, 0)])
def test_from_labels_one_cluster_and_all_noise(label, cluster_count):
    display = ModularityDisplay.from_labels(X, np.full(len(X), label), resolution=0.5)
    assert len(display.bars_) == cluster_count
    assert (display.image_ is None) == (cluster_count == 0)


def test_from_labels_merged_digits_have_short_bar():
    images, digits = load_digits(return_X_y=True)
    labels = np.where(np.isin(digits, [1, 3, 8, 9]), 10, digits)
    display = ModularityDisplay.from_labels(images, labels)
    widths = [bar.get_width() for bar in display.bars_]
    assert display.report.groups["label"][0] == 10
    assert widths[0] < np.median(widths)


def test_plot_limits_cluster_count():
    graph = NeighborGraph.from_features(np.random.default_rng(0).random((200_000, 2)))
    display = ModularityDisplay(graph.report(np.arange(200_000) // 2))
    assert display.plot().image_.get_array().shape == (60, 60)
    assert len(display.plot(max_groups=7).bars_) == 7
    assert "7 largest of 100,000" in display.ax_[0].get_xlabel()
    with pytest.raises(ValueError, match="max_groups"):
        display.plot(max_groups=0)


def test_plot_does_not_typeset_labels():
    display = ModularityDisplay.from_labels(X, MARKUP_LABELS[y])
    display.figure_.canvas.draw()
    for ticks in (display.ax_[0].get_yticklabels(), display.ax_[1].get_xticklabels()):
        plain_texts = {tick.get_text() for tick in ticks if not tick.get_parse_math()}
        assert plain_texts == set(MARKUP_LABELS)
