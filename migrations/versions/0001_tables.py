"""The audit trail, keys, promotions, outcomes and jobs."""

import sqlalchemy as sa
from alembic import op

revision = "0001_tables"
down_revision = None

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "decisions",
        sa.Column("id", ID, primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.Column("borrower", sa.Text),
        sa.Column("caller", sa.Text, nullable=False),
        sa.Column("request_id", sa.Text, nullable=False),
        sa.Column("pd", sa.Double, nullable=False),
        sa.Column("grade", sa.Integer, nullable=False),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("cells", sa.LargeBinary, nullable=False),
        sa.Column("input", sa.Text, nullable=False),
        sa.Column("output", sa.Text, nullable=False),
    )
    op.create_index("ix_decisions_borrower", "decisions", ["borrower"])
    op.create_index("ix_decisions_model_time", "decisions", ["model", "time"])
    op.create_table(
        "shadows",
        sa.Column("decision_id", ID, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("pd", sa.Double, nullable=False),
    )
    op.create_table(
        "answers",
        sa.Column("key", ID, primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("request", sa.Text, nullable=False),
        sa.Column("borrowers", sa.Text, nullable=False),
        sa.Column("status", sa.Integer, nullable=False),
        sa.Column("headers", sa.Text, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "keys",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("hash", sa.Text, nullable=False),
        sa.Column("scopes", sa.Text, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("revoked", sa.Double),
    )
    op.create_table(
        "promotions",
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("alias", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("version", sa.Integer),
        sa.Column("previous", sa.Integer),
        sa.Column("actor", sa.Text, nullable=False),
    )
    op.create_table(
        "outcomes",
        sa.Column("decision_id", ID, primary_key=True),
        sa.Column("defaulted", sa.Integer),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("caller", sa.Text, nullable=False),
    )
    op.create_table(
        "jobs",
        sa.Column("id", ID, primary_key=True),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.Column("caller", sa.Text, nullable=False),
        sa.Column("request_id", sa.Text, nullable=False),
        sa.Column("options", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("lease", sa.Double),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("sha256", sa.Text, nullable=False),
        sa.Column("expected", sa.BigInteger, nullable=False),
        sa.Column("scored", sa.BigInteger, nullable=False),
        sa.Column("warned", sa.BigInteger, nullable=False),
        sa.Column("failed", sa.BigInteger, nullable=False),
        sa.Column("notes", sa.Text, nullable=False),
        sa.Column("error", sa.Text),
    )
    op.create_index("ix_jobs_lease", "jobs", ["lease"])
    op.create_table(
        "job_pieces",
        sa.Column("id", ID, primary_key=True),
        sa.Column("borrowers", sa.Text, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
