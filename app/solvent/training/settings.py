"""The settings of a learner or a selector: each has a pydantic model of its own."""

from collections.abc import Mapping
from itertools import product
from typing import Any, Self

from pydantic import ConfigDict, ValidationError

from solvent.errors import InputError, suggestion
from solvent.values import Frozen


class Tried:
    """Marks a setting whose best value, among these, is found across the folds."""

    def __init__(self, *values: float) -> None:
        self.values = values


class Hyperparameters(Frozen):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    @classmethod
    def candidates(cls, given: Mapping[str, Any]) -> list[Self]:
        """Every combination of the values to try, for the settings that are left open."""
        grid = {
            key: mark.values
            for key, field in cls.model_fields.items()
            for mark in field.metadata
            if isinstance(mark, Tried) and key not in given
        }
        combinations = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
        return [cls(**tried, **given) for tried in combinations]

    @classmethod
    def check(cls, owner: str, given: Mapping[str, Any]) -> None:
        """Refuse what a recipe gives for `owner`, with what would do instead."""
        try:
            cls.model_validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
            if (key := str(fault["loc"][0])) not in cls.model_fields:
                hint = suggestion(key, cls.model_fields)
                raise InputError(f"There is no setting of {owner} called '{key}'. {hint}") from None
            wanted = _in_words(cls.model_json_schema()["properties"][key], fault["type"])
            raise InputError(f"The setting {owner}.{key} must be {wanted}.") from None


def _in_words(rule: Mapping[str, Any], fault: str) -> str:
    limits = rule.get("items", rule)
    if "enum" in rule:
        return " or ".join(map(repr, rule["enum"]))
    if fault not in ("greater_than_equal", "less_than_equal", "finite_number"):
        return f"a value like {rule['default']}"
    if "maximum" in limits:
        return f"from {limits['minimum']:g} to {limits['maximum']:g}"
    return f"{limits['minimum']:g} or more"
