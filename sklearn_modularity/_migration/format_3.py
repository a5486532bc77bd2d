"""Upgrade format 3 to format 4, which has records in place of dicts and tuples."""

from math import inf, nan
from typing import Any

import numpy as np
from scipy import sparse

from .._cluster.hierarchy_levels import assemble_hierarchy
from .._data.input_schema import infer_input_schema
from .._data.metric import Metric
from .._graph.edge_list import EdgeList
from .._graph.sample_graph import SampleGraph
from .._model_selection.candidate_result import CandidateResult
from .._model_selection.ranking import rank_values
from .._neighbors import Neighbors
from .._pipeline.adapters import Estimator
from .._pipeline.feature_space import FeatureSpace
from .._pipeline.steps import Branch
from .._prediction.neighbor_predictor import NeighborPredictor
from .._prediction.outlier_score import OutlierReference
from .._prediction.training_set import TrainingSet
from .._utils.persistence import State
from .description import upgrade_description
from .encoder import upgrade_encoder
from .format_3_schema import upgrade_schema


def upgrade_graph(state: State) -> State:
    fields = state["source"]
    source: Neighbors | EdgeList
    if "k" in fields:
        source = Neighbors(
            order=fields["order"],
            offsets=fields["bounds"],
            neighbor_indices=fields["table"],
            k=fields["k"],
            exact=fields["exact"],
            distances=fields["distances"],
            distance_unit=fields["unit"],
        )
    else:
        source = EdgeList(fields["starts"], fields["ends"], fields["degrees"], fields["weights"])
    return {"_graph": SampleGraph(source, state["order"], state["metric"], state["exact"])}


def upgrade_report(state: State) -> State:
    return state | {"edges_between": sparse.csr_array(state["edges_between"])}


def upgrade_comparison(state: State) -> State:
    results = {key: _upgrade_result(result) for key, result in state["_results"].items()}
    scores = {key: _compute_ranking_score(result) for key, result in state["_results"].items()}
    return state | {"_results": results, "_ranks": rank_values(scores)}


def upgrade_clusterer(state: State) -> State:
    """Format 3 stored no graph, so the hierarchy has the labels as its only level."""
    state["n_clusters"] = None
    if "labels_" in state:
        state["_graph"] = None
        state["hierarchy_"] = assemble_hierarchy([], state["labels_"], [], None)
    return _upgrade_predictor(state)


def upgrade_inductive_clusterer(state: State) -> State:
    return _upgrade_predictor(state) | {"n_jobs": None}


def upgrade_search(state: State) -> State:
    """Only the search stored its untransformed X, from which the input schema is inferred."""
    X, fit_params = state.pop("_given", None) or (None, None)
    if fit_params is not None:
        state["_fit_params"] = fit_params
    return _upgrade_predictor(state, state.get("best_estimator_"), X)


def _compute_ranking_score(result: State) -> float:
    """Return the value that format 3 ranked by. Its "chance" was a threshold for the score."""
    if result["error"] or result["reason"]:
        return -inf
    if result["groups"] == 1:
        return max(result["score"], result["chance"] * (1 - result["noise_share"]))
    if result.get("is_parted"):
        return result["chance"] * (1 + result["score"])
    return result["score"]


def _upgrade_result(result: State) -> CandidateResult:
    is_significant = result["score"] > result["chance"] or result.get("is_parted", False)
    return CandidateResult(
        score=result["score"],
        plain_q=result["plain_q"],
        cluster_count=result["groups"],
        effective_cluster_count=result["effective_groups"],
        noise_fraction=result["noise_share"],
        is_significant=is_significant if result["chance"] else None,
        violations=result["reason"],
        violation_amount=result.get("missed_by", 0.0),
        error=result["error"],
        fit_time=result.get("fit_time", nan),
        score_time=result.get("score_time", nan),
    )


def _upgrade_predictor(state: State, estimator: Estimator | None = None, X: Any = None) -> State:
    """Replace the dicts `_space` and `_cache` of a fitted estimator with its predictor."""
    state.pop("_cache", None)
    stored_space = state.pop("_space", None)
    if "labels_" not in state:
        return state
    training_set = None
    if stored_space is not None:
        matrix, *schema_fields = stored_space["table"]
        space = FeatureSpace(
            _upgrade_steps(stored_space["steps"]),
            upgrade_schema(*schema_fields),
            Metric(**stored_space["metric"]),
            infer_input_schema(X),
        )
        training_set = TrainingSet(space, matrix, _upgrade_outlier_reference(stored_space), X)
    return state | {"_predictor": NeighborPredictor(training_set, state["labels_"], estimator)}


def _upgrade_steps(steps: list[Any]) -> list[Any]:
    """Convert the tuples in each list of branches to `Branch`."""
    upgraded = []
    for step in steps:
        if isinstance(step, list):
            step = [
                Branch(_upgrade_steps(inner), columns, weight) for inner, columns, weight in step
            ]
        upgraded.append(step)
    return upgraded


def _upgrade_outlier_reference(stored_space: State) -> OutlierReference | None:
    """Return the stored reference, or None to have it computed when it is needed.

    Format 3 counted duplicates as neighbors. Its scores are still valid if there were none, which
    is certain if they are all distinct.
    """
    if "strangeness" not in stored_space:
        return None
    radii, sorted_scores = stored_space["strangeness"]
    return OutlierReference(radii, sorted_scores) if np.diff(sorted_scores).all() else None


CLASS_UPGRADES = {
    "ClusterDescription": upgrade_description,
    "InductiveClusterer": upgrade_inductive_clusterer,
    "MixedTableEncoder": upgrade_encoder,
    "ModularityClustering": upgrade_clusterer,
    "ModularityComparison": upgrade_comparison,
    "ModularityReport": upgrade_report,
    "ModularitySearch": upgrade_search,
    "NeighborGraph": upgrade_graph,
}
