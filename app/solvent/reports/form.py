"""The form on a model's page: what was typed in it, and the record that this means."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from solvent.errors import Fault, InputError
from solvent.fields.periods import period_label
from solvent.fields.schema import Field, Schema
from solvent.reports.html import as_typed


@dataclass(frozen=True)
class WhatIfForm:
    schema: Schema
    typed: Mapping[str, str]
    """By the name of each box."""
    error: InputError | None = None

    @classmethod
    def typical(cls, schema: Schema) -> "WhatIfForm":
        """Medians and modes, so that no real borrower is shown."""
        example = schema.example.items()
        lags = range(schema.look_back + 1)
        return cls(schema, {cls.box(n, lag): as_typed(v) for n, v in example for lag in lags})

    @staticmethod
    def box(name: str, lag: int = 0) -> str:
        """The box for a field's value, that many periods ago."""
        return f"{lag}.{name}"

    def is_at_fault(self, name: str) -> bool:
        return any(fault.field == name for fault in (self.error.faults if self.error else ()))

    def record(self) -> dict[str, Any]:
        faults: list[Fault] = []
        now, *earlier = (self._row(lag, faults) for lag in range(self.schema.look_back + 1))
        if faults:
            raise InputError.of(faults)
        return {"features": now, "history": earlier}

    def _row(self, lag: int, faults: list[Fault]) -> dict[str, Any]:
        schema, row = self.schema, dict[str, Any]()
        for field in schema.inputs:
            where = f"{field.name}, {lag} back" if lag else field.name
            if (text := self.typed.get(self.box(field.name, lag))) is None:
                faults.append(Fault(where, "is new in this version of the model; fill it in"))
                continue
            try:
                row[field.name] = _value(field, text)
            except ValueError:
                faults.append(Fault(where, "must be a plain number, such as 1234.5, or empty"))
        if schema.needs_history and schema.frequency:
            period = period_label(schema.latest_period - lag, schema.frequency)
            row[str(schema.time_column)] = period
        return row


def _value(field: Field, text: str) -> str | float | None:
    """One box cannot tell whether its comma parts thousands or decimals, so it takes none."""
    if not text.strip():
        return None
    return text if field.kind == "category" else float(text)
