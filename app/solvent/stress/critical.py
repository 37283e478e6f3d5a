"""The value of one field at which each entity of a portfolio changes sides, the others fixed."""

from collections.abc import Callable

import numpy as np

from solvent.stress.entities import Entities
from solvent.stress.limits import usual_bounds
from solvent.values import Bools, Floats

_STEPS = np.linspace(0, 1, 41)[1:] ** 2
"""Shares of the way to a bound, closest together near the present value."""
_HALVINGS = 40


def critical_values(entities: Entities, k: int) -> dict[str, Floats]:
    """By the SVM's side and by the served model's label; NaN where no plausible value would do.

    For an entity in distress it is the way out, and for any other the end of its headroom.
    """
    scorer, floor = entities.scorer, entities.floors.get(k, -np.inf)
    under_others = np.zeros(len(entities), bool)
    for other in entities.floors.keys() - {k}:
        under_others |= entities.now[:, other] < entities.floors[other]

    def by_svm(values: Floats) -> Bools:
        return scorer.bundle.boundary.distance(entities.moved({k: values})) < 0

    def by_model(values: Floats) -> Bools:
        default = scorer.pd(entities.moved({k: values})) > scorer.bundle.threshold
        return default | under_others | (values < floor)

    return {
        "critical_svm": _nearest(entities, k, by_svm),
        "critical_model": _nearest(entities, k, by_model),
    }


def _nearest(entities: Entities, k: int, distressed: Callable[[Floats], Bools]) -> Floats:
    field, now = entities.numbers[k], entities.now[:, k]
    low, high = usual_bounds(entities.scorer, field)
    if k in entities.floors:  # the floor is a critical value, however far from the usual ones
        low = min(low, np.nextafter(entities.floors[k], -np.inf))
        high = max(high, entities.floors[k])
    was = distressed(now)
    up = _first_change(entities, k, distressed, was, np.maximum(now, high))
    down = _first_change(entities, k, distressed, was, np.minimum(now, low))
    # Trees can wiggle. Less capital must never be the way out where more is safer on the whole.
    safer = (
        np.sign(entities.slopes[:, k])
        if not field.direction
        else np.full(len(now), -field.direction)
    )
    way = np.where(k in entities.floors, 1, safer) * np.where(was, 1, -1)
    up[way < 0], down[way > 0] = np.nan, np.nan
    return np.where(np.isnan(down) | (up - now < now - down), up, down)


def _first_change(
    entities: Entities, k: int, distressed: Callable[[Floats], Bools], was: Bools, end: Floats
) -> Floats:
    """The first value on the way to `end` that is on the other side."""
    now = entities.now[:, k]
    same, other = now.copy(), np.full(len(now), np.nan)
    for share in _STEPS.tolist():
        values = entities.settled(k, now * (1 - share) + end * share)
        searching = np.isnan(other)
        changed = distressed(values) != was
        other = np.where(searching & changed, values, other)
        same = np.where(searching & ~changed, values, same)
    found = ~np.isnan(other)
    for _ in range(_HALVINGS if found.any() else 0):
        middle = entities.settled(k, np.where(found, (same + other) / 2, now))
        changed = distressed(middle) != was
        same, other = np.where(changed, same, middle), np.where(changed, middle, other)
    return other
