"""Charts as inline SVG, for the desk and the reports: no script, no network, no inline style."""

from nightfill.reports.charts.figure import chart

__all__ = ["chart"]

BLUE, ORANGE, GREEN, RED = "#2563eb", "#e08a1e", "#2f9e63", "#d64545"
PURPLE, TEAL, GREY = "#8b5cd6", "#1499a8", "#8a94a3"
