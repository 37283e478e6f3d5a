"""The stress SVM's boundary, and how far a row lies from it."""

from dataclasses import dataclass

import numpy as np
import pydantic

from solvent.fields.schema import Field, Schema
from solvent.scoring.forms.additive import Additive
from solvent.values import Floats, Frozen


def gain(field: Field) -> float:
    """How far a field moves when this period's value of its input moves by 1."""
    if field.derived is None:
        return float(field.kind == "number")
    return {"lag": 0.0, "change": 1.0, "mean": 1 / field.derived.periods}[field.derived.operation]


@dataclass(frozen=True)
class Equation:
    """`f` in the user's units. The boundary is `f = 0`, and `f` is positive on the solvent side."""

    slopes: dict[str, float]
    """For each number that has a weight."""
    shifts: dict[str, float]
    """What a category adds, and what stands in for a number's term at a gap or a special code."""
    intercept: float

    def __str__(self) -> str:
        """Without the shifts, which are many."""
        terms = [(w, f"·{name}") for name, w in self.slopes.items()] + [(self.intercept, "")]
        text = " ".join(f"{'−' if w < 0 else '+'} {abs(w):.6g}{name}" for w, name in terms)
        shifts = " + shifts for categories, gaps and codes" if self.shifts else ""
        return f"{text.removeprefix('+ ')}{shifts} = 0"


class Boundary(Frozen):
    plane: Additive
    """`f`, positive on the solvent side, and linear in each number that is present."""
    weights: Floats
    """Per field, the slope of `f` in scaled units; 0 for a category."""
    scales: Floats
    """Per field, the user's units in one scaled unit."""
    norm: float
    reference: Floats
    """Evenly spaced quantiles of the training population's distance, rising."""

    floors: dict[int, float] = pydantic.Field(default_factory=dict)
    """By field, a regulatory floor. An entity under one is distressed whatever the plane says."""

    def distance(self, x: Floats) -> Floats:
        """From the plane or from a floor, whichever is least."""
        distance = self.plane_distance(x)
        for j in self.floors:
            distance = np.fmin(distance, self.floor_distance(x, j))
        return distance

    def plane_distance(self, x: Floats) -> Floats:
        return self.plane.value(x) / self.norm

    def floor_distance(self, x: Floats, j: int) -> Floats:
        """NaN for a gap or a special code, which is under no floor."""
        known = ~np.isin(x[:, j], self.plane.terms.curves[j].codes)
        return np.where(known, (x[:, j] - self.floors[j]) / self.scales[j], np.nan)

    def stress_score(self, distance: Floats) -> Floats:
        """The percentage of the population that lies further on the solvent side."""
        count = len(self.reference)
        further = count - self.reference.searchsorted(distance, "right")
        return np.asarray(100 * further / count)

    def shares(self, x: Floats, typical: Floats) -> tuple[float, Floats]:
        """The distance of a typical row, and what each field of each row adds to that."""
        terms = self.plane.terms(np.vstack([typical, x])) / self.norm
        shares, distance = terms[1:] - terms[0], self.plane_distance(x)
        for j in self.floors:  # a floor that binds takes the rest of the distance
            lower = np.fmin(distance, self.floor_distance(x, j))
            shares[:, j] += lower - distance
            distance = lower
        return float(self.plane_distance(typical[None])[0]), shares

    def equation(self, schema: Schema) -> Equation:
        slopes, shifts, intercept = {}, {}, self.plane.intercept
        for field, curve in zip(schema.fields, self.plane.terms.curves, strict=True):
            states = {f"{code:g}": code for code in field.special_codes}
            states |= {name: float(k) for k, name in enumerate(field.categories)}
            states |= {"missing": np.nan} if field.missing_seen else {}
            level = curve.at(field.typical) if field.categories else curve.levels[0]
            intercept += level
            if curve.slopes[0]:
                slopes[field.name] = curve.slopes[0]
            for name, value in states.items():
                if shift := curve.at(value) - level:
                    shifts[f"{field.name} is {name}"] = shift
        return Equation(slopes, shifts, intercept)
