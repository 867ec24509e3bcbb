"""The worklist, what buyers own, and what their workbooks last said."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    """Add three tables, the revision of the newest account, and an index of the ERP's numbers."""
    op.create_table(
        "closures",
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("until", sa.Date()),
        sa.Column("money_at_risk", sa.Double(), nullable=False),
        sa.Column("raised_on", sa.Date(), nullable=False),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("why", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False, index=True),
    )
    op.create_table(
        "ownership",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("value", sa.Text(), primary_key=True),
    )
    op.create_table(
        "uploads",
        sa.Column(
            "line_id", sa.Integer(), sa.ForeignKey("lines.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("who", sa.Text(), primary_key=True),
        sa.Column("proposed", sa.Double(), nullable=False),
        sa.Column("quantity", sa.Double(), nullable=False),
    )
    op.add_column(
        "clock", sa.Column("account_revision", sa.Integer(), server_default="0", nullable=False)
    )
    op.create_index("ix_lines_erp_order_id", "lines", ["erp_order_id"])
