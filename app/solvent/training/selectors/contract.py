"""What a selector is. `tests/training/test_selectors.py` holds every one of them to it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from solvent.training.sample import Sample
from solvent.training.settings import Hyperparameters
from solvent.values import Floats

S = TypeVar("S", bound=Hyperparameters)


@dataclass(frozen=True)
class Selector(Generic[S]):
    choose: Callable[[Sample, S, int], list[int]]
    settings: type[S]

    def select(self, sample: Sample, settings: S, seed: int) -> list[int]:
        """The positions of the fields to keep, at least one."""
        if len(sample.fields) == 1:
            return [0]
        if most := getattr(settings, "rows", None):
            sample = sample.thinned(most, seed)
        return sorted(self.choose(sample, settings, seed))


def above(merits: Floats, floor: float) -> list[int]:
    """The fields whose merit is above the floor, or else the best one."""
    return np.flatnonzero(merits > floor).tolist() or [int(merits.argmax())]


def batch_size(left: int) -> int:
    """How many fields an elimination drops between refits: a fifth, and one at a time from 14."""
    return left // 5 if left > 14 else 1
