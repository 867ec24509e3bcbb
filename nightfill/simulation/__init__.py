"""Pure: a shop replayed, its metrics, and the demo shop."""
