"""Entities whose inputs can be moved.

Advice and shocks act on this period's inputs, as a caller would send them to be scored. The changes
and means made from an input move with it, as do derived fields. Its lags do not.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
import pydantic

from solvent.errors import Fault, InputError, suggestion
from solvent.fields.derived import formulas_of
from solvent.fields.names import name_key
from solvent.fields.rows import LARGEST, NEW_CATEGORY, Rows
from solvent.fields.schema import UNSEEN, Field, Schema
from solvent.scoring.boundary import gain
from solvent.scoring.scorer import Scorer
from solvent.values import Bools, Floats, Ints

Number = Annotated[float, pydantic.Field(strict=True, allow_inf_nan=False, ge=-1e38, le=1e38)]
_FARTHEST = 1e6
"""For the terms of `f`, whose margin is 1. Beyond it, rounding decides where a move ends."""
_MULTIPLES, _HALVINGS = 2 ** np.arange(-6, 10.1, 0.25), 36


class Standing(NamedTuple):
    pd: Floats
    default: Bools
    grade: Ints
    distance: Floats

    @classmethod
    def of(cls, scorer: Scorer, x: Floats) -> "Standing":
        bundle, pd = scorer.bundle, scorer.pd(x)
        return cls(pd, pd > bundle.threshold, bundle.scale.grade(pd), bundle.boundary.distance(x))


def numbers_of(schema: Schema) -> tuple[Field, ...]:
    return tuple(field for field in schema.inputs if field.kind == "number")


def position(schema: Schema, name: str, where: str) -> int:
    """Which of `numbers_of` a caller means. `where` is the place in the request, for the error."""
    numbers = [field.name for field in numbers_of(schema)]
    known = (*schema.inputs, *schema.fields)
    found = [f for f in known if f.name == name]
    found = found or [f for f in known if name_key(f.name) == name_key(name)]
    if not found:
        message = f"the model has no such field. {suggestion(name, numbers)}"
    elif found[0].kind == "category":
        message = "is a category, and only numbers can be moved"
    elif found[0].derived:
        message = f"is worked out from the history of '{found[0].source}'; move that instead"
    elif found[0].expression:
        message = f'is worked out as "{found[0].expression.text}"; move what it reads instead'
    else:
        return numbers.index(found[0].name)
    raise InputError.of([Fault(f"{where}.{name}", message)])


def valid_range(field: Field) -> tuple[float, float]:
    return max(field.valid[0], -LARGEST), min(field.valid[1], LARGEST)


@dataclass(frozen=True)
class Entities:
    scorer: Scorer
    x: Floats
    """The model's fields."""
    now: Floats
    """The inputs that are numbers, with NaN for a gap or a special code, which never moves."""
    inputs: Floats | None = None
    """Every input as it was sent, for a model with derived fields."""

    @classmethod
    def read(cls, scorer: Scorer, reader: Callable[[Schema], Rows]) -> tuple["Entities", Rows]:
        """Selection may have kept only what is made from an input, so the input is read as well."""
        schema, width = scorer.schema, len(scorer.schema.fields)
        needed = schema.inputs if schema.has_expressions else numbers_of(schema)
        extra = tuple(field for field in needed if field.name not in schema.names)
        wide = schema.replace(fields=schema.fields + extra) if extra else schema
        rows = reader(wide)
        now = np.empty((len(rows), len(numbers_of(schema))), order="F")
        for k, field in enumerate(numbers_of(schema)):
            column = rows.values[:, wide.names.index(field.name)]
            now[:, k] = np.where(field.ordinary(column), column, np.nan)
        inputs = None
        if schema.has_expressions:
            at = [wide.names.index(name) for name in schema.input_names]
            new = rows.states.take(at, axis=1) == NEW_CATEGORY
            inputs = np.where(new, UNSEEN, rows.values.take(at, axis=1))
        if extra:
            unused = {field.name for field in extra if field.kind == "number"}
            kept = {r: [w for w in ws if w.field not in unused] for r, ws in rows.warnings.items()}
            values, states = rows.values[:, :width].copy(), rows.states[:, :width].copy()
            rows = replace(rows, values=values, states=states, warnings=defaultdict(list, kept))
        return cls(scorer, rows.values, now, inputs), rows

    def __len__(self) -> int:
        return len(self.x)

    def rows(self, at: Ints) -> "Entities":
        inputs = None if self.inputs is None else self.inputs[at]
        return replace(self, x=self.x[at], now=self.now.T.take(at, axis=1).T, inputs=inputs)

    @property
    def curved(self) -> bool:
        """Derived fields bend the distance, so that `slopes` hold only where a row is now."""
        return self.inputs is not None

    @cached_property
    def numbers(self) -> tuple[Field, ...]:
        return numbers_of(self.scorer.schema)

    @cached_property
    def floors(self) -> dict[int, float]:
        """The regulatory floors, by input."""
        names, inputs = self.scorer.schema.names, [field.name for field in self.numbers]
        floors = self.scorer.bundle.boundary.floors
        return {inputs.index(names[j]): floor for j, floor in floors.items()}

    @cached_property
    def extreme(self) -> bool:
        boundary = self.scorer.bundle.boundary
        _, shares = boundary.shares(self.x, self.scorer.schema.typical)
        return bool(np.abs(shares).sum(axis=1).max() * boundary.norm > _FARTHEST)

    @cached_property
    def slopes(self) -> Floats:
        """The distance that each row gains for a unit of each input."""
        boundary = self.scorer.bundle.boundary
        return self._total(lambda j, moved: moved * boundary.weights[j] / boundary.norm)

    @cached_property
    def costs(self) -> Floats:
        """The squared length, in scaled units, of a unit move. At 0, the input moves no field."""
        return self._total(lambda _, moved: moved**2)

    @cached_property
    def descent(self) -> Floats:
        """The direction in which the shortest move lowers the distance."""
        return -self.slopes / np.where(self.costs > 0, self.costs, 1.0)

    def settled(self, k: int, to: Floats) -> Floats:
        """New values of an input as scoring would take them: valid, and no special code."""
        field = self.numbers[k]
        to = to.clip(*valid_range(field))
        if field.special_codes:
            to = np.where(np.isin(to, field.special_codes), np.nextafter(to, self.now[:, k]), to)
        return to

    def moved(self, to: Mapping[int, Floats]) -> Floats:
        """The model's fields with these inputs changed. One entity may be given many values."""
        count = max(map(len, to.values()), default=len(self))
        x = np.array(np.broadcast_to(self.x, (count, self.x.shape[1])), order="C")
        for k, values in to.items():
            now = self.now[:, k]
            for j, field in self._followers[k]:
                after = x[:, j] + gain(field) * (values - now) if field.derived else values
                np.copyto(x[:, j], after.clip(-LARGEST, LARGEST), where=~np.isnan(now))
        if self.curved:
            x[:, self._derived_at] = self._derived(to, count)
        return x

    @cached_property
    def _derived_at(self) -> list[int]:
        return [j for j, field in enumerate(self.scorer.schema.fields) if field.expression]

    def _derived(self, to: Mapping[int, Floats], count: int) -> Floats:
        assert self.inputs is not None
        schema = self.scorer.schema
        inputs = np.array(np.broadcast_to(self.inputs, (count, len(schema.inputs))), order="C")
        for k, values in to.items():
            column = inputs[:, schema.input_names.index(self.numbers[k].name)]
            np.copyto(column, values, where=~np.isnan(self.now[:, k]))
        return formulas_of(schema).program(inputs).clip(-LARGEST, LARGEST)

    @cached_property
    def _gradients(self) -> dict[int, Floats]:
        """By input, each derived field's change for a unit of it. A jump counts for nothing."""
        fields, found = self.scorer.schema.fields, {}
        read = {name for j in self._derived_at for name in fields[j].sources}
        for k, field in enumerate(self.numbers):
            if field.name in read:
                now, here = self.now[:, k], self.x[:, self._derived_at]
                step = 1e-7 * np.where(now == 0, abs(field.typical) or 1, np.abs(now))
                up, down = (
                    (self._derived({k: now + by}, len(self)) - here) / by[:, None]
                    for by in (step, -step)
                )
                found[k] = np.nan_to_num(np.where(np.abs(up) < np.abs(down), up, down))
        return found

    @cached_property
    def _followers(self) -> list[list[tuple[int, Field]]]:
        found = defaultdict[str, list[tuple[int, Field]]](list)
        for j, field in enumerate(self.scorer.schema.fields):
            if gain(field):
                found[field.source].append((j, field))
        return [found[number.name] for number in self.numbers]

    def _total(self, term: Callable[[int, Floats], Floats]) -> Floats:
        """Sum a term over the fields that follow each input, where a row has them."""
        scales, total = self.scorer.bundle.boundary.scales, np.zeros(self.now.shape, order="F")
        for k, followers in enumerate(self._followers):
            for j, field in followers:
                present = ~np.isnan(self.x[:, j] if field.derived else self.now[:, k])
                total[:, k] += present * term(j, gain(field) / scales[j])
        for k, gradients in self._gradients.items():
            for j, gradient in zip(self._derived_at, gradients.T, strict=True):
                total[:, k] += term(j, gradient / scales[j])
        return total


def searched_crossing(across: Callable[[Floats], Bools], scale: Floats) -> Floats:
    """Where the distance is curved: for each row, the least `t` found to be across; else NaN.

    `scale` is about the size that `t` is expected to have.
    """
    before, after = np.zeros(len(scale)), np.full(len(scale), np.nan)
    for multiple in _MULTIPLES.tolist():
        if not (searching := np.isnan(after)).any():
            break
        crossed = across(t := multiple * scale)
        after, before = (
            np.where(searching & crossed, t, after),
            np.where(searching & ~crossed, t, before),
        )
    for _ in range(_HALVINGS):
        crossed = across(t := np.nan_to_num((before + after) / 2)) & ~np.isnan(after)
        after, before = np.where(crossed, t, after), np.where(crossed, before, t)
    return after


def first_crossing(gap: Floats, rates: Floats, stops: Floats) -> Floats:
    """For each row, the least `t` at which `Σ rate × min(t, stop)` covers the gap; else NaN."""
    found, start = np.full(len(gap), np.nan), np.zeros(len(gap))
    rows = np.arange(len(gap))
    while len(rows):
        moving = stops > start[:, None]
        rate = (rates * moving).sum(axis=1)
        end = np.where(moving, stops, np.inf).min(axis=1, initial=np.inf)
        at = start + np.divide(gap, rate, out=np.full(len(rows), np.nan), where=rate > 0)
        found[rows[at <= end]] = at[at <= end]
        on = ~(at <= end) & np.isfinite(end)
        gap = gap[on] - rate[on] * (end[on] - start[on])
        rows, start, rates, stops = rows[on], end[on], rates[on], stops[on]
    return found
