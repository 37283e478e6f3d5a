"""Observed outcomes."""

import sqlalchemy as sa
from alembic import op

revision = "0003_outcomes"
down_revision = "0001_audit"

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "outcomes",
        sa.Column("decision_id", ID, primary_key=True),
        sa.Column("defaulted", sa.Integer),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("caller", sa.Text, nullable=False),
    )
