"""A buyer can undo a match with a line of the ERP."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    """Add the table of the matches that were undone."""
    op.create_table(
        "rejected_matches",
        sa.Column("line_id", sa.Integer(), nullable=False),
        sa.Column("erp_order_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["line_id"], ["lines.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("line_id", "erp_order_id"),
    )
