"""The selectors that a recipe can name. Each keeps or drops whole fields."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from solvent.training.sample import Sample


@dataclass(frozen=True)
class Selector:
    select: Callable[[Sample, Mapping[str, Any], int], list[int]]
    """From a sample, settings and a seed: the positions of the fields to keep, at least one."""
    defaults: Mapping[str, Any]


SELECTORS: dict[str, Selector] = {}
