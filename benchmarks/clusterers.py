"""Compare the quality of ModularityClustering with that of other clusterers.

    python -m benchmarks.clusterers --data DIR

DIR holds NAME.npz files, as for `benchmarks.selection`. Each baseline runs with its default
parameters, and is reported under the noise treatment that gives it the highest mean adjusted Rand
index. The labels of the baselines are cached.
"""

import argparse
from pathlib import Path

import pandas as pd

from sklearn_modularity import ModularityClustering

from .baseline_clusterers import fit_baselines
from .datasets import get_dataset_kind, load_npz_datasets
from .evaluation import apply_noise_treatments, compute_ari, count_clusters

OUR_METHOD = "ModularityClustering"


def evaluate_dataset(name, X, reference):
    """Return a frame with the ARI of each method under each noise treatment."""
    labels_by_method = {OUR_METHOD: ModularityClustering().fit_predict(X)}
    labels_by_method |= fit_baselines(X, count_clusters(reference))
    records = []
    for method, labels in labels_by_method.items():
        for treatment, treated_labels in apply_noise_treatments(X, labels).items():
            ari = compute_ari(reference, treated_labels)
            records.append((method, treatment, count_clusters(labels), ari))
    results = pd.DataFrame(records, columns=["method", "noise", "cluster_count", "ari"])
    return results.assign(dataset=name, kind=get_dataset_kind(name))


def print_results(results):
    """Print the summary of the concatenated frames of `evaluate_dataset`."""
    table = results.pivot_table("ari", ["method", "noise"], "kind")
    table["All"] = results.groupby(["method", "noise"])["ari"].mean()
    best_treatments = table.loc[table["All"].groupby("method").idxmax()]
    print(f"{results['dataset'].nunique()} datasets")
    print(best_treatments.sort_values("All", ascending=False).to_string(float_format="%.3f"))
    has_one_cluster = (results["method"] == OUR_METHOD) & (results["cluster_count"] == 1)
    names = results.loc[has_one_cluster, "dataset"].unique().tolist()
    print(f"{OUR_METHOD} finds one cluster on {len(names)} datasets: {names}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also save every result")
    arguments = parser.parse_args()
    frames = [evaluate_dataset(*dataset) for dataset in load_npz_datasets(arguments.data)]
    if not frames:
        parser.error(f"{arguments.data} holds no NAME.npz file.")
    results = pd.concat(frames, ignore_index=True)
    print_results(results)
    if arguments.csv:
        results.to_csv(arguments.csv, index=False)


if __name__ == "__main__":
    main()
