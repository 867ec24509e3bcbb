"""Airflow DAGs: they say when, and hold no logic."""
