"""Nightly demand forecasts, and the purchase orders that cost the least money."""
