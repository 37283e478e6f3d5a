"""The fields of a model, as training saw them.

Rows travel as a float matrix with a column per field: a number as itself, a category as its
position in `Field.categories`, and NaN for unknown.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cached_property
from typing import Literal

import numpy as np

from solvent.fields.numbers import GAP_MARKS
from solvent.fields.periods import Frequency
from solvent.fields.syntax import Expression
from solvent.fields.wording import ReasonWording
from solvent.values import Bools, Floats, Frozen

UNSEEN = -1.0
_WHOLE = re.compile(r"(-?\d+)\.0+")


def fold(text: str) -> str:
    """The form in which names and categories are compared: case, spacing and `.0` do not count."""
    text = " ".join(unicodedata.normalize("NFKC", text).split()).casefold()
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


class Derivation(Frozen):
    """How a field is worked out from the history of an input."""

    source: str
    operation: Literal["lag", "change", "mean"]
    periods: int

    @property
    def name(self) -> str:
        return f"{self.source}_{self.operation}{self.periods}"


class Field(Frozen):
    name: str
    kind: Literal["number", "category"] = "number"
    description: str = ""
    categories: tuple[str, ...] = ()
    rare: tuple[int, ...] = ()
    """The positions of categories of under ten training rows, which could point to a person."""
    special_codes: tuple[float, ...] = ()
    valid: tuple[float, float] = (-np.inf, np.inf)
    """Values outside are errors."""
    seen: tuple[float, float] = (-np.inf, np.inf)
    """Values outside are scored with a warning."""
    typical: float = 0.0
    """The median, or the position of the commonest category."""
    whole: bool = False
    missing_seen: bool = False
    direction: Literal[-1, 0, 1] = 0
    """The way that the PD may move as the value rises; 0 leaves it free."""
    group: str | None = None
    reason: str | None = None
    """The wording of every case that `reasons` leaves out."""
    reasons: ReasonWording = ReasonWording()
    movable: bool = True
    bounds: tuple[float, float] | None = None
    """How far stress advice may move the value; by default, the range seen."""
    derived: Derivation | None = None
    expression: Expression | None = None
    """How the field is worked out from the inputs of its own row."""
    floor: float | None = None
    """A regulatory floor: under it, an entity is on the distressed side."""
    macro: bool = False
    """The field describes the economy: every entity has the same value in a period."""
    bins: tuple[float, ...] = ()
    """A scorecard's edges, where the recipe gives them."""
    unseen: Literal["commonest", "average", "gap", "unlisted", "refused"] = "commonest"
    """How a new category is scored. For `average` and `unlisted`, the curves read `UNSEEN`."""
    errors_are_gaps: bool = True
    """Whether a program's mark, such as `#N/A` or `NULL`, is a gap rather than a new category."""
    percent: bool = False
    """Training saw values with a `%`, so the model knows them as fractions."""

    @property
    def stand_in(self) -> float:
        """What the matrix holds for a new category."""
        return {"commonest": self.typical, "gap": np.nan}.get(self.unseen, UNSEEN)

    @property
    def source(self) -> str:
        return self.derived.source if self.derived else self.name

    @property
    def shown_categories(self) -> tuple[str, ...]:
        rare = {*self.rare}
        return tuple(category for k, category in enumerate(self.categories) if k not in rare)

    @property
    def sources(self) -> tuple[str, ...]:
        """The inputs that it needs."""
        return self.expression.columns if self.expression else (self.source,)

    @property
    def example(self) -> str | float:
        if self.kind == "category":
            return "other" if self.typical in self.rare else self.categories[int(self.typical)]
        rounded = round(self.typical) if self.whole else float(f"{self.typical:.4g}")
        return rounded if self.seen[0] <= rounded <= self.seen[1] else self.typical

    @cached_property
    def _positions(self) -> dict[str, float]:
        """A category wins over an error, and an exact spelling over a like one."""
        positions = dict.fromkeys(GAP_MARKS if self.errors_are_gaps else (), np.nan)
        positions |= {fold(category): float(i) for i, category in enumerate(self.categories)}
        return positions | {category: float(i) for i, category in enumerate(self.categories)}

    def code(self, text: str) -> float:
        """A category's position: NaN for blank text, and `UNSEEN` for one that is new."""
        if (position := self._positions.get(text)) is not None:
            return position
        return self._positions.get(key, UNSEEN) if (key := fold(text)) else np.nan

    def ordinary(self, column: Floats) -> Bools:
        """Where a column holds a magnitude or a category: not a gap, not a special code."""
        return ~np.isnan(column) & ~np.isin(column, self.special_codes)


class Schema(Frozen):
    inputs: tuple[Field, ...]
    """What a caller sends."""
    fields: tuple[Field, ...]
    """What the model uses: inputs, and fields derived from them or from their history."""
    id_column: str | None = None
    time_column: str | None = None
    frequency: Frequency | None = None
    latest_period: int = 0
    """The last period of the training file."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields)

    @cached_property
    def input_names(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.inputs)

    @cached_property
    def input_coders(self) -> tuple[tuple[str, Callable[[str], float] | None], ...]:
        """Each input's name and, for a category, its `code`: quicker to reach than a field's."""
        return tuple((f.name, f.code if f.kind == "category" else None) for f in self.inputs)

    @cached_property
    def closed_inputs(self) -> tuple[int, ...]:
        """The positions of the inputs that refuse a new category."""
        return tuple(j for j, field in enumerate(self.inputs) if field.unseen == "refused")

    @cached_property
    def typical(self) -> Floats:
        return np.array([field.typical for field in self.fields])

    @cached_property
    def has_expressions(self) -> bool:
        return any(field.expression for field in self.fields)

    @cached_property
    def has_spare_inputs(self) -> bool:
        """Whether there are inputs that only a policy reads."""
        return len({name for field in self.fields for name in field.sources}) < len(self.inputs)

    @cached_property
    def needs_history(self) -> bool:
        return any(field.derived for field in self.fields)

    @cached_property
    def look_back(self) -> int:
        """How many earlier periods a row needs. A mean counts the row's own among its periods."""
        rules = [field.derived for field in self.fields if field.derived]
        return max(
            (r.periods - 1 if r.operation == "mean" else r.periods for r in rules), default=0
        )

    @property
    def panel_columns(self) -> tuple[str, ...]:
        """The id and the time, if a table needs them to find each row's history."""
        return (str(self.id_column), str(self.time_column)) if self.needs_history else ()

    @cached_property
    def input_rules(self) -> Floats:
        return _rules(self.inputs)

    @cached_property
    def field_rules(self) -> Floats:
        return _rules(self.fields)

    @property
    def example(self) -> dict[str, str | float]:
        return {field.name: field.example for field in self.inputs}

    def select(self, positions: list[int]) -> "Schema":
        """The schema of a model that uses only these fields."""
        fields = tuple(self.fields[i] for i in positions)
        sources = {name for field in fields for name in field.sources}
        return self.replace(
            fields=fields, inputs=tuple(f for f in self.inputs if f.name in sources)
        )


def _rules(fields: tuple[Field, ...]) -> Floats:
    """A row per field: is a category, missing seen, valid range, seen range, special codes."""
    rules = np.full((len(fields), 6 + max(len(f.special_codes) for f in fields)), np.nan)
    for row, f in zip(rules, fields, strict=True):
        rule = (f.kind == "category", f.missing_seen, *f.valid, *f.seen, *f.special_codes)
        row[: len(rule)] = rule
    return rules
