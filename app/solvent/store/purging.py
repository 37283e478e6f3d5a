"""Removes every copy of a borrower's data, or everything older than a date."""

from solvent.store import answers, jobs, outcomes
from solvent.store.database import Database
from solvent.store.decisions import Purge, decisions, orphaned, shadows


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
