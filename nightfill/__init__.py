"""Nightly demand forecasts, and the purchase orders that cost the least money."""

# The installed metadata can lag behind the code, as in a checkout that was only pulled.
__version__ = "0.3.0"
