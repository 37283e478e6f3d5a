"""What a selector is. `tests/training/test_selectors.py` holds every one of them to it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from solvent.errors import InputError
from solvent.training.sample import Sample
from solvent.values import Floats

Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Selector:
    choose: Callable[[Sample, Settings, int], list[int]]
    defaults: Settings

    def select(self, sample: Sample, settings: Settings, seed: int) -> list[int]:
        """The positions of the fields to keep, at least one."""
        for key, value in settings.items():
            least = {"rows": 50, "trees": 5, "neighbours": 1}.get(key, 0)
            if not (isfinite(value) and value >= least):
                raise InputError(f"A selector's setting '{key}' must be {least} or more.")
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
