"""Inputs of the speed benchmark. The text is extracted from the installed Python sources."""

import random
import re
import sysconfig
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.cluster import MiniBatchKMeans
from sklearn.decomposition import PCA
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import OneHotEncoder

from . import CACHE_DIRECTORY, memory

# Six or more words at the start of a line of a comment or docstring.
PROSE_PATTERN = re.compile(r"^[ #]*((?:[A-Za-z][a-z'-]*[,.:;]? ){5,}[a-z]+[,.:;]?)", re.MULTILINE)
EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
EMBEDDING_DIMENSION = 384
DIGIT_NOISE_STD = 2


def format_case(name, row_count, column_count):
    return f"{name} {row_count:,} x {column_count:,}"


def make_labels(X, cluster_count=10):
    """Return the labels that are scored on X."""
    return MiniBatchKMeans(cluster_count, n_init=1, random_state=0).fit_predict(X)


def load_text_lines():
    """Return the distinct lines of prose in comments and docstrings, shuffled."""
    path = CACHE_DIRECTORY / "lines.txt"
    if not path.exists():
        lines = set()
        for directory in {sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")}:
            for source_path in Path(directory).rglob("*.py"):
                source = source_path.read_text(encoding="utf-8", errors="replace")
                lines.update(PROSE_PATTERN.findall(source))
        CACHE_DIRECTORY.mkdir(exist_ok=True)
        path.write_text("\n".join(random.Random(0).sample(sorted(lines), len(lines))))
    return path.read_text().splitlines()


def encode_text_lines(row_count):
    """Return the embeddings of up to `row_count` lines. Only uncached lines are encoded."""
    path = CACHE_DIRECTORY / "embeddings.npy"
    lines = load_text_lines()[:row_count]
    X = np.empty((0, EMBEDDING_DIMENSION), np.float32)
    if path.exists():
        X = np.array(np.load(path, mmap_mode="r")[:row_count])
    if len(X) < len(lines):
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(EMBEDDING_MODEL)
        X = np.vstack([X, model.encode(lines[len(X) :], batch_size=128, show_progress_bar=True)])
        np.save(path, X)
    return X


def load_embeddings(row_count, column_count, path=None):
    """Return up to `row_count` float32 embeddings, reduced by PCA to `column_count` columns.

    They are a random sample of the rows in the .npy file `path`, or else embedded lines of prose.
    """
    if path is None:
        X = encode_text_lines(row_count)
    else:
        stored = np.load(path, mmap_mode="r")
        sample_indices = np.random.default_rng(0).permutation(len(stored))[:row_count]
        X = np.asarray(stored[sample_indices], np.float32)
    if column_count >= X.shape[1]:
        return X
    return np.ascontiguousarray(PCA(column_count).fit_transform(X))


def make_tfidf(row_count, lines_per_document, stop_words=None):
    """Return the TF-IDF matrix of `row_count` documents. A line has about nine words."""
    lines = load_text_lines()
    documents = [
        " ".join(lines[start::row_count][:lines_per_document]) for start in range(row_count)
    ]
    return TfidfVectorizer(stop_words=stop_words).fit_transform(documents)


def make_word_sets(row_count, lines_per_document):
    """Return the set of words in each document, as a sparse boolean matrix."""
    return make_tfidf(row_count, lines_per_document, "english") > 0


@memory.cache
def make_fingerprints(bit_count):
    """Return Morgan fingerprints of the 15,000 NCI and WEHI molecules that RDKit ships."""
    from rdkit import Chem, RDConfig, rdBase
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    data_directory = Path(RDConfig.RDDataDir)
    lines = (data_directory / "NCI/first_5K.smi").read_text().splitlines()
    lines += (data_directory / "Pains/test_data/wehi_mols.csv").read_text().splitlines()
    smiles = [re.split(r"[,\s]", line)[0].strip('"') for line in lines]
    with rdBase.BlockLogs():
        molecules = [Chem.MolFromSmiles(text) for text in smiles]
    generator = GetMorganGenerator(radius=2, fpSize=bit_count)
    fingerprints = [generator.GetFingerprintAsNumPy(molecule) for molecule in molecules if molecule]
    return np.array(fingerprints, bool)


def make_one_hot_words(row_count, word_count, category_count):
    """One-hot encode the first `word_count` words of each line. Rare words share a category."""
    words = [line.lower().split()[:word_count] for line in load_text_lines()[:row_count]]
    encoder = OneHotEncoder(max_categories=category_count, sparse_output=False, dtype=np.float32)
    return encoder.fit_transform(words)


def make_one_hot_noise(row_count, column_count, category_count):
    """One-hot encode `column_count` independent, uniformly distributed categorical columns."""
    codes = np.random.default_rng(0).integers(category_count, size=(row_count, column_count))
    return np.eye(category_count, dtype=np.float32)[codes].reshape(row_count, -1)


def make_mixed_table(row_count, missing_fraction=0.0):
    """Return a frame with eight numeric and four categorical features of lines of prose."""
    lines = pd.Series(load_text_lines()[:row_count])
    columns = {character: lines.str.count(character) for character in "aeiost "}
    columns["length"] = lines.str.len()
    words = lines.str.lower().str.split()
    for word_index in (0, 1, 2, -1):
        columns[f"word {word_index}"] = words.str[word_index].astype("category")
    frame = pd.DataFrame(columns)
    return frame.mask(np.random.default_rng(0).random(frame.shape) < missing_fraction)


def make_patches(row_count, column_count):
    """Extract square patches from two photos: grayscale if `column_count` is a square, else RGB."""
    is_grayscale = round(column_count**0.5) ** 2 == column_count
    pixel_count = column_count if is_grayscale else column_count / 3
    side = round(pixel_count**0.5)
    images = datasets.load_sample_images().images
    if is_grayscale:
        images = [image.mean(axis=2) for image in images]
    images = images + [image[:, ::-1] for image in images]  # mirroring allows a million patches
    patches_per_image = row_count // len(images)
    patches = [
        extract_patches_2d(image, (side, side), max_patches=patches_per_image, random_state=0)
        for image in images
    ]
    return np.vstack(patches).reshape(-1, column_count).astype(np.float32)


def make_noisy_digits(row_count):
    """Return (X, y). Each row interpolates two images of one digit, and has Gaussian noise."""
    rng = np.random.default_rng(0)
    images, digits = datasets.load_digits(return_X_y=True)
    images = images[np.argsort(digits)].astype(np.float32)
    digits = np.sort(digits)
    first_indices = rng.integers(len(images), size=row_count)
    y = digits[first_indices]
    second_indices = digits.searchsorted(y) + rng.integers(np.bincount(digits)[y])
    X = DIGIT_NOISE_STD * rng.standard_normal((row_count, images.shape[1]), np.float32)
    weights = rng.random((row_count, 1), np.float32)
    X += weights * images[first_indices]
    X += (1 - weights) * images[second_indices]
    return X, y


def make_coordinates(row_count):
    """Return latitude and longitude in radians, in 200 clusters."""
    degrees, _ = datasets.make_blobs(
        row_count, 2, centers=200, cluster_std=2, center_box=(-70, 70), random_state=0
    )
    return np.radians(degrees * [1, 2])


def make_dense_input(kind, row_count, column_count, embeddings_path=None):
    """Return a dense array of the given kind, with up to `row_count` rows."""
    match kind:
        case "blobs":
            X, _ = datasets.make_blobs(row_count, column_count, centers=20, random_state=0)
            return X.astype(np.float32)
        case "normal":
            return np.random.default_rng(0).normal(size=(row_count, column_count))
        case "ratings":
            return make_dense_input("normal", row_count, column_count).round()
        case "patches":
            return make_patches(row_count, column_count)
        case "embeddings":
            return load_embeddings(row_count, column_count, embeddings_path)
        case "embedding signs":
            return load_embeddings(row_count, column_count, embeddings_path) > 0
        case "noisy digits":
            return make_noisy_digits(row_count)[0][:, :column_count]
        case "coordinates":
            return make_coordinates(row_count)
    raise ValueError(f"Unknown input kind={kind!r}.")
