"""The buyers' web page."""
