"""
Broad and narrow topics from sentence embeddings
================================================

``ModularityClustering`` finds nested topics in the first sentences of docstrings from SciPy,
and each topic is named by its most distinctive terms. A month later there are new texts,
some on a new subject. The model is fitted again and aligned, so known topics keep their ids and
names. The first run downloads the model ``all-MiniLM-L6-v2``.
"""

import inspect
from importlib import import_module

import numpy as np
import pandas as pd
from matplotlib import pyplot
from sentence_transformers import SentenceTransformer
from sklearn.feature_extraction.text import TfidfVectorizer

from sklearn_modularity import ModularityClustering, describe_clusters

SCIPY_MODULES = "fft integrate interpolate linalg ndimage optimize signal sparse special stats"
TERMS_PER_NAME = 3


def load_summaries(module_names):
    """Return the distinct sentences that open the docstrings of the modules' public names."""
    modules = [import_module(name) for name in module_names]
    members = [getattr(module, name) for module in modules for name in module.__all__]
    docstrings = [inspect.getdoc(member) or "" for member in members]
    first_lines = {line for docstring in docstrings for line in docstring.splitlines()[:3]}
    return sorted(line for line in first_lines if line.endswith("."))


def build_topic_names(texts, labels):
    """Return a name for each cluster id, from the terms that distinguish the cluster most."""
    vectorizer = TfidfVectorizer(stop_words="english")
    tfidf = vectorizer.fit_transform(texts)
    table = describe_clusters(tfidf, labels, vectorizer.get_feature_names_out()).to_frame()
    terms = table.groupby("cluster")["feature"]
    return {cluster: ", ".join(column[:TERMS_PER_NAME]) for cluster, column in terms}


all_texts = load_summaries(f"scipy.{name}" for name in SCIPY_MODULES.split())
is_known = np.random.default_rng(0).random(len(all_texts)) < 0.85
texts = np.array(all_texts)[is_known].tolist()
encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
model = ModularityClustering(metric="cosine").fit(encoder.encode(texts))

hierarchy = model.hierarchy_
print(hierarchy)
names = {}
for level in range(hierarchy.selected_level + 1):
    for cluster, name in build_topic_names(texts, hierarchy.labels[:, level]).items():
        names[level, cluster] = name
hierarchy.plot(names, max_level=hierarchy.selected_level)

# %%
# Next month, the rest of these texts have arrived, and others about files and directories.

new_texts = all_texts + load_summaries(["shutil", "tempfile", "os.path"])
refitted = ModularityClustering(metric="cosine").fit(encoder.encode(new_texts))
aligned = refitted.align_clusters(model)

topic_names = build_topic_names(new_texts, aligned.labels_)
topic_names |= build_topic_names(texts, model.labels_)  # known topics keep their names
changes = pd.DataFrame(aligned.alignment_)
changes["name"] = changes["cluster"].map(topic_names)
print("\n", changes["status"].value_counts().to_dict())
print(changes[["cluster", "status", "reference_size", "size", "name"]].to_string(index=False))
pyplot.show()
