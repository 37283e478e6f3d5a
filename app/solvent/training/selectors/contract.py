"""What a selector is. `tests/training/test_selectors.py` holds every one of them to it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from solvent.training.learners.contract import Settings
from solvent.training.sample import Sample
from solvent.values import Floats

_LEAST = {"rows": 50, "trees": 5, "neighbours": 1}


@dataclass(frozen=True)
class Selector:
    choose: Callable[[Sample, Settings, int], list[int]]
    defaults: Settings

    @property
    def limits(self) -> Mapping[str, tuple[float, float]]:
        return {key: (_LEAST.get(key, 0), np.inf) for key in self.defaults}

    def select(self, sample: Sample, settings: Settings, seed: int) -> list[int]:
        """The positions of the fields to keep, at least one."""
        if len(sample.fields) == 1:
            return [0]
        if "rows" in settings:
            sample = sample.thinned(settings["rows"], seed)
        return sorted(self.choose(sample, settings, seed))


def above(merits: Floats, floor: float) -> list[int]:
    """The fields whose merit is above the floor, or else the best one."""
    return np.flatnonzero(merits > floor).tolist() or [int(merits.argmax())]


def batch_size(left: int) -> int:
    """How many fields an elimination drops between refits: a fifth, and one at a time from 14."""
    return left // 5 if left > 14 else 1
