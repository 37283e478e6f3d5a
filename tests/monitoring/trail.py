"""Decisions made in the past, stored as the service stores them."""

from datetime import UTC, datetime

import polars as pl

from solvent.audit.decisions import Origin, decisions_of, records_of
from solvent.fields.frames import from_frame
from solvent.samples.mortgage import mortgage
from solvent.scoring.results import documents
from solvent.store.decisions import decisions, new_id


def loans(rows, seed, prefix=""):
    return mortgage(rows, seed).frame.with_columns(loan_id=prefix + pl.col("loan_id"))


def decided(scorer, frame, day):
    scores = scorer.score(from_frame(scorer.schema, frame), explain=False)
    records = records_of(scorer.schema, frame, scores)
    results = documents(scorer, scores, [record["id"] for record in records])
    made = decisions_of(scorer, scores, records, results, Origin("test", "test"), new_id())
    time = datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()
    return [decision._replace(time=time) for decision in made]


def store(database, scorer, frame, day):
    made = decided(scorer, frame, day)
    database.insert_many(decisions, made)
    return made
