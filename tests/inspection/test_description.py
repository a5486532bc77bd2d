"""Tests of `describe_clusters` and `ClusterDescription`."""

import io
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from sklearn_modularity import describe_clusters

from ..oracles import make_gaussian_clusters, make_topic_documents


def get_strongest_features(*arguments):
    table = describe_clusters(*arguments).to_frame()
    return table.groupby("cluster")["feature"].first().to_dict()


def get_texts(*arguments):
    """Return the text of each cluster's strongest feature, by label."""
    table = describe_clusters(*arguments).to_frame()
    return table.groupby("cluster")["text"].first().to_dict()


@given(st.integers(0, 10**6), st.sampled_from([0, 0.05]))
def test_describe_clusters_ranks_generating_feature_first_in_any_unit(seed, missing):
    rng = np.random.default_rng(seed)
    y = rng.choice(5, 800, p=[0.4, 0.3, 0.2, 0.05, 0.05])
    days = rng.integers(300, size=800) + 900 * (y == 3)
    table = pd.DataFrame(
        {
            "spend": rng.lognormal(size=800)
            * np.where(y == 0, 200, 1)
            * 10.0 ** rng.integers(-9, 9),
            "plan": np.where(y == 1, "pro", rng.choice(["free", "plus"], 800)),
            "member": y == 2,
            "since": np.datetime64("2020-01-01") + days.astype("m8[D]"),
            "age": np.where(y == 4, 40, rng.choice([20, 60], 800)) + rng.normal(size=800),
            "noise": 1e9 * rng.standard_cauchy(800),
            "id": [f"c{row}" for row in range(800)],
        }
    )
    table = table.mask(rng.random(table.shape) < missing)
    assert get_strongest_features(table, y) == dict(enumerate(table.columns[:5]))


def test_describe_clusters_text_values_and_typical_rows():
    table = pd.DataFrame(
        {
            "spend": [200, 220, 240, 50, 54, 58, 54],
            "plan": ["pro"] * 3 + ["free"] * 3 + ["pro"],
            "fax": [np.nan] * 3 + [1.5, 2, 3, 4],
        }
    )
    description = pickle.loads(pickle.dumps(describe_clusters(table, [*"aaabbb", None])))
    for text in ("spend 220, others 54", "plan is pro for 100%, others 25%", "fax is missing"):
        assert text in str(description)
    assert (description.sizes, description.n_noise) == ({"a": 3, "b": 3}, 1)
    assert description.typical_rows["a"][0] == 1
    frame = description.to_frame()
    assert len(frame) == 6
    assert frame.iloc[0][["feature", "strength", "value", "others"]].tolist() == [
        "spend",
        1,
        220,
        54,
    ]


def test_describe_clusters_uses_range_for_middle_cluster():
    X, y = make_gaussian_clusters(300, 1, [[0], [50], [100]])
    assert describe_clusters(X, y).to_frame().set_index("cluster")["text"][1].startswith("x0 4")


def test_describe_clusters_finds_topic_terms():
    documents, y = make_topic_documents()
    X = (vectorizer := TfidfVectorizer()).fit_transform(documents)
    description = describe_clusters(X, y, vectorizer.get_feature_names_out())
    for topic, terms in description.to_frame().groupby("cluster")["feature"]:
        assert terms.str.startswith(f"topic{topic}").all()
        assert set(y[description.typical_rows[topic]]) == {topic}


def test_description_escapes_user_text():
    table = pd.DataFrame({"<b>$x^$": ["<script>"] * 5 + ["\x1b[2J"] * 5})
    description = describe_clusters(table, ["<i>$\\a$"] * 5 + ["b"] * 5)
    assert not any(tag in description._repr_html_() for tag in ("<b>", "<script>", "<i>"))
    assert "\x1b" not in str(description)
    description.plot().canvas.draw()
    pyplot.close("all")


@pytest.mark.parametrize("labels", [[0] * 6, [-1] * 6, range(6)])
def test_describe_clusters_degenerate_labels_and_columns(labels):
    description = describe_clusters(
        np.c_[np.arange(6), np.ones(6), np.full(6, np.nan)], list(labels)
    )
    assert len(description.to_frame()) == 3 * len(set(labels) - {-1})
    assert description.plot().axes
    assert "Clusters" in str(description)
    pyplot.close("all")


def test_describe_clusters_rejects_wrong_lengths():
    with pytest.raises(ValueError, match="each of the 2 columns"):
        describe_clusters(np.eye(2), [0, 1], ["a"])
    with pytest.raises(ValueError, match="3 labels for 2 rows"):
        describe_clusters(np.eye(2), [0, 1, 1])


def test_describe_clusters_discrete_range_is_inclusive():
    labels = np.arange(120) % 3
    offsets = np.arange(120) // 3 % 2
    assert get_texts(pd.DataFrame({"stars": 1 + labels}), labels)[1] == (
        "stars is 2 for 100%, others 0%"
    )
    assert get_texts(pd.DataFrame({"stars": 2 * labels + offsets}), labels) == {
        0: "stars 1 or less for 100%, others 0%",
        1: "stars 2 to 3 for 100%, others 0%",
        2: "stars 4 or more for 100%, others 0%",
    }


def test_describe_clusters_rounds_bounds_of_continuous_range():
    X, labels = make_gaussian_clusters(900, 1, [[0], [50], [100]])
    text = get_texts(X * 1000, labels)[1]
    assert re.fullmatch(r"x0 4[67],\d00 to 5[23],\d00 for 100%, others 0%", text)


def test_describe_clusters_uses_median_with_outlier():
    labels = np.repeat([0, 1], 101)
    balance = np.r_[np.linspace(100, 200, 101), np.linspace(500, 600, 101)]
    assert get_texts(balance[:, None], labels)[0] == "x0 150, others 550"
    balance[100] = 1e9
    description = describe_clusters(balance[:, None], labels)
    assert "x0 median 150, others 550" in str(description)
    assert "means" not in str(description)
    row = description.to_frame().iloc[0]
    assert row[["statistic", "value", "others"]].tolist() == ["median", 150, 550]


def test_describe_clusters_skewed_column_with_equal_means():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1], 1000)
    skewed = rng.lognormal(0, 1.5, 1000)
    values = np.r_[skewed, rng.normal(skewed.mean(), 0.1, 1000)]
    texts = get_texts(values[:, None], labels)
    assert texts[0].startswith(f"x0 median {np.median(skewed):.3g}, others ")
    assert re.fullmatch(r"x0 2.\d+ to [23].\d+ for 100%, others \d%", texts[1])


def test_describe_clusters_uses_range_if_medians_are_equal():
    labels = np.repeat([0, 1], 100)
    mortgage = np.r_[np.zeros(160), np.linspace(80, 400, 40)]
    assert get_texts(mortgage[:, None], labels)[1] == "x0 80 or more for 40%, others 0%"


def test_describe_clusters_omits_id_columns():
    labels = np.arange(300) // 100
    table = pd.DataFrame(
        {
            "number": 5000 + np.arange(300),
            "code": [f"C-{row}" for row in range(300)],
            "spend": np.random.default_rng(0).normal(labels),
        }
    )
    assert set(describe_clusters(table, labels).to_frame()["feature"]) == {"spend"}
    with pytest.raises(ValueError, match=r"only id columns.*'number', 'code'"):
        describe_clusters(table[["number", "code"]], labels)


def test_describe_clusters_reads_numbers_and_dates_from_text():
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 2
    days = rng.integers(200, size=200) + 400 * labels
    table = pd.DataFrame(
        {
            "spend": rng.normal(2000 + 900 * labels, 100).round(2),
            "joined": pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D"),
        }
    )
    csv_text = table.assign(spend=table["spend"].map("${:,.2f}".format)).to_csv(index=False)
    loaded = pd.read_csv(io.StringIO(csv_text))
    assert str(describe_clusters(loaded, labels)) == str(describe_clusters(table, labels))


def test_describe_clusters_keeps_order_of_categories():
    sizes = ["XS", "S", "M", "L", "XL", "XXL"]
    codes = np.arange(120) % 6
    table = pd.DataFrame({"size": pd.Categorical.from_codes(codes, sizes, ordered=True)})
    frame = describe_clusters(table, codes // 2).to_frame()
    assert frame["text"].tolist() == [
        "size is S or lower for 100%, others 0%",
        "size is M to L for 100%, others 0%",
        "size is XL or higher for 100%, others 0%",
    ]
    assert frame["level"][1] == ("M", "L")


@pytest.mark.parametrize(
    ("channels", "expected"),
    [(["app", "web"], "is app or web"), (["app", "web", "phone"], "is not store")],
)
def test_describe_clusters_states_complement_of_lacking_category(channels, expected):
    labels = np.repeat([0, 1], 90)
    channel = ["store"] * 90 + channels * (90 // len(channels))
    texts = get_texts(pd.DataFrame({"channel": channel}), labels)
    assert texts[1] == f"channel {expected} for 100%, others 0%"


@pytest.mark.parametrize("cluster_count", [2, 3, 4, 5])
def test_describe_clusters_is_invariant_to_interleaving(cluster_count):
    labels = np.arange(30_000) % cluster_count
    X = np.random.default_rng(0).normal(20 * labels)[:, None]
    order = np.argsort(labels)
    frame = describe_clusters(X, labels).to_frame()
    assert frame["strength"].min() > 0.99
    pd.testing.assert_frame_equal(frame, describe_clusters(X[order], labels[order]).to_frame())


@pytest.mark.parametrize("is_sparse", [False, True])
def test_describe_clusters_contrasts_siblings(is_sparse):
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [1000, 100, 100])
    table = pd.DataFrame(dict.fromkeys(("rural", "retired", "offline"), labels > 0))
    table["card"] = np.where(labels == 0, rng.random(1200) < 0.5, labels == 1)
    table["cash"] = ~table["card"]
    X = sparse.csr_array(table) if is_sparse else table
    description = describe_clusters(X, labels, table.columns)
    *_, first, second = str(description).split("\n\n")
    assert first.splitlines()[-1].startswith("  vs. cluster 2: card")
    assert second.splitlines()[-1].startswith("  vs. cluster 1: ca")
    assert second.endswith("100%, against 0%")
    contrasts = description.to_frame().dropna(subset="contrast").set_index("cluster")["contrast"]
    assert contrasts[2] == second.splitlines()[-1].strip()


def test_describe_clusters_has_no_contrast_between_distinct_clusters():
    X, labels = make_gaussian_clusters(300, 2, [[0, 0], [20, 0], [0, 20]])
    assert "vs." not in str(describe_clusters(X, labels))


def test_describe_clusters_prints_repeated_category_last():
    labels = np.repeat([0, 1], 100)
    service = np.where(labels == 0, "not applicable", "yes")
    table = pd.DataFrame(dict.fromkeys(["music", "films", "games"], service))
    table["fee"] = np.random.default_rng(0).normal(2 * labels)
    lines = str(describe_clusters(table, labels)).split("\n\n")[1].splitlines()[1:]
    assert [line.split()[0] for line in lines] == ["music", "films", "fee"]


def test_describe_clusters_one_cluster_has_no_other_rows():
    description = describe_clusters(pd.DataFrame({"a": [1.0, 2, 3], "b": ["x"] * 3}), [0] * 3)
    frame = description.to_frame()
    assert not frame["text"].str.contains("others").any()
    assert frame["others"].isna().all()
    assert frame["value"].tolist() == [2, 1]
    assert frame["strength"].tolist() == [0, 0]


def test_describe_clusters_is_independent_of_column_chunks():
    X, labels = make_gaussian_clusters(20_000, 40)
    frame = describe_clusters(X, labels).to_frame().set_index(["feature", "cluster"])
    expected = describe_clusters(X[:, 39:], labels, ["x39"]).to_frame().set_index("cluster")
    assert frame.loc["x39", "text"].to_dict() == expected["text"].to_dict()


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_describe_clusters_rejects_infinity(container):
    with pytest.raises(ValueError, match="infinity"):
        describe_clusters(container([[1, np.inf], [2, 3]]), [0, 1])


def test_describe_clusters_does_not_modify_input():
    X = np.asfortranarray(np.random.default_rng(0).normal(size=(50, 3)))
    original = X.copy()
    describe_clusters(X, np.arange(50) % 2)
    assert np.array_equal(X, original)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float16, np.float32, np.longdouble])
def test_describe_clusters_accepts_any_numeric_dtype(dtype):
    labels = np.arange(60) % 3
    X = np.random.default_rng(0).integers(30, size=(60, 1)) + 50 * labels[:, None]
    assert get_texts(X.astype(dtype), labels) == get_texts(X.astype(float), labels)
