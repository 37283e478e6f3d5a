"""Observed outcomes, matched to the decisions that they are about.

The match is made when an outcome arrives, so a borrower's later decisions stay unknown.
"""

from collections import defaultdict
from collections.abc import Sequence
from math import inf, isnan
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from solvent.errors import Fault, InputError
from solvent.fields.frames import find_column, ids_of
from solvent.fields.periods import read_periods
from solvent.monitoring.calendar import period_at, start_of
from solvent.monitoring.coding import WITHDRAWN, outcome_column, read_outcomes
from solvent.notes import texts
from solvent.scoring.scorer import Scorer
from solvent.scoring.target import Target
from solvent.store import outcomes as stored
from solvent.store.borrowers import borrower_key
from solvent.store.database import Database
from solvent.tables.options import ReadOptions
from solvent.tables.reading import Table
from solvent.values import Frozen

_KEYS = ("decision_id", "id", "period", "default")
_MOST_LISTED = 100


class Outcome(NamedTuple):
    decision: str | None
    borrower: str | None
    span: tuple[float, float] | None
    """When the borrower's decision was made."""
    value: float


class Unmatched(Frozen):
    row: int
    reason: str


class Receipt(Frozen):
    """Each row that was sent is counted under one of the first five."""

    added: int = 0
    corrected: int = 0
    unchanged: int = 0
    unknown: int = 0
    """Rows with no outcome yet, which change nothing."""
    unmatched: int = 0
    reasons: tuple[Unmatched, ...] = ()
    """For the first unmatched rows, counted from 1."""
    notes: tuple[str, ...] = ()
    """What the reader of a file skipped or assumed."""


def from_json(document: Any) -> list[Outcome]:
    records = document.get("outcomes") if isinstance(document, dict) else None
    if not isinstance(records, list):
        raise InputError.of([Fault("outcomes", "is required: a list of outcomes")])
    for row, record in enumerate(records, 1):
        if not isinstance(record, dict) or "default" not in record or record.keys() - _KEYS:
            message = f"must be an object with `default`, and no keys but {', '.join(_KEYS)}"
            raise InputError.of([Fault(f"row {row}", message)])
        for key in _KEYS[:3]:
            if type(record.get(key)) not in (str, int, type(None)):
                raise InputError.of([Fault(f"row {row}, {key}", "must be text or a whole number")])
    decisions, borrowers, periods, values = (
        pl.Series(key, [None if r.get(key) is None else str(r[key]) for r in records], pl.String)
        for key in _KEYS
    )
    return _outcomes([decisions, borrowers, periods], read_outcomes(values).tolist())


def from_file(
    scorer: Scorer, file: Path | bytes, read: ReadOptions
) -> tuple[list[Outcome], list[str]]:
    """With the reader's notes. Training's id and target columns will do for `id` and `default`."""
    schema, target = scorer.schema, scorer.bundle.target
    table = Table(file, read, schema, inputs_only=True)
    frame = table.read()
    if target.is_status:  # today's status is not the outcome over the horizon
        target = Target(column="default")
    if (found := outcome_column(frame, target)) is None:
        names = " or ".join(dict.fromkeys((repr(target.column), "'default'")))
        raise InputError(f"The file has no column of outcomes. Call it {names}.")
    keys = [find_column(frame, name) for name in ("decision_id", "period")]
    if (ids := ids_of(schema, frame)) is None and not keys[0]:
        raise InputError(f"The file needs a column 'decision_id' or '{schema.id_column or 'id'}'.")
    empty = pl.Series([None] * frame.height)
    decisions, periods = (frame[name] if name else empty for name in keys)
    columns = [decisions, empty if ids is None else ids, periods]
    return _outcomes(columns, read_outcomes(*found).tolist()), texts(table.notes)


def _outcomes(keys: list[pl.Series], values: list[float]) -> list[Outcome]:
    decisions, borrowers, periods = (
        column.cast(pl.String).str.strip_chars().replace("", None) for column in keys
    )
    written = periods.drop_nulls().unique(maintain_order=True).to_list()
    try:  # a date is that day, however far apart the column's dates happen to be
        numbers, frequency = read_periods(written, "period", "day")
    except InputError:
        numbers, frequency = read_periods(written, "period")
    spans = {
        text: (start_of(number, frequency), start_of(number + 1, frequency))
        for text, number in zip(written, numbers, strict=True)
    }
    return [
        Outcome(
            decision and borrower_key(decision),
            borrower and borrower_key(borrower),
            spans.get(period),
            value,
        )
        for decision, borrower, period, value in zip(
            decisions, borrowers, periods, values, strict=True
        )
    ]


def record(
    database: Database, model: str, sent: Sequence[Outcome], caller: str, anyone: bool = True
) -> Receipt:
    """A later outcome for a decision counts in place of the earlier one.

    Unless it may report on `anyone`, other callers' decisions do not exist for this one.
    """
    known = {row: one for row, one in enumerate(sent, 1) if not isnan(one.value)}
    ids = {one.decision for one in known.values() if one.decision}
    keys = {one.borrower for one in known.values() if one.borrower and not one.decision}
    decisions, borrowers = {}, defaultdict[str | None, list[stored.Made]](list)
    for made in stored.made(database, model, ids, keys, None if anyone else caller):
        decisions[made.id] = [made]
        if made.borrower in keys:
            borrowers[made.borrower].append(made)

    counts = {"added": 0, "corrected": 0, "unchanged": 0, "unknown": len(sent) - len(known)}
    unmatched, claimed, changes = [], dict[str, int](), dict[str, int | None]()
    for row, one in known.items():
        found = decisions.get(one.decision, []) if one.decision else borrowers.get(one.borrower, [])
        if isinstance(matched := _match(one, found), str):
            unmatched.append((row, matched))
            continue
        value = None if one.value == WITHDRAWN else int(one.value)
        for made in matched:
            if known[other := claimed.setdefault(made.id, row)].value != one.value:
                raise InputError(
                    f"Rows {other} and {row} give different outcomes for one decision. Nothing "
                    "was stored. Remove one, or tell them apart by `decision_id` or `period`."
                )
        changed = [made for made in matched if made.defaulted != value and made.id not in changes]
        changes |= {made.id: value for made in changed}
        replaced = any(made.defaulted is not None for made in changed)
        counts["corrected" if replaced else "added" if changed else "unchanged"] += 1
    stored.save(database, changes, caller)
    reasons = [Unmatched(row=row, reason=reason) for row, reason in unmatched[:_MOST_LISTED]]
    return Receipt(**counts, unmatched=len(unmatched), reasons=tuple(reasons))


def _match(one: Outcome, found: list[stored.Made]) -> list[stored.Made] | str:
    """The decisions that an outcome is about, or why that cannot be told."""
    if not (one.decision or one.borrower):
        return "it has neither a decision_id nor an id"
    if not found:
        return f"this model has no decision with that {'decision_id' if one.decision else 'id'}"
    if one.decision:
        agrees = one.borrower is None or found[0].borrower in (one.borrower, None)
        return found if agrees else "that decision was about another id"
    if one.span is None and len({period_at(made.time, "month") for made in found}) > 1:
        return "that id was scored in several months; give the decision's period or decision_id"
    since, before = one.span or (-inf, inf)
    within = [made for made in found if since <= made.time < before]
    return within or "that id was not scored in that period"
