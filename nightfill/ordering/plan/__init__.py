"""Pure: the forward plan, which is a night's policy rolled forward on the expected demand."""
