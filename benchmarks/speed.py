"""Time the package against the fastest baselines.

    python -m benchmarks.speed [SECTION ...] [--case REGEX] [--embeddings FILE]

A ratio is the baseline's time divided by ours: above 1, we are faster.
"""

import argparse
import os
import sys
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from threadpoolctl import threadpool_info

from sklearn_modularity import NeighborGraph

from . import approximate_search, clusterer_speed, entry_points, exact_search, workloads
from .timing import RunOptions

# Each function takes RunOptions and yields Timings. Its docstring is the title of its table.
SECTIONS = {
    "entry_points": entry_points.benchmark_entry_points,
    "clustering": clusterer_speed.benchmark_clustering,
    "scaling": clusterer_speed.benchmark_scaling,
    "inference": clusterer_speed.benchmark_inference,
    "dense": exact_search.benchmark_dense,
    "narrow": exact_search.benchmark_narrow,
    "text": exact_search.benchmark_text,
    "hamming": exact_search.benchmark_hamming,
    "jaccard": exact_search.benchmark_jaccard,
    "one_hot": exact_search.benchmark_one_hot,
    "manhattan": exact_search.benchmark_manhattan,
    "small": exact_search.benchmark_small,
    "large": approximate_search.benchmark_large,
    "calibrated": workloads.benchmark_calibrated,
    "interfaces": workloads.benchmark_interfaces,
    "script": workloads.benchmark_script,
    "silhouette": workloads.benchmark_silhouette,
    "searches": workloads.benchmark_searches,
    "growth": workloads.benchmark_growth,
}
TABLE_COLUMNS = ["Case", "Time", "Baseline", "Baseline time", "Ratio", "Note"]


def ensure_equal_blas_kernels():
    """Restart the process with OPENBLAS_CORETYPE set, if the OpenBLAS builds use different kernels.

    The build that faiss ships does not recognize recent processors, and selects slower kernels.
    """
    libraries = [library for library in threadpool_info() if library["internal_api"] == "openblas"]
    architectures = {}
    for library in libraries:
        version = tuple(map(int, library["version"].split(".")[:3]))
        architectures[version] = library["architecture"]
    if len(set(architectures.values())) > 1 and "OPENBLAS_CORETYPE" not in os.environ:
        environment = os.environ | {"OPENBLAS_CORETYPE": architectures[max(architectures)]}
        os.execve(sys.executable, sys.orig_argv, environment)
    builds = [f"{library['version']} {library['architecture']}" for library in libraries]
    print("OpenBLAS:", "; ".join(builds))


def format_seconds(seconds):
    if np.isnan(seconds):
        return ""
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def print_table_row(cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_timings(title, timings):
    """Print a Markdown table, each row as soon as `timings` yields it."""
    print(f"\n{title}\n")
    print_table_row(TABLE_COLUMNS)
    print_table_row(["---"] * len(TABLE_COLUMNS))
    ratios = []
    for case, seconds, baseline, baseline_seconds, note in timings:
        ratio_text = ""
        if baseline:
            ratios.append(baseline_seconds / seconds)
            ratio_text = f"{ratios[-1]:.2f}"
        baseline_text = format_seconds(baseline_seconds)
        print_table_row([case, format_seconds(seconds), baseline, baseline_text, ratio_text, note])
    if ratios:
        print(f"\nGeometric mean {geometric_mean(ratios):.2f}")


def time_array_file(path):
    """Yield the Timings of the score on the 2-D array in the .npy file `path`."""
    X = np.load(path)
    if NeighborGraph.from_features(X).exact:
        yield exact_search.time_exact_score(path.stem, X)
    else:
        yield from approximate_search.time_approximate_score(path.stem, X)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "sections", nargs="*", choices=SECTIONS, metavar="SECTION", help=", ".join(SECTIONS)
    )
    parser.add_argument(
        "--case",
        default="",
        metavar="REGEX",
        help='run only the cases whose name matches, such as "embeddings 50,000"',
    )
    parser.add_argument(
        "--embeddings",
        type=Path,
        metavar="FILE",
        help="sample the embeddings from this .npy file, instead of running a model",
    )
    parser.add_argument(
        "--npy", type=Path, metavar="FILE", help="time the score on this 2-D array only"
    )
    arguments = parser.parse_args()
    ensure_equal_blas_kernels()
    if arguments.npy:
        print_timings(arguments.npy, time_array_file(arguments.npy))
        return
    options = RunOptions(arguments.case, arguments.embeddings)
    for name in arguments.sections or SECTIONS:
        print_timings(SECTIONS[name].__doc__, SECTIONS[name](options))


if __name__ == "__main__":
    main()
