"""Tune clustering without labels: modularity on the k-nearest-neighbor graph."""

from . import _migration  # noqa: F401  (registers the upgrades of earlier pickle formats)
from ._cluster.clusterer import ModularityClustering
from ._cluster.hierarchy import ClusterHierarchy
from ._graph.cache import clear_cache
from ._inspection.description import ClusterDescription, describe_clusters
from ._metrics.functions import modularity_report, modularity_score
from ._metrics.neighbor_graph import NeighborGraph
from ._metrics.report import ModularityReport
from ._model_selection.comparison import ModularityComparison, compare_labels
from ._model_selection.gap import ModularityGap, modularity_gap
from ._model_selection.scorers import EmbeddingModularityScorer, GraphModularityScorer
from ._model_selection.search import ModularitySearch
from ._model_selection.split import SameRowsSplit
from ._plot.display import ModularityDisplay
from ._prediction.inductive import InductiveClusterer
from ._preprocessing.encoder import MixedTableEncoder
from ._utils.persistence import restore_record

__version__ = "0.4.0"

__all__ = [
    "ClusterDescription",
    "ClusterHierarchy",
    "EmbeddingModularityScorer",
    "GraphModularityScorer",
    "InductiveClusterer",
    "MixedTableEncoder",
    "ModularityClustering",
    "ModularityComparison",
    "ModularityDisplay",
    "ModularityGap",
    "ModularityReport",
    "ModularitySearch",
    "NeighborGraph",
    "SameRowsSplit",
    "clear_cache",
    "compare_labels",
    "describe_clusters",
    "modularity_gap",
    "modularity_report",
    "modularity_score",
]

# Pickles then name this package only, so that the modules can be moved.
for _name in [*__all__, restore_record.__name__]:
    globals()[_name].__module__ = __name__
