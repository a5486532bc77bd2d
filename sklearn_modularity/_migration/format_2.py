"""Upgrade format 2 to format 3."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._data.metric import Metric
from .._data.tables import read_numeric_matrix
from .._pipeline import adapters
from .._pipeline.adapters import Estimator
from .._pipeline.steps import list_steps
from .._utils.persistence import State


def upgrade_graph(state: State) -> State:
    """Format 2 stored no neighbor distances."""
    neighbors = state["_neighbors"]
    if neighbors is None:
        source = state["_edges"]._asdict()
        order = np.arange(len(source["degrees"])) if state["_order"] is None else state["_order"]
    else:
        source = neighbors._asdict() | {"distances": None, "unit": 1.0}
        order = neighbors.order
    return {"source": source, "order": order, "metric": state["_metric"], "exact": state["exact"]}


def upgrade_report(state: State) -> State:
    state["plain_q"] = state.pop("raw_q")
    return state


def upgrade_scorer(state: State) -> State:
    state.pop("_identity", None)
    return state


def upgrade_comparison(state: State) -> State:
    """Format 2 had no constraints and no null threshold, and could score on several graphs."""
    graph_count = state.pop("_n_graphs")
    state["graph"] = f"the median over {graph_count} graphs" if graph_count > 1 else ""
    state["_results"] = {
        key: result._asdict() | {"reason": None, "chance": 0.0}
        for key, result in state["_results"].items()
    }
    return state


def upgrade_search(state: State) -> State:
    """Format 2 stored no training rows, and took `calibrated` from its scorer."""
    calibrated = state["scorer"] is None or state["scorer"].calibrated
    state |= {"calibrated": calibrated, "constraints": None, "reject": None, "error_score": np.nan}
    if "labels_" in state:
        state |= {"best_index_": state["comparison_"].best, "_space": None, "_given": None}
        state |= _get_input_attributes(state["best_estimator_"])
    return state


def upgrade_inductive_clusterer(state: State) -> State:
    """Format 2 stored the input of the final step, which therefore remains the feature space."""
    state["reject"] = None
    if "labels_" not in state:
        return state
    *transformers, final_step = list_steps(state["clusterer_"])
    metric = adapters.get_step_metric(final_step) or Metric("euclidean")
    metric = replace(metric, skips_incomplete=adapters.supports_incomplete_rows(final_step))
    matrix = read_numeric_matrix(state.pop("_rows"))
    table: tuple[Any, ...] = (matrix, range(matrix.shape[1]), {}, {})
    state["_space"] = {"steps": transformers, "table": table, "metric": vars(metric)}
    return _get_input_attributes(state["clusterer_"]) | state


def _get_input_attributes(estimator: Estimator) -> State:
    names = ("n_features_in_", "feature_names_in_")
    return {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}


CLASS_UPGRADES = {
    "EmbeddingModularityScorer": upgrade_scorer,
    "GraphModularityScorer": upgrade_scorer,
    "InductiveClusterer": upgrade_inductive_clusterer,
    "ModularityComparison": upgrade_comparison,
    "ModularityReport": upgrade_report,
    "ModularitySearch": upgrade_search,
    "NeighborGraph": upgrade_graph,
}
