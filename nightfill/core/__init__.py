"""Helpers that know nothing of shops: array types, errors, files and piecewise-linear functions."""
