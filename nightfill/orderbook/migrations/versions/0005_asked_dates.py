"""A buyer can ask for a day of delivery."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    """Add the day that a line was asked for."""
    op.add_column("lines", sa.Column("asked_on", sa.Date()))
