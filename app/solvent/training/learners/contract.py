"""What a learner is. `tests/training/test_learners.py` holds every one of them to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from solvent.scoring.forms.base import Form
from solvent.training.hyperplane import Hyperplane
from solvent.training.sample import Sample
from solvent.values import Floats

Settings = Mapping[str, Any]
Trial = tuple[Sample, Sample]
"""A fold's rows to fit on, already balanced, and its untouched rows to score."""


@dataclass(frozen=True)
class Fitted:
    form: Form
    """A score on the log-odds scale, or a margin. It rises with risk; calibration comes later."""
    predict: Callable[[Floats], Floats]
    """The same score from the fitted library itself, which the form is checked against."""
    weigh: Floats | Callable[[], Floats]
    """The learner's own measure of importance, per field, on any scale. One that is slow to work
    out is given as a function, since only the final fit's is needed."""
    coefficients: list[dict[str, Any]] = field(default_factory=list)
    """Rows of a table for the report, where the learner has one."""
    hyperplane: Hyperplane | None = None
    """Given by a linear SVM, which is its own stress SVM."""

    @cached_property
    def importance(self) -> Floats:
        return self.weigh() if callable(self.weigh) else self.weigh


@dataclass(frozen=True)
class Learner:
    fit: Callable[[Sample, Settings, int], Fitted]
    """From a sample, settings and a seed."""
    defaults: Settings = field(default_factory=dict)
    """Every setting that a recipe may give."""
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """Values to try across the folds, for settings that the recipe leaves open."""
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The lowest and highest value of a setting, or of each number in a list."""
    tune: Callable[[Sequence[Trial], Settings, int], tuple[Settings, list[Fitted]]] | None = None
    """In place of a grid: settle the settings on all folds at once, and return the folds' fits."""
    monotone: bool = False
    """Whether it holds fields to their declared directions."""
