"""The examples, and the code in the README and the docs, run as written."""

import re
import runpy
from pathlib import Path

import pytest
from matplotlib import pyplot

import sklearn_modularity

from .optional import import_or_skip

ROOT_DIRECTORY = Path(__file__).parent.parent
REFRESH_SCRIPT = runpy.run_path(str(ROOT_DIRECTORY / "docs" / "refresh.py"))
PAGES = REFRESH_SCRIPT["PAGES"]
DECIMAL_PATTERN = re.compile(r"\d+\.\d+")
pytestmark = pytest.mark.filterwarnings("ignore:.* is non-interactive")


@pytest.fixture
def run_example(capsys, monkeypatch, tmp_path):
    """Return a function that runs an example in a temporary directory and returns its output."""

    def run_script(name):
        monkeypatch.chdir(tmp_path)
        runpy.run_path(str(ROOT_DIRECTORY / "examples" / name))
        pyplot.close("all")
        return capsys.readouterr().out

    return run_script


def parse_decimals(text):
    return [float(decimal) for decimal in DECIMAL_PATTERN.findall(text)]


@pytest.mark.parametrize(
    ("name", "pattern", "min_value"),
    [
        ("tune_digits.py", r"Levels(?s:.*)index of the best candidate: (\S+)", 0.7),
        ("tune_with_optuna.py", r"Plain modularity of the best trial: (\S+)", 0.4),
        ("customer_table.py", r"segments: (\S+)(?s:.*)new customer fits no segment", 0.9),
        ("silhouette_and_modularity.py", r"modularity selects (4) clusters", 4),
        ("how_the_score_works.py", r"Two clusters.*calibrated (\S+)", 0.3),
        ("choose_embedding.py", r"(\S+)  TSNE.*\nBest: TSNE", 0.7),
        ("explain_clusters.py", r"null samples: (\S+)", 0.25),
    ],
)
def test_example_prints_expected_value(run_example, name, pattern, min_value):
    output = run_example(name)
    match = re.search(pattern, output)
    assert match, output
    assert float(match[1]) >= min_value


def test_scanpy_example_agrees_with_the_bulk_labels(run_example):
    import_or_skip("scanpy")
    assert float(re.search(r"bulk labels: (\S+)", run_example("scanpy_leiden.py"))[1]) >= 0.35


@pytest.mark.slow
def test_topics_example_keeps_ids_and_finds_the_new_subject(run_example):
    pytest.importorskip("sentence_transformers", reason="needs the `embeddings` extra")
    output = run_example("topics_from_embeddings.py")
    assert re.search(r"kept .*random", output)
    assert re.search(r"new .*(file|path|directory)", output)


@pytest.mark.slow
def test_umap_example_reproduces_recorded_scores(run_example):
    rows = run_example("umap_hdbscan.py").splitlines()[1:]
    scores = [float(row.split()[0]) for row in rows]
    assert scores == pytest.approx([0.645, 0.230, 0.788], abs=0.06)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_docs_code_prints_documented_output(page):
    """Decimals may differ between processors. `python docs/refresh.py` regenerates the output."""
    actual = REFRESH_SCRIPT["render_page"](page, {})
    expected = page.read_text("utf-8")
    assert DECIMAL_PATTERN.split(actual) == DECIMAL_PATTERN.split(expected)
    assert parse_decimals(actual) == pytest.approx(parse_decimals(expected), abs=0.02)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_docs_relative_links_exist(page):
    """CI runs on a fresh clone, so this also detects a link to a file that git ignores."""
    targets = re.findall(r"\]\(([^):#]+)[#)]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_api_reference_lists_every_public_name():
    reference = (ROOT_DIRECTORY / "docs" / "api.rst").read_text("utf-8")
    listed_names = re.findall(r"^   (\w+)$", reference, re.MULTILINE)
    assert sorted(listed_names) == sorted(sklearn_modularity.__all__)
