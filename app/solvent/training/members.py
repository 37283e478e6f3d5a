"""The members of a model's pool, as its recipe names them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from solvent.errors import InputError, suggestion
from solvent.training.auto import auto_settings
from solvent.training.encoding import learned
from solvent.training.learners import LEARNERS
from solvent.training.learners.contract import Learner
from solvent.training.recipe import ModelSpec
from solvent.training.sample import Sample
from solvent.training.selectors import SELECTORS
from solvent.training.selectors.contract import Selector
from solvent.training.settings import Hyperparameters


@dataclass(frozen=True)
class Member:
    name: str
    learner: Learner[Any]
    given: Mapping[str, Any]

    @property
    def candidates(self) -> list[Hyperparameters]:
        """The settings to choose between."""
        return list(self.learner.settings.candidates(self.given))


def check_names(model: ModelSpec) -> None:
    """Refuse a learner, selector or setting that does not exist, before any work is done."""
    _known("learner", model.learners, {"auto": None, **LEARNERS})
    _known("selector", model.selectors, SELECTORS)
    parts: dict[str, Learner[Any] | Selector[Any]] = {**LEARNERS, **SELECTORS}
    _known("learner or selector with settings", model.settings, parts)
    for name, given in model.settings.items():
        parts[name].settings.check(name, given)


def _known(what: str, names: Iterable[str], table: Mapping[str, Any]) -> None:
    for name in names:
        if name not in table:
            raise InputError(f"There is no {what} '{name}'. {suggestion(name, table)}")


def members_of(model: ModelSpec, sample: Sample) -> list[Member]:
    named: dict[str, dict[str, Any]] = {}
    for name in model.learners:
        named |= auto_settings(sample) if name == "auto" else {name: {}}
    members = [
        Member(name, LEARNERS[name], {**settings, **model.settings.get(name, {})})
        for name, settings in named.items()
    ]
    if free := [member.name for member in members if not member.learner.monotone]:
        able = ", ".join(["auto", *(name for name, one in LEARNERS.items() if one.monotone)])
        if model.monotone:
            raise InputError(
                f"The learner '{free[0]}' cannot hold numbers to a direction. "
                f"Train without --monotone, or use one of: {able}."
            )
        if held := [field.name for _, field in learned(sample) if field.direction]:
            raise InputError(
                f"The learner '{free[0]}' cannot hold '{held[0]}' to its direction. "
                f"Remove the directions from the recipe, or use one of: {able}."
            )
    return members
