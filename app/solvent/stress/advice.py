"""One entity's way out of distress, or its headroom, in the user's own units."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from solvent.errors import InputError
from solvent.fields.records import from_records, record_id
from solvent.scoring.rating import LABELS
from solvent.scoring.results import documents
from solvent.scoring.scorer import Scorer
from solvent.stress.entities import Entities, Standing, first_crossing, searched_crossing
from solvent.stress.flips import label_flip
from solvent.stress.limits import Bounds, Limit
from solvent.values import Bools, Floats

Json = dict[str, Any]

_HAIR = 1e-8
"""A move ends this far past the boundary in `f`, so that rounding never decides the side."""
_EXTREME = "a value is too extreme to advise on; check its units"
_OUT_OF_REACH = "no allowed move reaches the boundary"


def advise(scorer: Scorer, record: Any, allowed: Mapping[str, Limit] | None = None) -> Json:
    """`allowed` holds for the smallest change and the label flip; the recipe, for the rest."""
    entity, rows = Entities.read(scorer, lambda schema: from_records(schema, [record]))
    if rows.faults:
        raise InputError.of(rows.faults[0])
    (result,) = documents(scorer, scorer.score(rows, explain=False), [record_id(record)])
    base, shares = scorer.bundle.boundary.shares(entity.x, scorer.schema.typical)
    usual, asked = Bounds.of(entity), Bounds.of(entity, allowed)
    smallest = shortest_move(entity, asked)
    flip = None if entity.extreme else label_flip(entity, asked, smallest)
    return result | {
        "shares": {
            "base": base,
            "values": dict(zip(scorer.schema.names, shares[0].tolist(), strict=True)),
        },
        "critical_values": {
            field.name: _move(entity, shortest_move(entity, usual.only(k)), _obstacle(entity, k))
            for k, field in enumerate(entity.numbers)
        },
        "nearest_point": _move(entity, shortest_move(entity, usual), _OUT_OF_REACH),
        "smallest_change": _move(entity, smallest, _OUT_OF_REACH),
        "label_flip": _move(entity, flip, "no allowed move was found that changes the label"),
    }


def shortest_move(entity: Entities, bounds: Bounds) -> Floats | None:
    """The inputs at the nearest point, within the bounds, at which the side changes."""
    if entity.extreme:
        return None
    boundary = entity.scorer.bundle.boundary
    floors = {k: floor for k, floor in entity.floors.items() if not np.isnan(entity.now[0, k])}
    if boundary.distance(entity.x)[0] >= 0:  # the plane or any one floor will do
        points = [_to_plane(entity, bounds)]
        for k, floor in floors.items():
            if bounds.low[k] < floor:
                points.append(
                    np.where(
                        np.arange(len(bounds.now)) == k, np.nextafter(floor, -np.inf), bounds.now
                    )
                )
        found = [point for point in points if point is not None]
        return min(found, key=lambda p: (p - bounds.now) ** 2 @ entity.costs[0], default=None)
    under = {k: floor for k, floor in floors.items() if bounds.now[k] < floor}
    if any(bounds.high[k] < floor for k, floor in under.items()):
        return None
    low = bounds.low.copy()
    for k, floor in floors.items():
        low[k] = max(low[k], floor)
    lifted = np.maximum(bounds.now, low)
    if boundary.plane_distance(entity.moved({k: lifted[k : k + 1] for k in under}))[0] >= 0:
        return lifted
    return _to_plane(entity, bounds._replace(low=low))


def _to_plane(entity: Entities, bounds: Bounds) -> Floats | None:
    """`clip(z − λw)`. An input that lies under its `low` starts from there."""
    boundary, start = entity.scorer.bundle.boundary, np.maximum(bounds.now, bounds.low)
    lifted = {k: start[k : k + 1] for k in np.flatnonzero(start != bounds.now).tolist()}
    distance = float(boundary.plane_distance(entity.moved(lifted))[0])
    way = entity.descent[0] * (-1 if distance < 0 else 1)
    reach = np.where(way > 0, bounds.high, bounds.low) - start
    stops = np.divide(reach, way, out=np.zeros(len(way)), where=way != 0)
    rates = np.abs(way * entity.slopes[0])
    gap = np.array([abs(distance) + _HAIR / boundary.norm])

    def across(t: Floats) -> Bools:
        point = (start + t * way).clip(bounds.low, bounds.high)
        after = boundary.plane_distance(entity.moved(dict(enumerate(point[:, None]))))
        return np.asarray(after * (-1 if distance < 0 else 1) <= -_HAIR / boundary.norm)

    if entity.curved and rates.any():
        (along,) = searched_crossing(across, gap / rates.sum())
    else:
        (along,) = first_crossing(gap, rates[None], stops[None])
    if np.isnan(along):
        return None
    point = (start + along * way).clip(bounds.low, bounds.high)
    for k in np.flatnonzero(point != bounds.now).tolist():
        point[k] = entity.settled(k, point[k : k + 1])[0]
    return np.asarray(point)


def _obstacle(entity: Entities, k: int) -> str:
    """Why an input has no critical value, should it have none."""
    if not entity.numbers[k].movable:
        return "the model's recipe does not let it move"
    if np.isnan(entity.now[0, k]):
        return "it is missing, or a special code"
    if not entity.costs[0, k] and entity.curved:
        return "a small change in it moves none of the model's fields"
    if not entity.costs[0, k]:
        return "this period's value does not count: the model uses only its history"
    if not entity.slopes[0, k]:
        return "it has no weight in the stress SVM"
    return "no value within its bounds reaches the boundary"


def _move(entity: Entities, point: Floats | None, reason: str) -> Json:
    """A move, with the served model's verdict after it, or else the reason that there is none."""
    if point is None:
        return {"to": None, "reason": _EXTREME if entity.extreme else reason}
    steps = point - np.nan_to_num(entity.now[0])
    names = {k: entity.numbers[k].name for k in np.flatnonzero(steps).tolist()}
    after = Standing.of(entity.scorer, entity.moved({k: point[k : k + 1] for k in names}))
    return {
        "to": {name: float(point[k]) for k, name in names.items()},
        "by": {name: float(steps[k]) for k, name in names.items()},
        "length": float(np.sqrt(steps**2 @ entity.costs[0])),
        "distance": float(after.distance[0]),
        "pd": float(after.pd[0]),
        "label": LABELS[bool(after.default[0])],
    }
