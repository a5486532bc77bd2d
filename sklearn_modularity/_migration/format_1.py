"""Upgrade format 1 to format 2.

The two formats differ only in added keys, so a state of format 2 passes through unchanged.
"""

import numpy as np

from .._utils.persistence import State


def upgrade_graph(state: State) -> State:
    """Format 1 stored only the edges."""
    return {"_neighbors": None} | state


def upgrade_report(state: State) -> State:
    """Format 1 had no separation, which `1 - leak` approximates, and no `leans_to`."""
    columns = state["groups"]
    columns.setdefault("separation", (1 - columns["leak"]).clip(0, 1))
    leans_to = np.full(len(state["own_share"]), None)
    return {"total_weight": state["n_edges"], "leans_to": leans_to} | state


def upgrade_scorer(state: State) -> State:
    return {"metric_params": None} | state


CLASS_UPGRADES = {
    "EmbeddingModularityScorer": upgrade_scorer,
    "GraphModularityScorer": upgrade_scorer,
    "ModularityReport": upgrade_report,
    "NeighborGraph": upgrade_graph,
}
