"""Alembic's entry point. `OrderBook` calls it with an open connection."""

from alembic import context

from nightfill.orderbook.schema import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    # Airflow keeps its own `alembic_version`, and may share the database.
    version_table="nightfill_version",
)
context.run_migrations()
