"""Pure: the forecast models, the demand distribution, and their error metrics."""
