"""Memory, threads, forks, interrupts and read-only installations."""

import os
import shutil
import signal
import subprocess
import sys
import textwrap
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import sklearn_modularity
from sklearn_modularity import NeighborGraph, modularity_score

from .oracles import make_gaussian_clusters

PRELUDE = """
import os, sys
import numpy as np
from sklearn_modularity import *
rng = np.random.default_rng(0)
X, y = rng.normal(size=(6000, 10)), rng.integers(3, size=6000)
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def run_script(code, cwd=None, **environment):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
    process = subprocess.run(
        command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True, timeout=400
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


@pytest.mark.parametrize(
    ("column_count", "dtype", "steps_per_unit"),
    [(2, "f8", None), (25, "f4", None), (300, "f4", None), (300, "f4", 9)],
)
def test_memory_is_linear(column_count, dtype, steps_per_unit):
    data = make_gaussian_clusters(20_000, column_count, centers=20)[0].astype(dtype)
    data = np.round(data * steps_per_unit) if steps_per_unit else data
    labels = np.arange(20_000) % 7
    modularity_score(data[:2000], labels[:2000])  # compile
    tracemalloc.start()
    modularity_score(data, labels, n_jobs=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * data.nbytes + 600 * len(data)


def test_offsets_do_not_depend_on_default_integer_dtype(monkeypatch):
    data = np.random.default_rng(0).random((300_000, 2))
    expected = NeighborGraph.from_features(data).n_edges
    arange = np.arange
    monkeypatch.setattr(np, "arange", lambda *a, dtype=np.int32: arange(*a, dtype=dtype))
    assert NeighborGraph.from_features(data).n_edges == expected


def test_interrupt_stops_a_callable_metric_promptly():
    calls = []

    def compute_distance(a, b):
        calls.append(None)
        if len(calls) == 1000:
            raise KeyboardInterrupt
        return abs(a[0] - b[0])

    with pytest.raises(KeyboardInterrupt):
        modularity_score(np.arange(3000)[:, None], np.zeros(3000), metric=compute_distance)
    assert len(calls) < 200_000


THREADS_AND_FORK = """
from concurrent.futures import ThreadPoolExecutor
def compute_score(shift):
    return modularity_score(X + shift, y, clip=False, **OPTIONS)
with ThreadPoolExecutor(2) as pool:
    first, _ = pool.map(compute_score, [0, 1])
    busy = pool.submit(modularity_score, rng.normal(size=(30000, 10)), np.zeros(30000))
    __import__("time").sleep(0.02)
    if os.fork() == 0:
        clear_cache()
        os._exit(abs(compute_score(0) - first) > 0.005)
print(os.wait()[1], "pynndescent" in sys.modules)
"""


@posix_only
def test_threads_and_fork_under_workqueue():
    assert (
        run_script("OPTIONS = {}" + THREADS_AND_FORK, NUMBA_THREADING_LAYER="workqueue")
        == "0 False"
    )


@posix_only
@pytest.mark.slow
@pytest.mark.parametrize("layer", ["workqueue", "default"])
def test_threads_and_fork_on_the_approximate_path(layer):
    options = "OPTIONS = dict(algorithm='approximate', metric='manhattan')"
    assert run_script(options + THREADS_AND_FORK, NUMBA_THREADING_LAYER=layer) == "0 True"


@posix_only
def test_progress_is_logged_and_interrupt_leaves_the_cache_valid():
    code = f"""
    import logging
    class Interrupt(logging.Handler):
        def emit(self, record):
            if "%" in record.getMessage():
                os.kill(os.getpid(), {int(signal.SIGINT)})
    import signal; signal.signal(signal.SIGINT, signal.default_int_handler)
    first = modularity_score(X, y, clip=False)
    logging.getLogger("sklearn_modularity").setLevel("INFO")
    logging.getLogger("sklearn_modularity").addHandler(Interrupt())
    try:
        modularity_score(rng.normal(size=(10**6, 30)), np.zeros(10**6), algorithm="exact")
    except KeyboardInterrupt:
        from sklearn_modularity._graph.cache import GRAPH_CACHE
        print(len(GRAPH_CACHE.entries), modularity_score(2 * X, y, clip=False) == first)
    """
    assert run_script(code) == "1 True"


def test_score_without_writable_cache_directory(tmp_path):
    package = tmp_path / "sklearn_modularity"
    source = Path(sklearn_modularity.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    for marker in package.rglob("__init__.py"):
        (marker.parent / "__pycache__").touch()  # a file of that name stops root as well
    invalid_directory = str(package / "__pycache__" / "home")
    code = "print(NeighborGraph.from_adjacency(np.eye(4)[[1, 0, 3, 2]]).modularity([0, 0, 1, 1]))"
    assert (
        run_script(code, cwd=tmp_path, HOME=invalid_directory, XDG_CACHE_HOME=invalid_directory)
        == "0.5"
    )
