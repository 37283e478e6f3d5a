"""Decisions made in the past, stored as the service stores them."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from solvent.audit.decisions import Origin
from solvent.batch.audited import AUDITED_ROWS, audited_part
from solvent.batch.parts import ScoreOptions, parts_of
from solvent.samples.mortgage import mortgage
from solvent.store import marks, seals, search, trail
from solvent.store.blocks import batch_of, decision_id
from solvent.store.decisions import Cursor, Selection, find
from solvent.store.entries import new_id
from solvent.store.verification import Verification


def loans(rows, seed, prefix=""):
    return mortgage(rows, seed).frame.with_columns(loan_id=prefix + pl.col("loan_id"))


def decided(scorer, frame, caller="test", explain=False):
    """The entries of a batch."""
    options, origin, batch = ScoreOptions(explain=explain), Origin(caller, "test"), new_id()
    parts = parts_of([frame], scorer.schema, most=AUDITED_ROWS)
    return [e for p in parts for e in audited_part(scorer, options, p, origin, batch).entries]


def store(database, scorer, frame, day, caller="test"):
    new = decided(scorer, frame, caller)
    time = datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()
    with database.transaction() as connection:
        last = trail.append(database, connection, new, [time] * len(new))
    return list(find(database, Selection(after=Cursor(last - len(new), 10**12))))


def marked(database, kind):
    """Each decision's latest outcome or shadow score, read from the entries themselves."""
    found = {}
    for stored in search.loaded(database, search.of_kind(database, kind)):
        subject = stored.entry.subject
        for row, value in np.frombuffer(stored.entry.data, marks.MARK).tolist():
            one = decision_id(batch_of(subject), row) if row else subject
            found[one] = None if np.isnan(value) else value
    return found


def breaches(database, *filed):
    check = Verification(database, seals.at_hand(database.settings), filed)
    return [breach.text for breach in check.breaches()]
