"""The forward plan: tonight's order-up-to levels, rolled forward on the mean demand."""
