"""All that takes an estimator: the scorers, the search, the gap and the display."""
