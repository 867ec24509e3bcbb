"""The backtest: past nights run again by the production jobs, on simulated stock and orders."""
