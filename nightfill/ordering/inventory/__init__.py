"""The inventory position, its projection and simulation, and supersession."""
