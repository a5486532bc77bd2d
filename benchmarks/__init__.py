"""Benchmarks. Run them from the repository root, as in `python -m benchmarks.speed`."""

from pathlib import Path

from joblib import Memory

CACHE_DIRECTORY = Path(__file__).parent / ".cache"
memory = Memory(CACHE_DIRECTORY, verbose=0)
