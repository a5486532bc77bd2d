"""
Silhouette against modularity
=============================

Both indices select among the same KMeans and DBSCAN fits. Silhouette rewards convex clusters that
are far apart. The calibrated modularity rewards boundaries that few neighbor edges cross.
"""

import numpy as np
from matplotlib import pyplot
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import silhouette_score

from sklearn_modularity import compare_labels

moons, _ = make_moons(1000, noise=0.06, random_state=0)
blobs, _ = make_blobs(400, centers=[[3.3, 0.8], [3.6, -0.3]], cluster_std=0.13, random_state=0)
X = np.vstack([moons, blobs])

candidates = [KMeans(count, random_state=0).fit_predict(X) for count in range(2, 13)]
candidates += [DBSCAN(eps).fit_predict(X) for eps in (0.05, 0.1, 0.15, 0.2, 0.4)]
comparison = compare_labels(X, dict(enumerate(candidates)))
selections = {
    "Silhouette": max(candidates, key=lambda labels: silhouette_score(X, labels)),
    "Calibrated modularity": candidates[comparison.best],
}

figure, axes = pyplot.subplots(1, 2, figsize=(10, 2.7), layout="constrained")
for ax, (name, labels) in zip(axes, selections.items(), strict=True):
    title = f"{name} selects {labels.max() + 1} clusters"
    print(title)
    ax.scatter(*X.T, s=6, c=[f"C{label}" if label >= 0 else "0.7" for label in labels])
    ax.set(title=title, xticks=[], yticks=[], aspect="equal")
pyplot.show()
