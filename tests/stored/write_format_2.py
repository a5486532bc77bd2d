"""Wrote format_2.pkl and objects_2.pkl with the package of commit a06eb93.

Do not run it with a later one.
"""

import pickle
import sys

import numpy as np
from records import make_record, write_records
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_modularity as package

rng = np.random.default_rng(0)
y = np.arange(60) % 3
X = rng.normal(size=(60, 2)) + 5 * np.array([[0, 0], [1, 0], [0, 1]])[y]
graphs = {
    "unused": package.NeighborGraph.from_features(X, k=5),
    "used": package.NeighborGraph.from_features(X, k=5),
    "copies": package.NeighborGraph.from_features(X.round(), k=5),
}
A = graphs["used"].to_sparse()
graphs["adjacency"] = package.NeighborGraph.from_adjacency(A)
graphs["weighted"] = package.NeighborGraph.from_adjacency(A.multiply(1 + y), weighted=True)
report = graphs["used"].report(np.array(["a", "b", None])[y])
for name in ("copies", "adjacency", "weighted"):
    graphs[name].modularity(y, calibrated=True)
graph_copies = pickle.loads(
    pickle.dumps(graphs)
)  # asked in place of the graph that is to stay unused
scorer = package.GraphModularityScorer(5, space=StandardScaler(), labels="fitted", resolution=0.5)
embedding_scorer = package.EmbeddingModularityScorer(5, metric="minkowski", metric_params={"p": 3})
split = package.SameRowsSplit(2, fraction=0.5, random_state=None)
inductive = package.InductiveClusterer(make_pipeline(StandardScaler(), PCA(), DBSCAN(0.5)), k=3)
model = make_pipeline(StandardScaler(), KMeans(random_state=0))
search = package.ModularitySearch(model, {"kmeans__n_clusters": [2, 3, 6, 99]}).fit(X)
ward = package.ModularitySearch(AgglomerativeClustering(), {"n_clusters": [2, 3, 6]}).fit(X)
comparison = package.compare_labels(X, {"known": y, "halves": y > 0})
stored = {
    "data": (X, y),
    "graphs": {
        name: (graphs[name], graph_copy.modularity(y), graph_copy.to_sparse().toarray())
        for name, graph_copy in graph_copies.items()
    },
    "report": (report, report.to_frame().to_dict("list")),
    "scorer": (scorer, scorer(DBSCAN(1.2).fit(X), X)),
    "embedding_scorer": (embedding_scorer, embedding_scorer(StandardScaler(), X, y)),
    "split": (split, [rows.tolist() for rows, _ in split.split(X)]),
    "inductive": (inductive.fit(X), inductive.predict(X[::-1] + 0.3)[::-1]),
    "gap": package.modularity_gap(DBSCAN(1.2), X),
    "display": package.ModularityDisplay(report),
    "search": (search, search.predict(X + 0.3), search.comparison_.to_frame().to_dict("list")),
    "search without predict": ward,
    "comparison": (comparison, comparison.to_frame().to_dict("list")),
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
    "search": make_record(search, "stored.best_score_", "stored.predict(X_new[:, :2])"),
    "search_ward": make_record(ward, "stored.labels_", "stored.comparison_.levels"),
    "comparison": make_record(comparison, "stored.to_frame()[['score', 'groups', 'rank']]"),
}
for name, graph in graphs.items():
    records[f"graph_{name}"] = make_record(graph, "stored.modularity(y[:60])", "stored.to_sparse()")
if __name__ == "__main__":
    write_records(2, records)
    with open(sys.argv[1], "wb") as file:
        pickle.dump(stored, file)
