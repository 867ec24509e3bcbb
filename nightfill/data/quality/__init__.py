"""Data quality gates: they hold the order lines whose data is readable but not believable."""
