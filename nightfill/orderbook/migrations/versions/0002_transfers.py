"""Transfers between locations join the purchases."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    """Give orders a kind. All earlier ones are purchases."""
    op.add_column("orders", sa.Column("kind", sa.Text(), server_default="purchase", nullable=False))
