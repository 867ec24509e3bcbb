"""The search for better `[forecast.boosting]` settings, and their adoption."""
