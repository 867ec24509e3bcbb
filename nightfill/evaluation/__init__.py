"""Past nights replayed: the backtest, the comparison of methods, and tuning."""
