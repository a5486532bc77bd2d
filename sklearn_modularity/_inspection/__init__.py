"""Descriptions of clusters in the units of the input columns."""
