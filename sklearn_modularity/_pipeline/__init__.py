"""The steps of an estimator, and the feature space that they define."""
