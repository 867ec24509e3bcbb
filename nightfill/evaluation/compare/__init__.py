"""Cross-validation of the forecast against a ladder of other methods."""
