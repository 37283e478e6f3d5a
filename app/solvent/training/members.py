"""The members of a model's pool, as its recipe names them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from solvent.errors import InputError, suggestion
from solvent.training.auto import auto_settings
from solvent.training.learners import LEARNERS
from solvent.training.learners.contract import Learner, Settings
from solvent.training.recipe import Model
from solvent.training.sample import Sample
from solvent.training.selectors import SELECTORS
from solvent.training.selectors.contract import Selector
from solvent.values import Floats


@dataclass(frozen=True)
class Member:
    name: str
    learner: Learner
    given: Settings

    @property
    def candidates(self) -> list[Settings]:
        """The settings to choose between."""
        grid = {key: values for key, values in self.learner.grid.items() if key not in self.given}
        return [
            {**self.learner.defaults, **dict(zip(grid, values, strict=True)), **self.given}
            for values in product(*grid.values())
        ]


def check_names(model: Model) -> None:
    """Refuse a learner, selector or setting that does not exist, before any work is done."""
    _known("learner", model.learners, {"auto": None, **LEARNERS})
    _known("selector", model.selectors, SELECTORS)
    parts: dict[str, Learner | Selector] = {**LEARNERS, **SELECTORS}
    _known("learner or selector with settings", model.settings, parts)
    for name, given in model.settings.items():
        defaults, limits = parts[name].defaults, parts[name].limits
        _known(f"setting of {name} called", given, defaults)
        for key, value in given.items():
            kinds = type(value), type(defaults[key])
            if (kinds[0] is not kinds[1] and kinds != (int, float)) or value == []:
                raise InputError(f"The setting {name}.{key} must be a value like {defaults[key]}.")
            if key in limits and not _within(np.array(value), *limits[key]):
                low, high = limits[key]
                span = f"{low:g} or more" if high == np.inf else f"from {low:g} to {high:g}"
                raise InputError(f"The setting {name}.{key} must be {span}.")


def _within(values: Floats, low: float, high: float) -> bool:
    return bool((np.isfinite(values) & (low <= values) & (values <= high)).all())


def _known(what: str, names: Iterable[str], table: Mapping[str, Any]) -> None:
    for name in names:
        if name not in table:
            raise InputError(f"There is no {what} '{name}'. {suggestion(name, table)}")


def members_of(model: Model, sample: Sample) -> list[Member]:
    named: dict[str, Settings] = {}
    for name in model.learners:
        named |= auto_settings(sample) if name == "auto" else {name: {}}
    members = [
        Member(name, LEARNERS[name], {**settings, **model.settings.get(name, {})})
        for name, settings in named.items()
    ]
    held = [field.name for field in sample.fields if field.direction]
    if held and (free := [member.name for member in members if not member.learner.monotone]):
        able = ", ".join(["auto", *(name for name, one in LEARNERS.items() if one.monotone)])
        raise InputError(
            f"The learner '{free[0]}' cannot hold '{held[0]}' to its direction. "
            f"Remove the directions from the recipe, or use one of: {able}."
        )
    return members
