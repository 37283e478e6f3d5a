"""The members of a model's pool, as its recipe names them."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from solvent.errors import InputError, suggestion
from solvent.training.learners import LEARNERS
from solvent.training.learners.contract import Learner, Settings
from solvent.training.recipe import Model
from solvent.training.sample import Sample
from solvent.training.selectors import SELECTORS


@dataclass(frozen=True)
class Member:
    name: str
    learner: Learner
    given: Settings
    bagged: bool = False
    """Serve the mean of the folds' fits, in place of one fit on all the rows."""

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
    defaults = {name: part.defaults for name, part in (LEARNERS | SELECTORS).items()}
    _known("learner or selector with settings", model.settings, defaults)
    for name, given in model.settings.items():
        _known(f"setting of {name} called", given, defaults[name])
        for key, value in given.items():
            default = defaults[name][key]
            if type(value) is not type(default) and (type(value), type(default)) != (int, float):
                raise InputError(f"The setting {name}.{key} must be a value like {default}.")


def _known(what: str, names: Any, table: Mapping[str, Any]) -> None:
    for name in names:
        if name not in table:
            raise InputError(f"There is no {what} '{name}'. {suggestion(name, table)}")


def members_of(model: Model, sample: Sample) -> list[Member]:
    members = []
    for name in dict.fromkeys(model.learners):
        name = "xgboost" if name == "auto" else name
        members.append(Member(name, LEARNERS[name], model.settings.get(name, {})))
    held = [field.name for field in sample.fields if field.direction]
    if held and (free := [member.name for member in members if not member.learner.monotone]):
        able = ", ".join(["auto", *(name for name, one in LEARNERS.items() if one.monotone)])
        raise InputError(
            f"The learner '{free[0]}' cannot hold '{held[0]}' to its direction. "
            f"Remove the directions from the recipe, or use one of: {able}."
        )
    return members
