"""The chance that a product goes on backorder, learned from labelled snapshots."""
