"""Labels and outlier scores for new samples."""
