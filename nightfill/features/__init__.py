"""Pure: the feature catalogue and its kernels."""
