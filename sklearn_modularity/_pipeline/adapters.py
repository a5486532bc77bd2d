"""Everything that depends on a particular library's estimators.

Other modules use only scikit-learn's estimator protocol. Third-party estimators are recognized by
their attributes, so that none of their libraries has to be imported.
"""

from inspect import Parameter, signature
from typing import Any, Literal, NamedTuple

import numpy as np
from sklearn import decomposition, preprocessing
from sklearn.base import is_regressor
from sklearn.cluster import estimate_bandwidth
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.random_projection import GaussianRandomProjection, SparseRandomProjection
from sklearn.utils import get_tags

from .._data.metric import Metric, check_metric_or_auto
from .._data.tables import read_table
from .._preprocessing.scaling import RobustColumnScaler
from .._utils.typing import Array, Matrix

type Estimator = Any  # duck-typed: third-party steps need not inherit from BaseEstimator
type PreprocessingKind = Literal["encoder", "selector", "imputer", "scaler"]

# No estimator tag identifies a dimensionality reduction, so these attributes do.
_REDUCTION_ATTRIBUTES = (
    *("n_components", "components_", "embedding_"),  # projections and manifold learning
    *("n_clusters", "cluster_centers_", "n_estimators"),  # distances to centers, tree leaves
    *("kneighbors_graph", "radius_neighbors_graph"),  # neighbor transformers
)
_LINEAR_REDUCTIONS = (
    decomposition.FactorAnalysis,
    decomposition.FastICA,
    decomposition.IncrementalPCA,
    decomposition.NMF,
    decomposition.PCA,
    decomposition.SparsePCA,
    decomposition.TruncatedSVD,
    GaussianRandomProjection,
    SparseRandomProjection,
)
_SCALERS = (
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
    RobustColumnScaler,
)
# The effect of these parameters of OPTICS and of the linkages depends on the sample count.
_DENSITY_PARAMETERS = ("eps", "min_samples", "min_cluster_size", "distance_threshold")
_METRIC_BY_AFFINITY = {"precomputed_nearest_neighbors": "precomputed", "cosine": "cosine"}


class StoredSamples(NamedTuple):
    """The training samples that a fitted step stores.

    `X` holds the rows `indices` of the training data. A new sample can take the label of a stored
    sample within `radius`.
    """

    X: Matrix
    indices: Array | slice
    radius: float


def _has_any_attribute(step: Estimator, *names: str) -> bool:
    return any(hasattr(step, name) for name in names)


def _get_first_attribute(step: Estimator, *names: str) -> Any:
    """Return the value of the first attribute in `names` that exists and is not None."""
    values = (getattr(step, name, None) for name in names)
    return next((value for value in values if value is not None), None)


def get_wrapped_estimator(estimator: Estimator) -> Estimator | None:
    """Return the estimator inside a fitted search (Optuna's too) or an InductiveClusterer."""
    return _get_first_attribute(estimator, "best_estimator_", "clusterer_", "clusterer")


def split_preprocessing(step: Estimator) -> tuple[Estimator, Estimator] | None:
    """Return the preprocessing of a ModularityClustering, and the clusterer without it."""
    split = getattr(step, "_split_preprocessing", None)
    return None if split is None else split()


def is_search(estimator: Estimator) -> bool:
    return _has_any_attribute(estimator, "best_estimator_", "param_grid", "param_distributions")


def has_relabeled_clusters(search: Estimator) -> bool:
    """Return whether the labels of a ModularitySearch differ from those of its best estimator."""
    predictor = getattr(search, "_predictor", None)
    return getattr(predictor, "label_mapping", None) is not None


def get_declared_branches(step: Estimator) -> list[Estimator]:
    """Return the transformers passed to a ColumnTransformer, a FeatureUnion or an ApplyToCols."""
    if hasattr(step, "transformers"):
        return [*(entry[1] for entry in step.transformers), step.remainder]
    if hasattr(step, "transformer_list"):
        return [entry[1] for entry in step.transformer_list]
    if hasattr(step, "transformer"):  # skrub's ApplyToCols passes the other columns through
        return [step.transformer, "passthrough"]
    return []


def get_fitted_branches(step: Estimator) -> list[tuple[Estimator, Any, float]]:
    """Return the transformer, the columns (None for all) and the weight of each active branch."""
    entries: list[tuple[str, Estimator, Any]] = []
    if hasattr(step, "transformer_list"):
        entries = [(name, transformer, None) for name, transformer in step.transformer_list]
    elif hasattr(step, "transformers"):
        entries = step.transformers_
    weights = getattr(step, "transformer_weights", None) or {}
    return [
        (transformer, columns, weights.get(name, 1.0))
        for name, transformer, columns in entries
        if transformer != "drop" and (np.ndim(columns) == 0 or len(columns) > 0)
    ]


def is_reduction(step: Estimator) -> bool:
    """Return whether `step` learns a dimensionality reduction, which can create separation."""
    return _has_any_attribute(step, *_REDUCTION_ATTRIBUTES)


def is_linear_reduction(step: Estimator) -> bool:
    """Return whether scaling the output of `step` has about the effect of scaling its input."""
    return isinstance(step, _LINEAR_REDUCTIONS)


def is_standardizer(step: Estimator) -> bool:
    """Return whether the output columns of `step` have similar scales."""
    is_scaler = isinstance(step, _SCALERS) and getattr(step, "with_std", True) is not False
    return is_scaler or bool(getattr(step, "whiten", False))


def is_text_vectorizer(step: Estimator) -> bool:
    return _has_any_attribute(step, "build_analyzer", "use_idf")


def get_preprocessing_kind(step: Estimator) -> PreprocessingKind | None:
    """Classify a preprocessing step. Return None for reductions and clusterers."""
    if is_reduction(step) or hasattr(step, "fit_predict"):
        return None
    if is_text_vectorizer(step) or hasattr(step, "categories") or get_declared_branches(step):
        return "encoder"
    if hasattr(step, "get_support"):
        return "selector"
    return "imputer" if hasattr(step, "missing_values") else "scaler"


def supports_incomplete_rows(step: Estimator) -> bool:
    """Return whether `step` labels rows with NaN or infinity as noise, as both HDBSCANs do."""
    return hasattr(step, "cluster_selection_method")


def requires_y(step: Estimator) -> bool:
    """Return whether `step.fit` needs y. Some feature selectors do not declare it in their tags."""
    if not hasattr(step, "__sklearn_tags__"):
        return False
    is_declared = get_tags(step).target_tags.required or is_regressor(step)
    is_supervised_selector = _has_any_attribute(step, "score_func", "importance_getter")
    y_parameter = signature(step.fit).parameters.get("y")
    has_mandatory_y = y_parameter is not None and y_parameter.default is Parameter.empty
    return is_declared or is_supervised_selector or has_mandatory_y


def requires_similarities(step: Estimator) -> bool:
    """Return whether the input of `step` is a precomputed affinity or kernel matrix."""
    return "precomputed" in (getattr(step, "affinity", None), getattr(step, "kernel", None))


def get_step_metric(step: Estimator) -> Metric | None:
    """Return the metric by which `step` compares its input rows, or None if it names none."""
    name = _get_metric_name(step)
    if name is None:
        return None
    if callable(name) and hasattr(step, "linkage"):  # AgglomerativeClustering calls metric(X)
        return Metric(name, takes_matrix=True)
    # UMAP has `metric_kwds`. The hdbscan package has only the private `_metric_kwargs`.
    params = dict(
        _get_first_attribute(step, "metric_params", "metric_kwds", "_metric_kwargs") or {}
    )
    if name in ("minkowski", "p", "wminkowski") and getattr(step, "p", None) is not None:
        params.setdefault("p", step.p)
    if name == "wminkowski" and hasattr(step, "_metric_kwargs"):
        # The hdbscan package applies the weights before the power, and SciPy after it.
        params["w"] = np.asarray(params["w"]) ** params.get("p", 2)
    try:
        return check_metric_or_auto(name, params)
    except ValueError as error:
        raise ValueError(f"The metric of {type(step).__name__} is not supported: {error}") from None


def _get_metric_name(step: Estimator) -> Any:
    """Return the name or the callable of the metric of `step`, or None."""
    if hasattr(step, "cat_dissim") and not _is_kprototypes(step):  # KModes counts mismatches
        return "hamming"
    if getattr(step, "dissimilarity", None) == "precomputed":  # MDS
        return "precomputed"
    name = getattr(step, "metric", None)
    if isinstance(name, str) or callable(name):  # `MDS.metric` can be a boolean
        return name
    return _METRIC_BY_AFFINITY.get(str(_get_first_attribute(step, "affinity", "kernel")))


def get_stored_samples(step: Estimator) -> StoredSamples | None:
    """Return the training samples that a fitted step stores, if any.

    DBSCAN stores its core samples. UMAP and both HDBSCANs store all, in a private attribute.
    """
    if hasattr(step, "core_sample_indices_"):
        radius = step.eps**0.5 if step.metric == "sqeuclidean" else step.eps
        return StoredSamples(step.components_, step.core_sample_indices_, radius)
    X = getattr(step, "_raw_data", None)
    return None if X is None else StoredSamples(X, slice(None), np.inf)


def has_same_affinity_matrix(step: Estimator, other_step: Estimator) -> bool:
    """Return whether two spectral clusterers were fitted on the same rows."""
    affinity = getattr(step, "affinity_matrix_", None)
    if affinity is None or affinity.shape != other_step.affinity_matrix_.shape:
        return False
    return not (affinity != other_step.affinity_matrix_).sum()


def get_density_parameter(step: Estimator) -> str | None:
    """Return the name of a parameter of `step` whose effect depends on the sample count."""
    return next(
        (name for name in _DENSITY_PARAMETERS if getattr(step, name, None) is not None), None
    )


def get_tree_key(step: Estimator) -> tuple[Any, ...] | None:
    """Return a key that is equal for hierarchical clusterers that can share one tree.

    The linkages and the hdbscan package build their tree through their `memory` parameter. The key
    is None for other steps, and if the user has set `memory`.
    """
    if not hasattr(step, "memory") or getattr(step.memory, "location", step.memory) is not None:
        return None
    min_samples = _get_first_attribute(step, "min_samples", "min_cluster_size")
    return type(step), min_samples, getattr(step, "linkage", None), getattr(step, "metric", None)


def fit_predict(step: Estimator, X: Any, **fit_params: Any) -> Any:
    """Call `step.fit_predict`, with the arguments that its library requires."""
    if _is_kprototypes(step) and "categorical" not in fit_params:
        fit_params["categorical"] = _find_categorical_columns(step, X)
    if _is_mean_shift_with_noise(step) and step.bandwidth is None:
        step.bandwidth = estimate_bandwidth(X)  # `predict_labels` needs it, and `fit` discards it
    return step.fit_predict(X, None, **fit_params)


def predict_labels(step: Estimator, X: Any) -> Any:
    """Call `step.predict`, so that the training rows get their `labels_`."""
    if _is_kprototypes(step):
        return step.predict(X, categorical=_find_categorical_columns(step, X))
    labels = step.predict(X)
    if _is_mean_shift_with_noise(step):  # `MeanShift.predict` ignores `cluster_all=False`
        _, distances = pairwise_distances_argmin_min(X, step.cluster_centers_)
        return np.where(distances <= (step.bandwidth or estimate_bandwidth(X)), labels, -1)
    return labels


def _is_mean_shift_with_noise(step: Estimator) -> bool:
    return getattr(step, "cluster_all", True) is False


def _is_kprototypes(step: Estimator) -> bool:
    return hasattr(step, "num_dissim")


def _find_categorical_columns(step: Estimator, X: Any) -> list[int]:
    """Return the `categorical` argument of KPrototypes, in the column order of its fit."""
    columns = list(read_table(X).schema.categories)
    if not columns:
        raise ValueError(
            "The categorical columns for KPrototypes cannot be inferred from X. Pass a frame in "
            "which they all have a categorical or text type."
        )
    if not hasattr(step, "labels_"):
        return columns
    # The fitted modes are the last columns of the centroids. Match each to the column of X that
    # contains most of its values.
    X_text = np.asarray(X).astype(str)
    ordered_columns = []
    for modes in step.cluster_centroids_[:, -len(columns) :].astype(str).T:
        match_counts = [np.isin(modes, X_text[:, column]).sum() for column in columns]
        ordered_columns.append(columns.pop(int(np.argmax(match_counts))))
    return ordered_columns
