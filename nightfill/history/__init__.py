"""Pure: sparse rows to clean series-by-day arrays."""
