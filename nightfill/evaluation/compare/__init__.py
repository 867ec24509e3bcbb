"""Cross-validation of the forecast against standard benchmark methods."""
