"""The database of orders that the night and the desk share, and their sending."""
