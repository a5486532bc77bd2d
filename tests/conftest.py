import matplotlib
import pytest
from hypothesis import HealthCheck, settings
from matplotlib import pyplot

from sklearn_modularity import clear_cache
from sklearn_modularity._graph.cache import GRAPH_CACHE

matplotlib.use("Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def clear_graph_cache():
    clear_cache()


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def count_builds():
    """Return a function that counts the graphs that this process has built during the test."""
    before = GRAPH_CACHE.build_count
    return lambda: GRAPH_CACHE.build_count - before


@pytest.fixture
def enable_array_api_checks(monkeypatch):
    """Set the variable without which scikit-learn skips `check_array_api_input`."""
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
