"""Encoding of mixed tables as numeric features."""
