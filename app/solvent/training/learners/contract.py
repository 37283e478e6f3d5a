"""What a learner is. `tests/training/test_learners.py` holds every one of them to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

from solvent.scoring.forms.base import Form
from solvent.training.hyperplane import Hyperplane
from solvent.training.sample import Sample
from solvent.training.settings import Hyperparameters
from solvent.values import Floats

S = TypeVar("S", bound=Hyperparameters)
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
    held: "Fitted | None" = None
    """A copy with every number held to its own direction. It joins the pool as one more member."""

    @cached_property
    def importance(self) -> Floats:
        return self.weigh() if callable(self.weigh) else self.weigh


@dataclass(frozen=True)
class Learner(Generic[S]):
    fit: Callable[[Sample, S, int], Fitted]
    """From a sample, settings and a seed."""
    settings: type[S]
    tune: Callable[[Sequence[Trial], S, int], tuple[S, list[Fitted]]] | None = None
    """In place of a grid: settle the settings on all folds at once, and return the folds' fits."""
    fit_each: Callable[[Sample, Sequence[S], int], list[Fitted]] | None = None
    """`fit` for all the settings of a grid, where they can share work."""
    monotone: bool = False
    """Whether it holds fields to their declared directions."""
