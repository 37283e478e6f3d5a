"""Decisions read in columns are those that their stored records give."""

import json

import numpy as np
import polars as pl

from solvent.fields.records import from_records
from solvent.monitoring.past import PastApplicants
from solvent.store.decisions import Selection, find
from solvent.store.outcomes import save
from tests.monitoring.trail import loans, store


def test_each_borrower_once_from_batches_and_single_calls(service):
    state = service.app.state.services
    database, scorer = state.database, state.models.champion("mortgage")
    schema = scorer.schema
    first = store(database, scorer, loans(30, 1), "2025-01-05")
    save(database, {first[3].id: 1, first[4].id: 0}, "test")
    later = loans(10, 2).with_columns(region=pl.lit("moon"), ltv=None, branch=pl.lit("07"))
    store(database, scorer, later, "2025-02-05")
    sent = [{"id": name, "features": schema.example} for name in ("00001", "00004", None)]
    for record in sent:
        service.post("/v1/models/mortgage/score", json=record).raise_for_status()
    service.post("/v1/models/mortgage/batch", json={"records": sent[2:] * 2}).raise_for_status()

    made = list(find(database, Selection()))
    kept = [made[k] for k in (3, 4, *range(10, 30), 31, 32, *range(35, 41), 42, 43, 44)]
    expected = from_records(schema, [json.loads(decision.input) for decision in kept])
    past = PastApplicants.of(database, Selection(model="mortgage"))
    np.testing.assert_array_equal(past.rows(schema).values, expected.values)
    np.testing.assert_array_equal(past.y, [1, 0, *[np.nan] * 31])
    assert past.column("branch").to_list() == [None] * 22 + ["07"] * 7 + [None] * 4

    needs_branch = schema.inputs[0].replace(name="branch", valid=(0, 9))
    other = schema.replace(inputs=(needs_branch,), fields=(needs_branch,))
    assert sorted({*range(33)} - {*past.rows(other).faults}) == list(range(22, 29))
