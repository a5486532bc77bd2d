"""
UMAP and HDBSCAN on subsets
===========================

Compare three parameter sets on digits, over three 80% subsets. The graph is built before UMAP,
so separation that exists only in the embedding does not raise the score. Starfold
(github.com/AndreasWNeitzel/Starfold) records the plain score of the same parameters.
"""

import warnings

from sklearn.cluster import HDBSCAN
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from umap import UMAP

from sklearn_modularity import GraphModularityScorer, SameRowsSplit

warnings.filterwarnings("ignore", category=FutureWarning, module="umap")
X, _ = load_digits(return_X_y=True)
scoring = {
    "plain": GraphModularityScorer(),
    "calibrated": GraphModularityScorer(calibrated=True),
}
print("plain  recorded  calibrated  parameters")
for recorded_score, umap_parameters, (min_cluster_size, min_samples) in [
    (0.645, {"n_neighbors": 15, "min_dist": 0.1, "n_components": 2}, (5, 5)),
    (0.230, {"n_neighbors": 33, "min_dist": 0.427, "n_components": 4}, (30, 15)),
    (0.788, {"n_neighbors": 13, "min_dist": 0.262, "n_components": 4}, (11, 9)),
]:
    umap = UMAP(**umap_parameters, random_state=0, n_jobs=1)
    hdbscan = HDBSCAN(min_cluster_size, min_samples, copy=True)
    pipeline = make_pipeline(StandardScaler(), umap, hdbscan)
    results = cross_validate(pipeline, X, scoring=scoring, cv=SameRowsSplit(3, fraction=0.8))
    plain_score = results["test_plain"].mean()
    calibrated_score = results["test_calibrated"].mean()
    parameters = f"{umap_parameters} {min_cluster_size=} {min_samples=}"
    print(f"{plain_score:.3f}  {recorded_score:8.3f}  {calibrated_score:10.3f}  {parameters}")
