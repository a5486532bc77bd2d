"""Placeholders for the private modules that the pickles of formats 1 and 2 name."""

import sys
from collections import namedtuple
from types import ModuleType
from typing import Any

from .._metrics.neighbor_graph import NeighborGraph
from .._metrics.report import ModularityReport
from .._model_selection.comparison import ModularityComparison
from .._model_selection.gap import ModularityGap
from .._model_selection.scorers import EmbeddingModularityScorer, GraphModularityScorer
from .._model_selection.search import ModularitySearch
from .._model_selection.split import SameRowsSplit
from .._plot.display import ModularityDisplay
from .._prediction.inductive import InductiveClusterer
from .._utils.persistence import VERSION_KEY, State, upgrade_state

_PACKAGE_NAME = "sklearn_modularity"

# The private named tuples of those formats. Format 1 had no `weights`.
Calibration = namedtuple("Calibration", "edges bounds ball n_balls")
Edges = namedtuple("Edges", "starts ends degrees weights", defaults=[None])
Neighbors = namedtuple("Neighbors", "order bounds table k exact")
Result = namedtuple("Result", "score plain_q groups noise_share effective_groups error")


def _create_placeholder(public_class: type) -> type:
    """Return a subclass whose instances become upgraded instances of `public_class` on loading."""

    def set_state(instance: Any, state: State) -> None:
        instance.__class__ = public_class
        # Neither format has a version. The upgrade of format 1 accepts format 2 as well.
        vars(instance).update(upgrade_state(public_class.__name__, state | {VERSION_KEY: 1}))

    return type(public_class.__name__, (public_class,), {"__setstate__": set_state})


def register_legacy_modules() -> None:
    """Add the modules to `sys.modules`. Unpickling imports their parent packages too."""
    classes_by_module: dict[str, list[type]] = {
        "_api": [],
        "_api.comparison": [_create_placeholder(ModularityComparison), Result],
        "_api.display": [_create_placeholder(ModularityDisplay)],
        "_api.gap": [ModularityGap],
        "_api.scorers": [
            _create_placeholder(GraphModularityScorer),
            _create_placeholder(EmbeddingModularityScorer),
        ],
        "_api.search": [_create_placeholder(ModularitySearch)],
        "_api.split": [_create_placeholder(SameRowsSplit)],
        "_estimators": [],
        "_estimators.inductive": [_create_placeholder(InductiveClusterer)],
        "_graph.calibration": [Calibration],
        "_graph.edges": [Edges],
        "_graph.graph": [_create_placeholder(NeighborGraph)],
        "_graph.report": [_create_placeholder(ModularityReport)],
        "_neighbors.search": [Neighbors],
    }
    for name, classes in classes_by_module.items():
        module = ModuleType(f"{_PACKAGE_NAME}.{name}")
        vars(module).update({cls.__name__: cls for cls in classes})
        sys.modules[module.__name__] = module
