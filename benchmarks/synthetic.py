"""Synthetic datasets with a known number of clusters."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import special_ortho_group

TEXTBOOK_KINDS = ("one column", "elongated", "tiny", "overlapping", "unbalanced", "separated")

NOISE_COLUMN_COUNTS = (2, 3, 5)
NOISE_ROW_COUNTS = (500, 1000, 3000)
NOISE_FRACTION_RANGE = (0.1, 0.45)
NOISE_CLUSTER_COUNT_RANGE = (2, 8)
NOISE_CENTER_DISTANCE_RANGE = (8, 16)
NOISE_MARGIN_RANGE = (5, 10)  # how far the noise extends beyond the bounding box of the centers

DISTRIBUTIONS = ("normal", "uniform", "exponential", "correlated normal", "Student-t")
CORRELATION = 0.7
DEGREES_OF_FREEDOM = 3


class UnimodalDataset(NamedTuple):
    """A sample without clusters, whose first column is `aspect_ratio` times as wide as the rest."""

    distribution: str
    aspect_ratio: int
    X: np.ndarray


def draw_centers(rng, cluster_count, column_count, center_distance):
    """Draw centers one by one, each at `center_distance` from the nearest previous center."""
    centers = np.zeros((1, column_count))
    while len(centers) < cluster_count:
        direction = rng.normal(size=column_count)
        new_center = rng.choice(centers) + center_distance * direction / np.linalg.norm(direction)
        extended_centers = np.vstack([centers, new_center])
        if pdist(extended_centers).min() > 0.999 * center_distance:  # allows for rounding error
            centers = extended_centers
    return centers


def make_textbook_dataset(kind, rng):
    """Return (X, y) for Gaussian clusters of one of TEXTBOOK_KINDS.

    The standard deviation is 1, except along the major axis of an elongated cluster.
    """
    cluster_count = rng.integers(2, 7)
    column_count = rng.choice([2, 3, 5, 10, 30])
    sizes = np.full(cluster_count, rng.choice([50, 150, 500]))
    center_distance = rng.uniform(8, 14)
    match kind:
        case "one column":
            column_count = 1
            center_distance = rng.uniform(6, 10)
        case "elongated":
            axis_lengths = np.r_[rng.uniform(5, 12), np.ones(column_count - 1)]
            center_distance = rng.uniform(60, 90)
        case "tiny":
            sizes = rng.integers(4, 9, rng.integers(3, 31))
            center_distance = rng.uniform(20, 40)
        case "overlapping":
            column_count = rng.choice([2, 3, 5])
            center_distance = rng.uniform(3.5, 4.5)
        case "unbalanced":
            sizes = np.r_[1000, np.full(rng.integers(1, 4), 30)]
            center_distance = rng.uniform(12, 20)
    clusters = [rng.normal(size=(size, column_count)) for size in sizes]
    if kind == "elongated":
        rotations = [special_ortho_group.rvs(column_count, random_state=rng) for _ in clusters]
        clusters = [
            rows * axis_lengths @ rotation
            for rows, rotation in zip(clusters, rotations, strict=True)
        ]
    y = np.arange(len(sizes)).repeat(sizes)
    centers = draw_centers(rng, len(sizes), column_count, center_distance)
    return np.vstack(clusters) + centers[y], y


def generate_textbook_datasets(seed, datasets_per_kind=24):
    """Yield (kind, X, y) for each of TEXTBOOK_KINDS."""
    rng = np.random.default_rng(seed)
    for kind, _ in product(TEXTBOOK_KINDS, range(datasets_per_kind)):
        yield kind, *make_textbook_dataset(kind, rng)


def make_noise_dataset(row_count, column_count, rng):
    """Return (X, y) for unit-variance Gaussian clusters in uniform noise, whose label is -1."""
    cluster_count = rng.integers(*NOISE_CLUSTER_COUNT_RANGE, endpoint=True)
    noise_count = round(row_count * rng.uniform(*NOISE_FRACTION_RANGE))
    center_distance = rng.uniform(*NOISE_CENTER_DISTANCE_RANGE)
    margin = rng.uniform(*NOISE_MARGIN_RANGE)
    centers = draw_centers(rng, cluster_count, column_count, center_distance)
    labels = np.arange(row_count - noise_count) % cluster_count
    clustered_rows = centers[labels] + rng.normal(size=(len(labels), column_count))
    lower_corner = centers.min(axis=0) - margin
    upper_corner = centers.max(axis=0) + margin
    noise_rows = rng.uniform(lower_corner, upper_corner, (noise_count, column_count))
    return np.vstack([clustered_rows, noise_rows]), np.r_[labels, np.full(noise_count, -1)]


def generate_noise_datasets(seed, datasets_per_shape=6):
    """Yield (X, y) for each of NOISE_COLUMN_COUNTS and NOISE_ROW_COUNTS."""
    rng = np.random.default_rng(seed)
    shapes = product(NOISE_COLUMN_COUNTS, NOISE_ROW_COUNTS, range(datasets_per_shape))
    for column_count, row_count, _ in shapes:
        yield make_noise_dataset(row_count, column_count, rng)


def draw_unimodal_sample(distribution, shape, rng):
    """Draw an array of the given shape from one of DISTRIBUTIONS."""
    match distribution:
        case "correlated normal":
            common_factor = rng.normal(size=(shape[0], 1))
            residuals = rng.normal(size=shape)
            return np.sqrt(CORRELATION) * common_factor + np.sqrt(1 - CORRELATION) * residuals
        case "Student-t":
            return rng.standard_t(DEGREES_OF_FREEDOM, shape)
        case _:
            return getattr(rng, distribution)(size=shape)


def generate_unimodal_datasets(
    seed, row_counts, column_counts, aspect_ratios=(1, 10, 1000), distributions=DISTRIBUTIONS
):
    """Yield a UnimodalDataset for each combination of the parameters."""
    rng = np.random.default_rng(seed)
    combinations = product(distributions, row_counts, column_counts, aspect_ratios)
    for distribution, row_count, column_count, aspect_ratio in combinations:
        X = draw_unimodal_sample(distribution, (row_count, column_count), rng)
        X[:, 0] *= aspect_ratio
        yield UnimodalDataset(distribution, aspect_ratio, X)
