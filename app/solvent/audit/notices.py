"""What an applicant is told about a stored decision. It holds no PD, and nothing of others."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

import numpy as np
import orjson
from pydantic_core import from_json

from solvent.errors import BundleError, NotFoundError
from solvent.fields.records import from_records
from solvent.fields.schema import Field
from solvent.scoring.policy import ACTIONS, Action
from solvent.scoring.results import documents
from solvent.scoring.scorer import Scorer
from solvent.store import overrides
from solvent.store.database import Database
from solvent.store.decisions import DecisionRow
from solvent.stress.entities import numbers_of
from solvent.stress.recourse import Change, recourse
from solvent.training.data.ages import names_an_age
from solvent.training.data.names import words

Loader = Callable[[str, int, str], Scorer]
"""From a name, a version and a uid."""
_PAST = re.compile(
    r"arrear|del[ie]n?q|derog|bankrupt|insolven|foreclos|repossess|inquir|enquir|past ?due|since"
    r"|\b(late|missed|defaults?|dpd|ccjs?|n?inq|overdue|ever|previous|prior)\b"
)
"""Words for a record of what has happened, which nobody can change."""


class Step(NamedTuple):
    name: str
    now: str
    to: str


@dataclass(frozen=True)
class Notice:
    reference: str
    applicant: str | None
    date: date
    action: Action
    by_person: bool
    reasons: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()
    would_give: Action | None = None
    """The action that the steps give, taken together."""


def notice_of(database: Database, decision: DecisionRow, load: Loader) -> Notice:
    original = overrides.original_action(decision)
    last = next(reversed(overrides.of_decisions(database, [decision.id])[decision.id]), None)
    action = last.action if last else original
    when = last.time if last else datetime.fromtimestamp(decision.time, UTC)
    result, record = orjson.loads(decision.output), from_json(decision.input)
    about = decision.id, result.get("id") or decision.borrower, when.date(), action, bool(last)
    if action == "approve":
        return Notice(*about)
    if last and (last.applicant_reason or original == "approve"):
        # The model's reasons are not why a person refused whom it approved.
        return Notice(*about, (last.applicant_reason,) if last.applicant_reason else ())

    def scorer() -> Scorer:
        return load(decision.model, decision.version, decision.uid)

    given = result["reasons"] if "reasons" in result else _reasons(scorer(), record)
    reasons = tuple(dict.fromkeys(reason["text"] for reason in given))
    if not last:  # nobody can say what would have changed a person's mind
        with suppress(NotFoundError, BundleError):  # the stored reasons outlive their model
            maker = scorer()
            if found := recourse(maker, record, changeable(maker), ACTIONS.index(action)):
                steps = tuple(map(_step, found.changes))
                return Notice(*about, reasons, steps, ACTIONS[found.action])
    return Notice(*about, reasons)


def changeable(scorer: Scorer) -> list[Field]:
    """The inputs that an applicant could change. A recipe's `bounds` say so of any that may move.

    An input that only a rule reads has no known range, and a flag is a fact, not an amount.
    """

    def is_open(field: Field) -> bool:
        named = " ".join(words(f"{field.name} {field.description}"))
        is_fact = names_an_age(field.name) or _PAST.search(named) or field.macro
        is_flag = field.whole and field.seen == (0, 1)
        return not (is_fact or is_flag) and bool(np.isfinite(field.seen).all())

    return [f for f in numbers_of(scorer.schema) if f.movable and (f.bounds or is_open(f))]


def _reasons(scorer: Scorer, record: Any) -> list[dict[str, str]]:
    """For a decision that was made with `explain=false`."""
    (result,) = documents(scorer, scorer.score(from_records(scorer.schema, [record])), [None])
    return list(result.get("reasons", ()))


def _written(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:,.6g}"


def _step(change: Change) -> Step:
    field = change.field
    scale, unit = (100, "%") if field.percent else (1, "")
    now, to = (f"{_written(value * scale)}{unit}" for value in (change.now, change.to))
    return Step(field.description or field.name, now, to)
