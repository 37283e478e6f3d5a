"""A model whose fields are mostly made from history, as selection can leave one."""

from dataclasses import replace
from functools import cache

from solvent.fields.records import from_records
from solvent.samples import SAMPLES
from solvent.training.assembly import assemble
from solvent.training.candidate import fit_candidate
from tests.support import dataset_of

_KEPT = (
    *("tier1_capital", "tier1_capital_lag1", "tier1_capital_change1", "provisions"),
    *("return_on_assets_mean2", "bad_loans_lag1"),
)


@cache
def history_model():
    dataset = dataset_of(
        SAMPLES["bank"](rows=4800).frame,
        data={"id": "bank_id", "time": "year"},
        history={"lags": 1, "changes": [1], "means": [2]},
        model={"learners": ["logistic"]},
        split={"holdout": 0},
    )
    kept = [dataset.schema.names.index(name) for name in _KEPT]
    narrow = replace(dataset, schema=dataset.schema.select(kept), train=dataset.train.columns(kept))
    return assemble(fit_candidate(narrow)).scorer


def with_history(scorer, back):
    """A typical bank of 2024, with rows for these many years before."""
    example = scorer.schema.example
    history = [{name: 1.1 * v for name, v in example.items()} | {"year": 2024 - k} for k in back]
    return {"features": example | {"year": 2024}, "history": history}


def rescored(scorer, record, changes):
    changed = record | {"features": record["features"] | changes}
    return scorer.score(from_records(scorer.schema, [changed]), explain=False)
