"""How far advice may move each of one entity's inputs."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from solvent.errors import Fault, InputError
from solvent.fields.schema import Field
from solvent.scoring.scorer import Scorer
from solvent.stress.entities import Entities, Number, position, valid_range
from solvent.values import Floats, Frozen


class Limit(Frozen):
    """What a caller allows one field."""

    min: Number | None = None
    max: Number | None = None
    direction: Literal["up", "down"] | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max")
        return self


class Bounds(NamedTuple):
    """The lowest and highest value that each input may take. Staying put is always in it."""

    low: Floats
    high: Floats
    now: Floats
    """With 0 for a gap, which cannot move."""

    @classmethod
    def of(cls, entity: Entities, allowed: Mapping[str, Limit] | None = None) -> "Bounds":
        """By default the recipe's fields and bounds; a caller's `allowed` fields, if given."""
        limits = _limits(entity, allowed)
        now = np.nan_to_num(entity.now[0])
        low, high = now.copy(), now.copy()
        for k, limit in limits.items():
            field = entity.numbers[k]
            if not entity.costs[0, k]:
                continue
            # The plausible range is a default, which a caller may widen. The recipe's is a rule.
            usual = usual_bounds(entity.scorer, field)
            wanted = [
                u if v is None else v for u, v in zip(usual, (limit.min, limit.max), strict=True)
            ]
            least, most = np.clip(
                np.clip(wanted, *field.bounds or (None, None)), *valid_range(field)
            )
            low[k] = now[k] if limit.direction == "up" else min(least, now[k])
            high[k] = now[k] if limit.direction == "down" else max(most, now[k])
        return cls(low, high, now)

    def only(self, k: int) -> "Bounds":
        own = np.arange(len(self.now)) == k
        return Bounds(
            np.where(own, self.low, self.now), np.where(own, self.high, self.now), self.now
        )


def usual_bounds(scorer: Scorer, field: Field) -> tuple[float, float]:
    """The recipe's bounds, or else the range seen in training without the outliers at its safe end.

    One new bank with a capital ratio of 200% must not make that ratio advice for the others.
    The harmful end stays: that is where those who failed were.
    """
    if field.bounds or field.name not in scorer.schema.names:
        return field.bounds or field.seen
    column = scorer.bundle.reference[:, (j := scorer.schema.names.index(field.name))]
    if not len(values := column[field.ordinary(column)]):
        return field.seen
    low, first, third, high = np.quantile(values, [0.02, 0.25, 0.75, 0.98], method="nearest")
    # A count that is nearly always 0 has no spread, and its rare values are no outliers.
    if not (margin := 1.5 * (third - first)):
        return field.seen
    safer = -field.direction or scorer.bundle.boundary.weights[j]
    least = field.seen[0] if safer > 0 else max(field.seen[0], low - margin)
    most = field.seen[1] if safer < 0 else min(field.seen[1], high + margin)
    return least, most


def _limits(entity: Entities, allowed: Mapping[str, Limit] | None) -> dict[int, Limit]:
    if allowed is None:
        return {k: Limit() for k, field in enumerate(entity.numbers) if field.movable}
    limits = {}
    for name, limit in allowed.items():
        k = position(entity.scorer.schema, name, "move")
        now, fault = entity.now[0, k], None
        if k in limits:
            fault = "is named twice"
        elif not entity.numbers[k].movable:
            fault = "the model's recipe does not let it move"
        elif limit.min is not None and limit.min > now:
            fault = "min is above the present value; the bounds must hold it"
        elif limit.max is not None and limit.max < now:
            fault = "max is below the present value; the bounds must hold it"
        if fault:
            raise InputError.of([Fault(f"move.{name}", fault)])
        limits[k] = limit
    return limits
