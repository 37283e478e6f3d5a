"""Decisions made in the past, stored as the service stores them."""

from datetime import UTC, datetime

import polars as pl

from solvent.audit.decisions import Origin, records_of
from solvent.batch.audited import audited
from solvent.batch.scored import ScoredPart
from solvent.fields.frames import from_frame, ids_of
from solvent.samples.mortgage import mortgage
from solvent.store.decisions import decisions, new_id


def loans(rows, seed, prefix=""):
    return mortgage(rows, seed).frame.with_columns(loan_id=prefix + pl.col("loan_id"))


def decided(scorer, frame, day):
    scores = scorer.score(from_frame(scorer.schema, frame), explain=False)
    records = records_of(scorer.schema, frame, scores)
    scored = ScoredPart(scorer, scores, 1, ids_of(scorer.schema, frame))
    _, made = audited(scored, records, Origin("test", "test"), new_id())
    time = datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()
    return [decision._replace(time=time) for decision in made]


def store(database, scorer, frame, day):
    made = decided(scorer, frame, day)
    database.insert_many(decisions, made)
    return made
