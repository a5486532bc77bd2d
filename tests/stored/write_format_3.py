"""Wrote objects_3.pkl, with the package of commit 4c19745. Do not run it with a later one."""

import numpy as np
from records import make_inputs, make_record, write_records
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

import sklearn_modularity as package

inputs = make_inputs()
X, y, X_sparse, frame = (inputs[name] for name in ("X", "y", "X_sparse", "frame"))
COMPARISON_COLUMNS = ["score", "plain_q", "groups", "noise_share", "rank", "level", "agreement"]


def list_prediction_calls(X_name, model="stored"):
    methods = ("predict", "predict_proba", "score_samples")
    return [f"{model}.labels_", *(f"{model}.{method}({X_name})" for method in methods)]


def list_comparison_calls(comparison):
    return [
        f"{comparison}.best",
        f"{comparison}.levels",
        f"{comparison}.labels",
        f"{comparison}.to_frame()[{COMPARISON_COLUMNS}]",
        f"{comparison}.to_frame()['reason'].isna().tolist()",
        f"find_decimals(repr({comparison}))",
        f"len({comparison}.plot().axes)",
    ]


def make_clusterer_record(model, X_name="X_new"):
    other_key = model.comparison_.to_frame().index[1]
    return make_record(
        model,
        "repr(stored)",
        "stored.n_clusters_",
        "stored.n_features_in_",
        *list_prediction_calls(X_name),
        *list_prediction_calls(X_name, f"stored.select({other_key})"),
        *list_comparison_calls("stored.comparison_"),
    )


def make_search_record(search, X_name="X_new", *expressions):
    other_key = next(key for key in search.comparison_.labels if key != search.best_index_)
    return make_record(
        search,
        "stored.best_index_",
        "stored.best_score_",
        "repr(stored.best_params_)",
        "stored.n_features_in_",
        "stored.cv_results_['mean_test_score']",
        "stored.cv_results_['mean_fit_time']",
        "stored.cv_results_['rank_test_score']",
        "stored.cv_results_['error']",
        f"0 <= stored.score({X_name}) <= 1",
        *list_prediction_calls(X_name),
        *list_prediction_calls(X_name, f"stored.select({other_key})"),
        *list_comparison_calls("stored.comparison_"),
        *expressions,
    )


def make_inductive_record(model, X_name="X_new"):
    return make_record(model, "stored.n_features_in_", *list_prediction_calls(X_name))


def make_encoder_record(X_name, X_new_name):
    return make_record(
        package.MixedTableEncoder().fit(inputs[X_name]),
        f"stored.transform({X_name})",
        f"stored.transform({X_new_name})",
        "stored.get_feature_names_out().tolist()",
        "list(stored.decisions_)",
    )


def make_graph_record(graph):
    return make_record(
        graph,
        "repr(stored)",
        "stored.to_sparse()",
        "stored.modularity(y)",
        "stored.report(y).plain_q",
        "stored.report(y).metric",
        "stored.modularity(y, calibrated=True) > 0.3",
    )


def make_description_record(description):
    return make_record(
        description,
        "stored.sizes",
        "stored.typical_rows",
        "stored.n_noise",
        "stored.to_frame()[['cluster', 'size', 'feature', 'strength', 'value', 'others', 'text']]",
        "find_decimals(repr(stored))",
        "len(stored.plot().axes)",
    )


Clustering = package.ModularityClustering
Search = package.ModularitySearch
Inductive = package.InductiveClusterer
Graph = package.NeighborGraph

kmeans = make_pipeline(StandardScaler(), KMeans(n_init=1, random_state=0))
kmeans_grid = {"kmeans__n_clusters": [2, 3, 6]}
ward = make_pipeline(StandardScaler(), PCA(2), AgglomerativeClustering())
ward_grid = {"agglomerativeclustering__n_clusters": [2, 3, 6]}
branches = make_column_transformer(
    (make_pipeline(SimpleImputer(), StandardScaler(), PCA(1)), ["spend", "visits"]),
    (OneHotEncoder(handle_unknown="ignore"), ["region"]),
    (StandardScaler(), ["is_active"]),
)
scaler_grid = kmeans_grid | {"standardscaler": [StandardScaler(), MinMaxScaler()]}
unseeded = KMeans(init="random", n_init=1, max_iter=1)
used_search = Search(ward, ward_grid).fit(X)
used_search.score_samples(X)
selected_search = Search(unseeded, {"n_clusters": [3, 20]}).fit(X).select(1)
assert isinstance(selected_search.best_estimator_, Inductive)
graph = Graph.from_features(X, k=5)
adjacency = graph.to_sparse()
report = graph.report(np.array(["a", "b", None])[y])
X_incomplete = np.where(np.arange(90)[:, None] % 30 == 4, np.nan, X)

records = {
    "clusterer": make_clusterer_record(Clustering().fit(X)),
    "clusterer_mixed_frame": make_clusterer_record(Clustering().fit(frame), "frame_new"),
    "clusterer_reject": make_clusterer_record(Clustering(reject=0.1).fit(X)),
    "clusterer_cosine": make_clusterer_record(Clustering(metric="cosine").fit(X)),
    "clusterer_gower": make_clusterer_record(Clustering(metric="gower").fit(frame), "frame_new"),
    "clusterer_sparse": make_clusterer_record(Clustering().fit(X_sparse), "X_sparse"),
    "clusterer_scaler": make_clusterer_record(
        Clustering(preparation=MinMaxScaler(), constraints={"max_clusters": 4}).fit(X)
    ),
    "clusterer_graph": make_record(
        Clustering().fit(Graph.from_features(X)),
        "stored.labels_",
        "stored.select(0).labels_",
        *list_comparison_calls("stored.comparison_"),
    ),
    "search_kmeans": make_search_record(
        Search(kmeans, kmeans_grid).fit(X), "X_new", "stored.transform(X_new)"
    ),
    "search_ward": make_search_record(Search(ward, ward_grid, reject=0.1).fit(X)),
    "search_after_predict": make_search_record(used_search),
    "search_after_select": make_search_record(Search(ward, ward_grid).fit(X).select(2)),
    "search_after_unseeded_select": make_record(selected_search, *list_prediction_calls("X_new")),
    "search_scalers": make_search_record(Search(kmeans, scaler_grid).fit(X)),
    "search_failed_candidate": make_search_record(
        Search(kmeans, {"kmeans__n_clusters": [2, 3, 999]}, constraints={"min_clusters": 2}).fit(X)
    ),
    "search_branches": make_search_record(
        Search(make_pipeline(branches, AgglomerativeClustering()), ward_grid).fit(frame),
        "frame_new",
    ),
    "search_encoder": make_search_record(
        Search(make_pipeline(package.MixedTableEncoder(), kmeans[-1]), kmeans_grid).fit(frame),
        "frame_new",
    ),
    "inductive": make_inductive_record(
        Inductive(make_pipeline(StandardScaler(), DBSCAN(0.5))).fit(X)
    ),
    "inductive_frozen": make_inductive_record(
        Inductive(FrozenEstimator(ward.fit(X)), k=3, reject=0.1).fit(X)
    ),
    "inductive_incomplete_rows": make_inductive_record(
        Inductive(HDBSCAN(copy=True)).fit(X_incomplete)
    ),
    "encoder_mixed_frame": make_encoder_record("frame", "frame_new"),
    "encoder_passthrough": make_encoder_record("X", "X_new"),
    "encoder_sparse": make_encoder_record("X_sparse", "X_sparse"),
    "graph": make_graph_record(graph),
    "graph_duplicates": make_graph_record(Graph.from_features((X / 2).round(), k=5)),
    "graph_gower": make_graph_record(Graph.from_features(frame, k=5, metric="gower")),
    "graph_precomputed": make_graph_record(Graph.from_features(cdist(X, X), metric="precomputed")),
    "graph_adjacency": make_graph_record(Graph.from_adjacency(adjacency)),
    "graph_weighted": make_graph_record(
        Graph.from_adjacency(adjacency.multiply(1 + y), weighted=True)
    ),
    "report": make_record(
        report,
        "stored.to_frame()",
        "[stored.score, stored.plain_q, stored.calibrated_score, stored.noise_share]",
        "stored.edges_between",
        "stored.own_share",
        "stored.leans_to.tolist()",
        "find_decimals(repr(stored))",
    ),
    "display": make_record(package.ModularityDisplay(report), "len(stored.plot().bars_)"),
    "gap": make_record(
        package.modularity_gap(DBSCAN(1.5), X), "[stored.gap, stored.score, *stored.copy_scores]"
    ),
    "comparison": make_record(
        package.compare_labels(
            X, {"known": y, "halves": y > 0, "one": 0 * y}, constraints={"min_clusters": 2}
        ),
        *list_comparison_calls("stored"),
    ),
    "description": make_description_record(package.describe_clusters(frame, np.where(y, y, -1))),
    "description_sparse": make_description_record(package.describe_clusters(X_sparse, y)),
    "scorer": make_record(
        package.GraphModularityScorer(5, space=StandardScaler(), labels="fitted", resolution=0.5),
        "repr(stored)",
        "clone(stored)(DBSCAN(1.5).fit(X), X)",
    ),
    "embedding_scorer": make_record(
        package.EmbeddingModularityScorer(5, metric="minkowski", metric_params={"p": 3}),
        "stored.get_params()",
        "stored(StandardScaler(), X, y)",
    ),
    "split": make_record(
        package.SameRowsSplit(2, fraction=0.5, random_state=None),
        "[train.tolist() for train, _ in stored.split(X)]",
    ),
    "unfitted_clusterer": make_record(
        Clustering(k=10), "repr(stored)", "stored.fit(X).n_clusters_"
    ),
    "unfitted_search": make_record(Search(kmeans, kmeans_grid), "stored.fit(X).labels_"),
    "unfitted_inductive": make_record(Inductive(DBSCAN(1.5)), "stored.fit(X).predict(X_new)"),
    "unfitted_encoder": make_record(package.MixedTableEncoder(), "stored.fit(X).n_features_in_"),
}

if __name__ == "__main__":
    write_records(3, records)
