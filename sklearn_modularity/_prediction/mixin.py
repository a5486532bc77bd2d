"""The public prediction methods of the estimators that hold a `NeighborPredictor`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from sklearn.utils.validation import check_is_fitted, validate_data

from .._data.columns import rename_duplicate_columns
from .._data.input_schema import infer_input_schema
from .._data.schema import Schema
from .._utils.typing import Array
from .neighbor_predictor import NeighborPredictor, PredictionOptions


def restore_state_on_error[**P, R](fit: Callable[P, R]) -> Callable[P, R]:
    """Decorate a `fit` method so that it leaves the estimator unchanged if it raises."""

    @wraps(fit)
    def fit_or_restore(*args: P.args, **kwargs: P.kwargs) -> R:
        estimator = args[0]
        previous_state = vars(estimator).copy()
        try:
            return fit(*args, **kwargs)
        except BaseException:
            estimator.__dict__ = previous_state
            raise

    return fit_or_restore


class PredictorMixin:
    """Validate new input, and delegate to the `NeighborPredictor` that `fit` has set."""

    labels_: Array
    _predictor: NeighborPredictor

    def predict(self, X: Any) -> Array:
        """Predict the cluster of each row.

        The best estimator's own `predict` is used if it has one. Otherwise a row gets the most
        frequent label among its nearest training rows, and a training row gets its own label.

        Parameters
        ----------
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            New rows, with the columns that `fit` received.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster ids, with -1 for noise and for the outliers that `reject` refuses.
        """
        self._validate_predict_input(X)
        return self._predictor.predict(X, self._get_prediction_options())

    def predict_proba(self, X: Any) -> Array:
        """Estimate the membership of each row in each cluster.

        The best estimator's own `predict_proba` is used if it has one. Otherwise these are the
        fractions of the labels among the nearest training rows. The largest is that of the label
        from `predict`, unless `reject` refuses the row, or `merge_clusters` has summed the best
        estimator's own probabilities.

        Parameters
        ----------
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            New rows, with the columns that `fit` received.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_clusters)
            Column j is for cluster id j. If `labels_` has noise, a last column is added for it.
        """
        self._validate_predict_input(X)
        return self._predictor.predict_proba(X, self._get_prediction_options())

    def score_samples(self, X: Any) -> Array:
        """Score each row as an inlier. `predict` refuses the rows that score `reject` or less.

        Parameters
        ----------
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            New rows, with the columns that `fit` received.

        Returns
        -------
        scores : ndarray of shape (n_samples,)
            The fraction of the training rows that are at least as far from their neighbors. It is
            near 0 for an outlier.
        """
        self._validate_predict_input(X)
        return self._predictor.score_samples(X, self._get_prediction_options())

    def _get_prediction_options(self) -> PredictionOptions:
        """Return the current parameters, which `set_params` can change after `fit`."""
        raise NotImplementedError

    def _validate_fit_input(self, X: Any) -> Schema | None:
        """Set `n_features_in_` and `feature_names_in_`, and return the schema of X."""
        input_schema = infer_input_schema(X)
        vars(self).pop("n_features_in_", None)  # input without columns would not reset it
        validate_data(self, rename_duplicate_columns(X), reset=True, skip_check_array=True)
        return input_schema

    def _validate_predict_input(self, X: Any) -> None:
        check_is_fitted(self, "labels_")
        if hasattr(self, "n_features_in_") and len(getattr(X, "shape", ())) == 1:
            raise ValueError("X has one dimension. Reshape your data: one row is X.reshape(1, -1).")
        validate_data(self, rename_duplicate_columns(X), reset=False, skip_check_array=True)

    def _set_predictor(self, predictor: NeighborPredictor) -> None:
        """Set the predictor and `labels_`."""
        options = self._get_prediction_options()
        if options.reject is not None and predictor.training_set is not None:
            # Computed now and pickled, so that a loaded model does not have to build a graph.
            predictor.training_set.get_outlier_reference(options.n_jobs)
        self._predictor = predictor
        self.labels_ = predictor.labels
