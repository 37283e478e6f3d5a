"""What an applicant is told about a stored decision. It holds no PD, and nothing of others."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

import orjson
from pydantic_core import from_json

from solvent.audit.recourse import recourses
from solvent.errors import BundleError, NotFoundError
from solvent.fields.records import from_records
from solvent.fields.schema import Field
from solvent.scoring.policy import Action
from solvent.scoring.results import documents
from solvent.scoring.scorer import Scorer
from solvent.store import overrides
from solvent.store.database import Database
from solvent.store.decisions import DecisionRow

Loader = Callable[[str, int, str], Scorer]
"""From a name, a version and a uid."""


class Change(NamedTuple):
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
    steps: tuple[Change, ...] = ()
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

    # A decision that was made with `explain=false` has none stored.
    given = (result if "reasons" in result else _result(scorer(), record)).get("reasons", ())
    reasons = tuple(dict.fromkeys(reason["text"] for reason in given))
    if not last:  # nobody can say what would have changed a person's mind
        with suppress(NotFoundError, BundleError):  # the stored reasons outlive their model
            maker = scorer()
            found = recourses(maker, record) if _action(_result(maker, record)) == action else []
            for to, after in found[:1]:
                moved = (field for field in maker.schema.inputs if field.name in to)
                steps = tuple(_step(f, record["features"][f.name], to[f.name]) for f in moved)
                return Notice(*about, reasons, steps, _action(after))
    return Notice(*about, reasons)


def _result(scorer: Scorer, record: Any) -> dict[str, Any]:
    return documents(scorer, scorer.score(from_records(scorer.schema, [record])), [None])[0]


def _action(result: dict[str, Any]) -> Action:
    by_label: Action = "decline" if result["label"] == "default" else "approve"
    action: Action = result.get("action", by_label)
    return action


def _written(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:,.6g}"


def _step(field: Field, now: float, to: float) -> Change:
    scale, unit = (100, "%") if field.percent else (1, "")
    written = (f"{_written(value * scale)}{unit}" for value in (now, to))
    return Change(field.description or field.name, *written)
