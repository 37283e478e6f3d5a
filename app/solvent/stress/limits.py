"""How far advice may move each of one entity's inputs."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from solvent.errors import Fault, InputError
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
            # The range seen is only a default, which a caller may widen. The recipe's is a rule.
            usual = field.bounds or field.seen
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
