"""The interface and the output of `MixedTableEncoder`."""

import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import load_digits, load_wine, make_circles
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize, scale
from sklearn.utils import estimator_checks

from sklearn_modularity import MixedTableEncoder

from ..oracles import make_gaussian_clusters
from .tables import make_raw_table, make_segments

RAW_TABLE, SEGMENTS = make_raw_table()
DIGITS = load_digits().data


def encode_to_frame(X, **params):
    return MixedTableEncoder(**params).set_output(transform="pandas").fit_transform(X)


@pytest.mark.usefixtures("enable_array_api_checks")
@estimator_checks.parametrize_with_checks([MixedTableEncoder()])
def test_encoder_passes_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
    ],
)
def test_encoder_passes_feature_name_checks(check):
    check("MixedTableEncoder", MixedTableEncoder())


def test_decisions_describe_each_column():
    encoder = MixedTableEncoder().fit(RAW_TABLE)
    assert {name: text.split(",")[0] for name, text in encoder.decisions_.items()} == {
        **dict.fromkeys(["age", "spend", "visits", "since"], "standardized"),
        "plan": "one-hot",
        **dict.fromkeys(["sex", "region"], "dropped: unrelated to the other columns"),
        "id": "dropped: an id",
        "note": "dropped: an id or free text",
        "empty": "dropped: all missing",
        "country": "dropped: constant",
    }
    assert list(encoder.decisions_) == list(RAW_TABLE)


def test_transform_standardizes_numbers_and_names_outputs():
    encoded = encode_to_frame(RAW_TABLE)
    assert list(encoded) == [
        "age",
        "spend",
        "visits",
        "since",
        "plan=basic",
        "plan=plus",
        "plan=pro",
    ]
    is_known = RAW_TABLE["since"].notna()
    expected = scale(RAW_TABLE["since"][is_known].astype("int64") / 1e12)
    np.testing.assert_allclose(encoded["since"][is_known], expected, atol=0.02)
    assert (encoded["plan=pro"] > 0).equals(RAW_TABLE["plan"] == "pro")


def test_transform_imputes_from_similar_rows():
    frame, segments = make_segments()
    encoder = MixedTableEncoder().fit(frame)
    complete = encoder.transform(frame)[:, 1]
    imputed = encoder.transform(frame.assign(spend=np.nan))[:, 1]
    for segment in range(3):
        is_member = segments == segment
        assert imputed[is_member].mean() == pytest.approx(complete[is_member].mean(), abs=0.05)
        assert imputed[is_member].std() == pytest.approx(complete[is_member].std(), rel=0.3)


def test_transform_imputes_independent_column_from_its_marginal_distribution():
    rng = np.random.default_rng(0)
    X = rng.random((3000, 2))
    X[600:, 1] = np.nan
    imputed = MixedTableEncoder(column_weights={1: 1}).fit_transform(X)[600:, 1]
    for is_selected in (X[600:, 0] < 0.1, X[600:, 0] > 0.9):
        assert np.quantile(imputed[is_selected], [0.25, 0.75]) == pytest.approx(
            [0.25, 0.75], abs=0.1
        )


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.lists(st.integers(0, 599), min_size=1, max_size=40))
def test_transform_of_row_does_not_depend_on_batch(seed, row_indices):
    frame, _ = make_raw_table(seed)
    encoder = MixedTableEncoder()
    encoded = encoder.fit_transform(frame)
    np.testing.assert_array_equal(encoder.transform(frame.iloc[row_indices]), encoded[row_indices])


@pytest.mark.parametrize("row_count", [600, 12_000])
def test_fit_does_not_depend_on_row_or_column_order(row_count):
    frame, _ = make_raw_table(row_count=row_count)
    expected = encode_to_frame(frame)
    encoded = encode_to_frame(frame.sample(frac=1, random_state=0).iloc[:, ::-1])
    pd.testing.assert_frame_equal(encoded, expected, check_like=True)


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pd.DataFrame.to_numpy, pd.DataFrame.convert_dtypes]
)
def test_fit_transform_does_not_depend_on_container(convert):
    expected = MixedTableEncoder().fit_transform(RAW_TABLE)
    np.testing.assert_array_equal(MixedTableEncoder().fit_transform(convert(RAW_TABLE)), expected)


def test_jitter_is_stable_under_added_rows_and_dropped_columns():
    expected = MixedTableEncoder().fit_transform(RAW_TABLE)
    encoded = MixedTableEncoder().fit_transform(RAW_TABLE[:-3].drop(columns="sex"))
    np.testing.assert_allclose(encoded[:, 4:], expected[:-3, 4:], rtol=0.01)


def test_jitter_fills_gaps_between_integers_uniformly():
    frame, segments = make_segments(row_count=4000)
    rating = 1 + segments + np.random.default_rng(1).integers(3, size=len(frame))
    encoded = encode_to_frame(frame.assign(rating=rating))["rating"]
    slope, intercept = np.polyfit(rating, encoded, 1)
    jitter = (encoded - intercept) / slope - rating
    expected_quantiles = np.linspace(-0.5, 0.5, 11)
    np.testing.assert_allclose(
        np.quantile(jitter, expected_quantiles + 0.5), expected_quantiles, atol=0.03
    )


def test_transform_ignores_dropped_columns_and_unseen_categories():
    original = RAW_TABLE.copy()
    encoder = MixedTableEncoder().fit(RAW_TABLE)
    encoded = encoder.transform(RAW_TABLE.assign(empty="now known", id="A17", sex=np.inf))
    np.testing.assert_array_equal(encoded, encoder.transform(RAW_TABLE))
    assert not encoder.transform(RAW_TABLE.assign(plan="new"))[:, 4:].any()
    pd.testing.assert_frame_equal(RAW_TABLE, original)


def test_rare_categories_share_one_column():
    cities = [f"common {index}" for index in range(49)] * 10
    cities += [f"rare {index}" for index in range(20)] * 2
    encoded = MixedTableEncoder().fit_transform(pd.DataFrame({"city": cities}))
    assert encoded.shape[1] == 50
    assert np.all(np.count_nonzero(encoded, axis=1) == 1)
    assert len(set(encoded[:490].argmax(axis=1))) == 49
    assert set(encoded[490:].argmax(axis=1)) == {49}


def test_dependent_columns_count_once():
    frame, segments = make_segments()
    city = 2 * segments + np.arange(len(frame)) % 2
    frame["city"] = np.array(list("abcdef"))[city]
    expected = (encode_to_frame(frame) ** 2).mean().sum()
    redundant = frame.assign(birth_year=2027 - frame["age"], code=frame["city"] + "x")
    assert (encode_to_frame(redundant) ** 2).mean().sum() == pytest.approx(expected, rel=0.03)


def test_dummies_are_encoded_like_their_variable():
    frame, segments = make_segments()
    frame["plan"] = np.array(["basic", "plus", "pro"])[segments]
    encoded = MixedTableEncoder().fit_transform(pd.get_dummies(frame))
    expected = MixedTableEncoder().fit_transform(frame)
    np.testing.assert_array_equal(encoded > 0, expected > 0)
    np.testing.assert_allclose(encoded.std(axis=0), expected.std(axis=0), rtol=0.1)


@pytest.mark.parametrize("mark", ["x", 1])
def test_checkbox_column_is_flag(mark):
    frame, segments = make_segments()
    frame["is_member"] = pd.Series(mark, frame.index).where(segments == 1)
    np.testing.assert_array_equal(encode_to_frame(frame)[f"is_member={mark}"] > 0, segments == 1)


def test_point_mass_is_kept_if_other_columns_predict_it():
    frame, segments = make_segments(row_count=900)
    is_inactive = (segments == 0) & (np.arange(len(frame)) % 2 == 0)
    is_random = np.arange(len(frame)) % 7 == 0
    for is_zero, expected in [(is_inactive, False), (is_random, True)]:
        encoder = MixedTableEncoder().fit(frame.assign(spend=frame["spend"].mask(is_zero, 0)))
        assert ("0 imputed" in encoder.decisions_["spend"]) == expected


@pytest.mark.parametrize(
    "X",
    [
        DIGITS[:, DIGITS.std(axis=0) > 0],
        PCA(8).fit_transform(load_wine().data),
        PCA(2).fit_transform(load_wine().data),
        PCA(30).fit_transform(DIGITS)[::3],
        normalize(make_gaussian_clusters(200, 384)[0]).astype(np.float32),
        make_circles(200, noise=0.05, random_state=0)[0],
    ],
    ids=["pixels", "components", "two_components", "subsampled", "embedding", "coordinates"],
)
def test_features_with_common_scale_pass_through(X):
    for container in (X, pd.DataFrame(X)):
        encoded = MixedTableEncoder().fit_transform(container)
        np.testing.assert_array_equal(encoded, X, strict=True)
        assert not np.shares_memory(encoded, X)


@pytest.mark.parametrize("container", ["pandas", "polars"])
def test_sparse_input_passes_through_under_frame_output(container):
    X = sparse.random_array((30, 4), density=0.5, format="csr", rng=0)
    with config_context(transform_output=container):
        encoder = MixedTableEncoder()
        assert (encoder.fit_transform(X) != X).nnz == 0
        assert (encoder.transform(X) != X).nnz == 0
        assert list(encoder.fit_transform(DIGITS[:, 2:4]).columns) == ["x0", "x1"]


def test_find_empty_rows_ignores_dropped_columns():
    frame = RAW_TABLE.copy()
    frame.loc[:4, ["age", "spend", "visits", "since"]] = None
    frame.loc[:2, "plan"] = "?"
    assert np.flatnonzero(MixedTableEncoder().fit(frame).find_empty_rows(frame)).tolist() == [
        0,
        1,
        2,
    ]


def test_duplicate_column_names_get_their_index():
    frame = make_segments()[0].set_axis(["a", "a", "b"], axis=1)
    encoder = MixedTableEncoder(column_types={"a (1)": "drop"}).fit(frame)
    assert list(encoder.decisions_) == ["a (0)", "a (1)", "b (2)"]
    assert encoder.transform(frame).shape == (len(frame), 2)


def test_pickle_names_no_private_module_and_stores_no_ids():
    encoder = MixedTableEncoder().fit(RAW_TABLE)
    payload = pickle.dumps(encoder)
    assert b"sklearn_modularity._" not in payload
    assert b"wrote to us" not in payload
    np.testing.assert_array_equal(
        pickle.loads(payload).transform(RAW_TABLE), encoder.transform(RAW_TABLE)
    )


def test_column_types_overrule_inference():
    rng = np.random.default_rng(2)
    frame = RAW_TABLE.assign(
        skewed=rng.lognormal(0, 2, len(SEGMENTS)),
        grade=np.array(["grade 2", "grade 10", "grade 1"])[SEGMENTS],
        size=np.array(["M", "L", "S"])[SEGMENTS],
        day=np.array(["20240131", "20240201", "20240202"])[SEGMENTS],
        vector=[[1, 2]] * len(SEGMENTS),
    )
    column_types = {"id": "numeric", "skewed": "numeric", "spend": "log", "sex": "categorical"}
    column_types |= {"grade": "ordinal", "size": ["S", "M", "L"], "day": "date"}
    column_types |= {"age": "drop", "vector": "drop"}
    decisions = clone(MixedTableEncoder(column_types=column_types)).fit(frame).decisions_
    assert decisions["id"] == decisions["skewed"] == "standardized"
    assert decisions["spend"] == "log-transformed, standardized"
    assert decisions["sex"] == "one-hot, with weight 0.25"
    assert decisions["grade"].startswith("ranked as grade 1 < grade 2 < grade 10,")
    assert decisions["size"].startswith("ranked as S < M < L,")
    assert decisions["day"].startswith("read as dates,")
    assert decisions["age"] == decisions["vector"] == "dropped: as requested"


def test_column_weights_replace_fitted_weights():
    encoded = encode_to_frame(RAW_TABLE, column_weights={"spend": 3, "region": 2, "age": 0})
    assert "age" not in encoded
    assert encoded["spend"].std() == pytest.approx(3, rel=0.02)
    assert encoded.filter(like="region=").sum(axis=1).mean() == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize(
    ("X", "params", "message"),
    [
        (RAW_TABLE, {"column_types": {"wage": "log"}}, "column_types has the key 'wage'"),
        (RAW_TABLE, {"column_weights": {"wage": 1}}, "column_weights has the key 'wage'"),
        (RAW_TABLE, {"column_types": {"age": "number"}}, r"\['age'\] must be one of.*'number'"),
        (RAW_TABLE, {"column_types": ["age"]}, "column_types must be a dict"),
        (RAW_TABLE, {"column_weights": {"age": -1}}, r"column_weights\['age'\] == -1"),
        (RAW_TABLE, {"column_weights": {"age": np.nan}}, r"column_weights\['age'\].*nan"),
        (RAW_TABLE, {"column_types": {"plan": "numeric"}}, "'plan'.*'(basic|plus|pro)'"),
        (RAW_TABLE, {"column_types": {"plan": ["basic", "pro"]}}, "'plan' has the value 'plus'"),
        (RAW_TABLE, {"column_types": {"plan": ["pro", "pro"]}}, "each category once"),
        (RAW_TABLE.assign(age=np.inf), {}, "'age' contains infinity"),
        (RAW_TABLE[["note", "country"]], {}, "'note' holds free text"),
        (pd.DataFrame({"age;plan": ["30;pro", "41;basic"]}), {}, "sep=';'"),
        (sparse.eye_array(3), {"column_weights": {0: 2}}, "X is sparse"),
    ],
)
def test_fit_error_names_cause_and_keeps_previous_fit(X, params, message):
    encoder = MixedTableEncoder().fit(DIGITS)
    expected = encoder.transform(DIGITS)
    with pytest.raises((TypeError, ValueError), match=message):
        encoder.set_params(**params).fit(X)
    np.testing.assert_array_equal(encoder.transform(DIGITS), expected)


@pytest.mark.parametrize("preamble", ["sep=,", "sep=;", "```csv"])
def test_line_before_the_csv_header_is_named_in_the_error(preamble):
    rows = [f"{20 + index},{index % 7},{index**2}" for index in range(40)]
    frame = pd.read_csv(io.StringIO("\n".join([preamble, "age,visits,spend", *rows])))
    with pytest.raises(ValueError, match="line before the header"):
        MixedTableEncoder().fit(frame)
