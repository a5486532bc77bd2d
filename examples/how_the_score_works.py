"""
How the score works
===================

Each row has an edge to its nearest neighbors. A boundary through unimodal data crosses many edges,
in a region of high density. A boundary between clusters crosses few, in a region of low density.
"""

import numpy as np
from matplotlib import pyplot
from matplotlib.collections import LineCollection

from sklearn_modularity import NeighborGraph

normal_sample = np.random.default_rng(3).normal(size=(500, 2))
true_labels = np.arange(500) % 2
datasets = {
    "Unimodal, split in two": normal_sample * [2, 1],
    "Two clusters": normal_sample + np.outer(true_labels - 0.5, [5, 0]),
}

figure, axes = pyplot.subplots(
    1, 2, figsize=(10, 3.6), layout="constrained", sharex=True, sharey=True
)
for ax, (name, X) in zip(axes, datasets.items(), strict=True):
    graph = NeighborGraph.from_features(X)
    labels = X[:, 0] > 0
    edges = np.column_stack(graph.to_sparse().nonzero())
    is_internal = labels[edges[:, 0]] == labels[edges[:, 1]]
    internal_segments = X[edges[is_internal]]
    crossing_segments = X[edges[~is_internal]]
    ax.add_collection(LineCollection(internal_segments, colors="0.85", linewidths=0.4, zorder=0))
    ax.add_collection(LineCollection(crossing_segments, colors="C3", linewidths=0.6, zorder=1))
    ax.scatter(*X.T, s=8, c=np.where(labels, "C0", "C2"))
    plain_score = graph.modularity(labels)
    calibrated_score = graph.modularity(labels, calibrated=True)
    title = f"{name}: plain {plain_score:.2f}, calibrated {calibrated_score:.2f}"
    print(title)
    ax.set(title=title, xticks=[], yticks=[], aspect="equal")
pyplot.show()
