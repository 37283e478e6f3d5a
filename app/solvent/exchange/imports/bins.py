"""One field of a points table, gathered line by line."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.exchange.imports.foreign import Columns, ForeignModel, number_field
from solvent.fields.curves import Curve
from solvent.fields.schema import UNSEEN, Field
from solvent.scoring.forms.additive import Additive


@dataclass
class FieldPoints:
    ranges: list[tuple[float, float, float, float]] = field(default_factory=list)
    """From, up to but not including, points, and slope."""
    categories: list[tuple[str, float]] = field(default_factory=list)
    codes: list[tuple[float, float]] = field(default_factory=list)
    missing: float = 0.0
    other: float | None = None
    """For a new category. Without it, one counts as a gap."""
    valid: tuple[float, float] = (-np.inf, np.inf)

    def compiled(self, j: int, column: pl.Series) -> tuple[Field, Curve]:
        name, listed = column.name, [*dict(self.categories), *dict(self.codes)]
        if len(listed) < len(self.categories) + len(self.codes):
            raise InputError(f"The points table lists a value of '{name}' twice.")
        if bool(self.ranges) == bool(self.categories):
            raise InputError(f"The points table must give '{name}' either ranges or categories.")
        if self.categories:
            names, points = zip(*self.categories, strict=True)
            unseen: Literal["gap", "unlisted"] = "gap" if self.other is None else "unlisted"
            return (
                Field(name=name, kind="category", categories=names, unseen=unseen),
                Curve.lookup(j, points).filled(self.other or 0.0, [UNSEEN]).with_gap(self.missing),
            )
        lows, highs, levels, slopes = zip(*sorted(self.ranges), strict=True)
        rising = all(low < high for low, high in pairwise((*lows, np.inf)))
        if not rising or (*lows, np.inf) != (-np.inf, *highs):
            raise InputError(
                f"The ranges of '{name}' in the points table must cover every number once. "
                "Check that no line is lost, and that edges are written with all their digits."
            )
        codes, values = tuple(c for c, _ in self.codes), tuple(v for _, v in self.codes)
        declared = number_field(column)
        if declared.kind == "number":
            declared = declared.replace(special_codes=codes, valid=self.valid)
        return declared, Curve(j, lows[1:], levels, slopes, self.missing, codes, values)


def scorecard(
    library: str, base: float, terms: Mapping[str, FieldPoints], columns: Columns
) -> ForeignModel:
    found, notes = columns.of(list(terms))
    pairs = enumerate(zip(terms.values(), found, strict=True))
    fields, curves = zip(*(term.compiled(j, column) for j, (term, column) in pairs), strict=True)
    form = Additive.of(curves, np.ones(len(curves)), base, len(curves))
    return ForeignModel(library, fields, form, in_points=True, notes=notes)
