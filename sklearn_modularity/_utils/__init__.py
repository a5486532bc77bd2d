"""Plumbing: compilation, locks, text, types and warnings."""
