"""Pure: ordering policies simulated over a past period, their costs, and the demo shop."""
