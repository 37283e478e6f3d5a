"""Removes every copy of a borrower's data, or everything older than a date."""

from dataclasses import dataclass

import sqlalchemy as sa

from solvent.errors import InputError
from solvent.store import answers, jobs, outcomes
from solvent.store.database import Database
from solvent.store.decisions import Selection, decisions, orphaned, shadows


@dataclass(frozen=True)
class Purge:
    """One of the two is given."""

    borrower: str | None = None
    before: float | None = None
    """Unix seconds."""

    def __post_init__(self) -> None:
        if (self.borrower is None) == (self.before is None):
            raise InputError("Give either a borrower or a date to purge before.")

    @property
    def decisions(self) -> sa.ColumnElement[bool]:
        """The decisions that go. They are still there while each module's `erase` runs."""
        return Selection(borrower=self.borrower, before=self.before).condition


def purge(database: Database, what: Purge) -> int:
    """Count the decisions removed. One that is cut short can be run again."""
    # Jobs come first, since an unfinished one refuses the purge.
    for erase in (jobs.erase, answers.erase, outcomes.erase):
        erase(database, what)
    count = database.delete_many(decisions, what.decisions)
    database.delete_many(shadows, orphaned())
    if database.is_sqlite:
        with database.reading() as connection:  # the journal still holds the old pages
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    return count
