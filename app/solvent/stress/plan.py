"""A stress test as a user states it, in JSON, in TOML or by flags."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import isfinite
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import polars as pl
from pydantic import BeforeValidator, Field, field_validator, model_validator

from solvent.errors import Fault, InputError
from solvent.fields.numbers import to_numbers
from solvent.fields.schema import Schema
from solvent.scoring.scorer import Scorer
from solvent.stress.entities import Number, numbers_of, position
from solvent.values import Floats, Frozen, parse, read_toml

Operation = Literal["shift", "scale", "set"]
OPERATIONS: tuple[Operation, ...] = ("shift", "scale", "set")


class Shock(NamedTuple):
    position: int
    """Among the inputs that are numbers."""
    field: str
    operation: Operation
    size: float

    def target(self, now: Floats) -> Floats:
        if self.operation == "scale":
            return now * self.size
        return (now if self.operation == "shift" else now * 0) + self.size

    def text(self, multiple: float = 1.0) -> str:
        """That many times the shock, in words."""
        if self.operation == "shift":
            return f"{self.field} {multiple * self.size:+.4g}"
        if self.operation == "scale":
            return f"{self.field} × {max(1 + multiple * (self.size - 1), 0):.4g}"
        way = "set" if multiple == 1 else f"{multiple:.0%} of the way"
        return f"{self.field} {way} to {self.size:.4g}"


class Scenario(Frozen):
    name: str = Field(min_length=1, max_length=100)
    shift: dict[str, Number] = Field({}, description="Add this much, in the field's own units.")
    scale: dict[str, Annotated[Number, Field(ge=0)]] = Field({}, description="Multiply by this.")
    set: dict[str, Number] = Field({}, description="Give every entity this value.")
    uniform: Annotated[Number, Field(gt=0)] | None = Field(
        None, description="Lower every entity's distance by this much."
    )

    @field_validator("set", mode="before")
    @classmethod
    def _no_text(cls, values: Any) -> Any:
        for name, value in values.items() if isinstance(values, dict) else ():
            if isinstance(value, str):
                raise ValueError(
                    f"'{name}' takes a number; if it is a category, it cannot be shocked"
                )
        return values

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.shift or self.scale or self.set) == (self.uniform is not None):
            raise ValueError("give fields to shift, scale or set, or else a uniform shock")
        return self

    def shocks(self, schema: Schema) -> list[Shock]:
        shocks: dict[int, Shock] = {}
        for operation in OPERATIONS:
            where = f"scenarios.{self.name}.{operation}"
            for name, size in getattr(self, operation).items():
                if (k := position(schema, name, where)) in shocks:
                    raise InputError.of([Fault(f"{where}.{name}", "is shocked twice")])
                field = numbers_of(schema)[k]
                low, high = field.valid
                if operation == "set" and (size in field.special_codes or not low <= size <= high):
                    message = f"must be between {low:g} and {high:g}, and no special code"
                    raise InputError.of([Fault(f"{where}.{name}", message)])
                shocks[k] = Shock(k, field.name, operation, size)
        return list(shocks.values())

    def text(self, schema: Schema, multiple: float = 1.0) -> str:
        if self.uniform is not None:
            return f"distance {-multiple * self.uniform:+.4g}"
        return ", ".join(shock.text(multiple) for shock in self.shocks(schema))


class Plan(Frozen):
    scenarios: tuple[Scenario, ...] = Field((), max_length=50)
    period: Annotated[str, BeforeValidator(str)] | None = Field(
        None, description="Of a file with several rows per entity: a period, or `all`."
    )
    exposure: str | None = Field(None, description="The column or feature with the exposure.")
    lgd: Number | str | None = Field(
        None, description="Loss given default, from 0 to 1, or the column or feature with it."
    )
    shares: tuple[Annotated[Number, Field(gt=0, le=1)], ...] = Field(
        (0.05, 0.1, 0.25, 0.5),
        max_length=100,
        description="Find the shock that takes each of these shares of the portfolio across.",
    )
    carry: tuple[str, ...] = Field(
        (), max_length=20, description="Columns or features to show beside the id, such as a name."
    )
    critical: str | None = Field(
        None, description="A field whose critical values the watch list gives."
    )
    floor: dict[str, Number] = Field(
        {}, description="By field, a value under which an entity is distressed."
    )
    top: int = Field(20, ge=0, description="The length of the watch list. Tables hold everyone.")

    def with_floors(self, scorer: Scorer) -> Scorer:
        """The model with this plan's floors, on top of its recipe's."""
        if not self.floor:
            return scorer
        schema, boundary, floors = scorer.schema, scorer.bundle.boundary, {}
        for given, floor in self.floor.items():
            if (
                name := numbers_of(schema)[position(schema, given, "floor")].name
            ) not in schema.names:
                raise InputError.of(
                    [Fault(f"floor.{given}", "the model uses only what is made from it")]
                )
            floors[schema.names.index(name)] = floor
        bundle = scorer.bundle.replace(boundary=boundary.replace(floors=boundary.floors | floors))
        return Scorer(bundle, scorer.name, scorer.version, scorer.uid)

    @field_validator("lgd", mode="before")
    @classmethod
    def _written_share(cls, lgd: Any) -> Any:
        """Text is a column's name, unless it is a number such as 45%."""
        if isinstance(lgd, str) and isfinite(share := to_numbers(pl.Series([lgd]))[0][0]):
            return float(share)
        return lgd

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if twice := [
            n for n, count in Counter(s.name for s in self.scenarios).items() if count > 1
        ]:
            raise ValueError(f"two scenarios are named '{twice[0]}'")
        if (self.exposure is None) != (self.lgd is None):
            raise ValueError("expected loss needs both exposure and lgd")
        if isinstance(self.lgd, float) and not 0 <= self.lgd <= 1:
            raise ValueError("lgd must be from 0 to 1, such as 0.45")
        return self


def plan_of(
    scenarios: Path | Sequence[Mapping[str, Any]] | None = None,
    *,
    shift: Mapping[str, float] | None = None,
    scale: Mapping[str, float] | None = None,
    set: Mapping[str, float] | None = None,
    uniform: Sequence[float] = (),
    **keys: Any,
) -> Plan:
    """A plan's file or scenarios, with flags on top. The three kinds of shock make one scenario."""
    if isinstance(scenarios, Path):
        plan = parse(Plan, read_toml(scenarios), str(scenarios))
    else:
        plan = parse(Plan, {"scenarios": scenarios or ()})
    added: list[dict[str, Any]] = []
    if shift or scale or set:
        added.append(
            {"name": "shock", "shift": shift or {}, "scale": scale or {}, "set": set or {}}
        )
    added += [{"name": f"uniform {size:g}", "uniform": size} for size in uniform]
    stated = {key: value for key, value in keys.items() if value is not None}
    return parse(Plan, dict(plan) | stated | {"scenarios": [*plan.scenarios, *added]})
