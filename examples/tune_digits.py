"""
Tune several algorithms at once
===============================

Compare KMeans, Ward, spectral clustering and HDBSCAN on digits. The true classes are used only
to evaluate the result. The figure is saved as ``digits.png``.
"""

from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans, SpectralClustering
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import Pipeline

from sklearn_modularity import ModularitySearch

X, digits = load_digits(return_X_y=True)
algorithms = [
    KMeans(random_state=0),
    AgglomerativeClustering(),
    SpectralClustering(affinity="nearest_neighbors", random_state=0),
]
grid = [
    {"model": algorithms, "model__n_clusters": [2, 3, 4, 6, 8, 10, 12, 15, 20, 30, 45]},
    {"model": [HDBSCAN(min_samples=3, copy=True)], "model__min_cluster_size": [5, 15, 50]},
]
search = ModularitySearch(Pipeline([("model", KMeans())]), grid).fit(X)

print(search.comparison_, end="\n\n")
ari = adjusted_rand_score(digits, search.labels_)
print(f"Adjusted Rand index of the best candidate: {ari:.3f}")
search.comparison_.plot().savefig("digits.png", dpi=80)
print("Saved digits.png")
