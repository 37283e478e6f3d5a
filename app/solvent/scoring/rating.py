"""Grades and points: the PD on the scales that lenders use."""

from functools import cached_property
from itertools import pairwise
from math import log
from typing import Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from solvent.fields.schema import fold
from solvent.fields.wording import Text
from solvent.values import Floats, Frozen, Ints

LABELS = ("non_default", "default")


class RatingScale(Frozen):
    grades: tuple[float, ...] = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.04, 0.1, 0.2, 0.4)
    """The highest PD of each grade but the last. Grade 1 is the safest."""
    names: tuple[Text, ...] = ()
    """Of each grade, the last too."""
    base_points: float = 600.0
    base_odds: float = Field(50.0, gt=0)
    pdo: float = Field(20.0, gt=0)
    """The points that double the odds."""
    pd_floor: float | None = Field(None, gt=0, lt=1)
    whole_points: bool = False
    """A scorecard's points are whole numbers, and so is their total."""

    @field_validator("grades")
    @classmethod
    def _rising(cls, grades: tuple[float, ...]) -> tuple[float, ...]:
        if not all(low < high for low, high in pairwise((0, *grades, 1))):
            raise ValueError("must be rising PDs between 0 and 1, such as [0.01, 0.05, 0.2]")
        return grades

    @model_validator(mode="after")
    def _named(self) -> Self:
        count = len(self.grades) + 1
        if self.names and not len(self.names) == len({*map(fold, self.names)}) == count:
            raise ValueError(f"there are {count} grades, so names needs {count} different ones")
        return self

    @cached_property
    def _limits(self) -> Floats:
        return np.array(self.grades)

    def grade(self, pd: Floats) -> Ints:
        return self._limits.searchsorted(pd) + 1

    def points(self, log_odds: Floats) -> Floats:
        factor = self.pdo / log(2)
        return (self.base_points - factor * log(self.base_odds)) - factor * log_odds
