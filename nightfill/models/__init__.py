"""Pure: the baseline, LightGBM and the demand distribution."""
