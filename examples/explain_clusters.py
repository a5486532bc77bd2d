"""
Explain a clustering
====================

Test whether digits have clusters, and find the weakly separated clusters and the boundary rows.
"""

from matplotlib import pyplot
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits

from sklearn_modularity import GraphModularityScorer, ModularityDisplay, modularity_gap

X, _ = load_digits(return_X_y=True)
model = KMeans(10, n_init=5, random_state=0).fit(X)
report = GraphModularityScorer().report(model, X)
print(report)
is_boundary = report.own_share < 0.5
print("\nRows with most of their edges to other clusters:", is_boundary.sum())
print("Clusters of the first five:", model.labels_[is_boundary][:5])
print("Their adjacent clusters:   ", report.leans_to[is_boundary][:5])
print(f"Gap statistic against unimodal null samples: {modularity_gap(model, X).gap:.2f}")

ModularityDisplay(report).plot()
pyplot.show()
