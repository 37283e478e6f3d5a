"""A borrower who is only tried: the result, what would change it, and the PD over time."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

import numpy as np

from solvent.batch.lifetime import projected_records
from solvent.errors import InputError
from solvent.fields.records import from_records
from solvent.lifetime.plan import LifetimePlan
from solvent.lifetime.results import Projector
from solvent.reports.answer import Answer, Change, Curve
from solvent.scoring.forms.cumulative import Cumulative
from solvent.scoring.results import documents
from solvent.scoring.scorer import Scorer
from solvent.stress.advice import shortest_move
from solvent.stress.entities import Entities
from solvent.stress.flips import label_flip
from solvent.stress.limits import Bounds
from solvent.values import Floats

Json = dict[str, Any]
_MOST_ALONE = 5
"""Fields that are tried on their own. Each takes a search."""


def what_if(scorer: Scorer, record: Json) -> Answer:
    answer = Answer(record, _result(scorer, record, explain=True), scorer.bundle)
    changes = [*_changes(scorer, record, answer.result, answer.cut_off)]
    return replace(answer, changes=changes, curve=_curve(scorer, record))


def _result(scorer: Scorer, record: Json, explain: bool = False) -> Json:
    rows = from_records(scorer.schema, [record])
    if rows.faults:
        raise InputError.of(rows.faults[0])
    return documents(scorer, scorer.score(rows, explain), [None])[0]


def _changes(scorer: Scorer, record: Json, result: Json, cut_off: float) -> Iterator[Change]:
    """Moves across the cut-off: of each weighty field alone, and then the shortest of several."""
    judge = Scorer(scorer.bundle.replace(threshold=cut_off, policy=None))
    entity, _ = Entities.read(judge, lambda schema: from_records(schema, [record]))
    if entity.extreme:
        return
    bounds, shap = Bounds.of(entity), result["shap"]["values"]
    free = np.flatnonzero(bounds.low < bounds.high).tolist()
    free.sort(key=lambda k: -abs(shap.get(entity.numbers[k].name, 0)))
    moved = set()
    for allowed in (*map(bounds.only, free[:_MOST_ALONE]), bounds):
        if (point := label_flip(entity, allowed, shortest_move(entity, allowed))) is None:
            continue
        # Rounding could undo a move, so the values that are shown are scored again.
        for to in (_values(entity, allowed, point, digits) for digits in (3, 6, 17)):
            after = _result(scorer, record | {"features": record["features"] | to})
            if (after["pd"] > cut_off) != (result["pd"] > cut_off):
                if tuple(to) not in moved:
                    moved.add(tuple(to))
                    yield Change(to, after)
                break


def _values(entity: Entities, bounds: Bounds, point: Floats, digits: int) -> dict[str, float]:
    """The inputs that move, each rounded the way that it goes."""
    values = {}
    for k in np.flatnonzero(point != bounds.now).tolist():
        way = ROUND_CEILING if point[k] > bounds.now[k] else ROUND_FLOOR
        rounded = float(Context(digits, way).create_decimal(repr(float(point[k]))))
        values[entity.numbers[k].name] = float(np.clip(rounded, bounds.low[k], bounds.high[k]))
    return values


def _curve(scorer: Scorer, record: Json) -> Curve | None:
    if not isinstance(form := scorer.bundle.form, Cumulative):
        return None
    (part,) = projected_records(Projector(scorer, LifetimePlan()), [record], curves=True)
    pds = part.table["cumulative_pd"].to_list()
    return Curve(pds, form.periods_per_year) if pds else None
