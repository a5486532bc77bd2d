"""The public methods that return a fitted copy with merged or renumbered clusters."""

# ruff: noqa: SLF001  (the methods access the private members of copies and of `reference`)

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from .._utils.typing import Array
from .alignment import MAX_OUTLIER_P_VALUE, compute_alignment, sample_cluster_rows
from .label_mapping import LabelMapping
from .mixin import PredictorMixin
from .neighbor_predictor import NeighborPredictor

_MAX_LISTED_IDS = 20


class ClusterEditingMixin(PredictorMixin):
    """`merge_clusters` and `align_clusters`, for an estimator whose training set has its `X`."""

    alignment_: dict[str, Array]

    def merge_clusters(self, clusters: Iterable[int]) -> Self:
        """Return a fitted copy in which `clusters` are one cluster, with the smallest of their ids.

        The other clusters keep their ids, and `predict` and `predict_proba` follow. The attributes
        that describe the candidates, such as `comparison_`, stay as they are.

        Parameters
        ----------
        clusters : iterable of int
            Two or more ids from `labels_`.

        Returns
        -------
        model : estimator
            The copy. This estimator is not changed.
        """
        check_is_fitted(self, "labels_")
        cluster_ids = list(self._predictor.cluster_sizes)
        merged_ids = _check_merged_ids(clusters, cluster_ids)
        mapping = {cluster_id: cluster_id for cluster_id in cluster_ids}
        mapping |= dict.fromkeys(merged_ids, min(merged_ids))
        merged = copy(self)
        merged._relabel_clusters(mapping, self._predictor.first_unused_id)
        return merged

    def align_clusters(self, reference: PredictorMixin) -> Self:
        """Return a fitted copy whose cluster ids match those of an earlier model.

        `reference` labels the training rows of this model, except those that are outliers to it.
        The clusters are then matched one to one, by their overlap, which must be at least a
        quarter of the cluster. A cluster without a match gets an id that neither `reference` nor a
        model that it was aligned with has used.

        The copy has an attribute `alignment_`, a dict of arrays with an entry for each id of either
        model, which `pandas.DataFrame` takes: "cluster" (the id), "status" ("kept", "new" or
        "gone"), "original_cluster" (the id in this model, or -1), "size", "reference_size", and
        "overlap" (the fraction of the cluster's rows that `reference` gives the same id).

        Parameters
        ----------
        reference : ModularityClustering, ModularitySearch or InductiveClusterer
            A model that was fitted on the same columns, and on any rows.

        Returns
        -------
        model : estimator
            The copy. This estimator and `reference` are not changed.
        """
        check_is_fitted(self, "labels_")
        if not isinstance(reference, PredictorMixin):
            raise TypeError(
                "reference must be a fitted ModularityClustering, ModularitySearch or "
                f"InductiveClusterer, got {reference!r}. Wrap any other fitted clusterer in "
                "InductiveClusterer(FrozenEstimator(clusterer))."
            )
        check_is_fitted(reference, "labels_")
        X = self._predictor.get_training_set().X
        if X is None:
            raise ValueError("This model from version 0.3.0 does not store X. Fit it again.")
        X_sample, sample_labels = sample_cluster_rows(X, self._predictor.integer_labels)
        reference_predictor = _check_reference_columns(reference, X_sample)
        options = replace(reference._get_prediction_options(), reject=MAX_OUTLIER_P_VALUE)
        mapping, table = compute_alignment(
            self._predictor, reference_predictor, X_sample, sample_labels, options
        )
        aligned = copy(self)
        aligned._relabel_clusters(mapping, reference_predictor.first_unused_id)
        aligned.alignment_ = table
        return aligned

    def _relabel_clusters(self, mapping: LabelMapping, reserved_id_count: int) -> None:
        """Give each cluster its id in `mapping`. Extend this to update other fitted attributes."""
        self._set_predictor(self._predictor.relabel_clusters(mapping, reserved_id_count))

    def _set_predictor(self, predictor: NeighborPredictor) -> None:
        vars(self).pop("alignment_", None)  # it describes the previous labels
        super()._set_predictor(predictor)


def check_cluster_id(value: Any, cluster_ids: list[int], message_prefix: str) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or value not in cluster_ids:
        listed_ids = ", ".join(map(str, cluster_ids[:_MAX_LISTED_IDS]))
        suffix = ", ..." if len(cluster_ids) > _MAX_LISTED_IDS else ""
        raise ValueError(
            f"{message_prefix} {value!r}, which is not a cluster id. The ids in labels_ are "
            f"[{listed_ids}{suffix}]."
        )
    return int(value)


def _check_merged_ids(clusters: Any, cluster_ids: list[int]) -> set[int]:
    if not isinstance(clusters, Iterable) or isinstance(clusters, str):
        raise TypeError(f"clusters must be a list of cluster ids, got {clusters!r}.")
    merged_ids = set()
    for value in clusters:
        merged_ids.add(check_cluster_id(value, cluster_ids, "clusters contains"))
    if len(merged_ids) < 2:
        raise ValueError(f"clusters must have at least 2 distinct ids, got {sorted(merged_ids)}.")
    return merged_ids


def _check_reference_columns(reference: PredictorMixin, X: Any) -> NeighborPredictor:
    """Return the predictor of `reference`, or raise if it cannot take X."""
    predictor = reference._predictor
    try:
        reference._validate_predict_input(X)
        predictor.convert_input(X)
    except ValueError as error:
        raise ValueError(f"reference was fitted on other columns: {error}") from None
    return predictor
