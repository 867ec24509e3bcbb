"""The input tables, their sources, the lake and the model registry."""
