"""Wrote format_1.pkl and objects_1.pkl with the package of commit f3063e1.

Do not run it with a later one.
"""

import pickle
import sys

import numpy as np
from records import make_record, write_records
from sklearn.cluster import DBSCAN
from sklearn.preprocessing import StandardScaler

import sklearn_modularity as package

rng = np.random.default_rng(0)
y = np.arange(60) % 3
X = rng.normal(size=(60, 2)) + 5 * np.array([[0, 0], [1, 0], [0, 1]])[y]
graph = package.NeighborGraph.from_features(X, k=5)
report = graph.report(np.array(["a", "b", None])[y])
scorer = package.GraphModularityScorer(5, space=StandardScaler(), labels="fitted", resolution=0.5)
embedding_scorer = package.EmbeddingModularityScorer(5, metric="cosine")
split = package.SameRowsSplit(2, fraction=0.5, random_state=None)
inductive = package.InductiveClusterer(DBSCAN(1.2), k=3).fit(X)
stored = {
    "data": (X, y),
    "graph": (graph, graph.modularity(y), graph.to_sparse().toarray() > 0),
    "report": (report, report.to_frame().to_dict("list")),
    "scorer": (scorer, scorer(DBSCAN(1.2).fit(X), X)),
    "embedding_scorer": (embedding_scorer, embedding_scorer(StandardScaler(), X, y)),
    "split": (split, [rows.tolist() for rows, _ in split.split(X)]),
    "inductive": (inductive, inductive.predict(X + 0.3)),
    "gap": package.modularity_gap(DBSCAN(1.2), X),
    "display": package.ModularityDisplay(report),
}
records = {
    "report": make_record(
        report, "stored.groups['size']", "stored.own_share", "stored.edges_between"
    ),
    "scorer": make_record(scorer, "stored(DBSCAN(1.5).fit(X), X)"),
    "embedding_scorer": make_record(embedding_scorer, "stored(StandardScaler(), X, y)"),
    "split": make_record(split, "[train.tolist() for train, _ in stored.split(X)]"),
    "inductive": make_record(inductive, "stored.labels_", "stored.predict(X_new[:, :2])"),
    "gap": make_record(stored["gap"], "[stored.gap, stored.score, *stored.copy_scores]"),
    "display": make_record(stored["display"], "len(stored.plot().bars_)"),
    "graph": make_record(graph, "stored.modularity(y[:60])", "stored.to_sparse()"),
}
if __name__ == "__main__":
    write_records(1, records)
    with open(sys.argv[1], "wb") as file:
        pickle.dump(stored, file)
