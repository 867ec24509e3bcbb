"""Pure: turns the input rows into clean demand, as arrays of series by day."""
