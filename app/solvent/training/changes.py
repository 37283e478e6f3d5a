"""What can change in a version with no fitting: read, checked, and written into its recipe."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import Field

from solvent.errors import Fault, InputError, suggestion
from solvent.fields.names import name_key
from solvent.scoring.bundle import Bundle
from solvent.scoring.policy import PolicyTerms
from solvent.scoring.rating import RatingScale
from solvent.training.field_rule import FieldRule
from solvent.training.recipe import Recipe, Threshold
from solvent.values import Frozen, parse

Document = dict[str, Any]
WORDING = ("description", "reason", "reasons")
_REFIT = "is part of the fitted model, so changing it needs a refit: use `solvent train`"
_POINTS = ("base_points", "base_odds", "pdo")


class Changes(Frozen):
    """Each section is whole: the parent's, with the given keys in place of its own."""

    description: str | None = None
    threshold: Threshold | None = None
    scale: RatingScale | None = None
    policy: PolicyTerms | None = None
    fields: dict[str, FieldRule] = Field(default_factory=dict)
    """Only the keys that were given."""

    @classmethod
    def of(cls, given: Mapping[str, Any], bundle: Bundle, recipe: Document) -> "Changes":
        """What repeats the parent's `recipe` is no change, so an edited copy of that will do."""
        if faults := list(_refused(given, bundle, recipe)):
            raise InputError.of(faults)
        new = {k: v for k, v in given.items() if k in cls.model_fields and v != recipe.get(k)}
        terms = bundle.policy.terms.model_dump(exclude_defaults=True) if bundle.policy else None
        if (policy := new.get("policy", {} if terms is not None else False)) is False:
            new["policy"] = None
        else:
            new["policy"] = _over(terms or {}, policy)
        if "scale" in new:
            new["scale"] = _over(bundle.scale.model_dump(), new["scale"])
        if isinstance(threshold := new.get("threshold"), int | float):
            threshold = new["threshold"] = {"value": threshold}
        if isinstance(threshold, dict):
            implied = (
                "fixed" if "value" in threshold else "cost" if "cost_ratio" in threshold else ""
            )
            new["threshold"] = {"policy": implied or "g_mean"} | threshold
        if isinstance(fields := new.get("fields"), dict):
            new["fields"] = {
                name: changed
                for name, rule in fields.items()
                if (changed := _differing(rule, _rule_of(recipe, name)))
            }
        return parse(cls, new)

    def written_into(self, recipe: Document, bundle: Bundle) -> Document:
        """`bundle` has the changes already."""
        recipe = {key: section for key, section in recipe.items() if key != "policy"}
        recipe["description"] = bundle.card.description
        recipe["scale"] = bundle.scale.model_dump(exclude_none=True)
        if self.threshold:
            recipe["threshold"] = self.threshold.model_dump(exclude_none=True)
        rules = dict(recipe.get("fields", {}))
        for name, rule in self.fields.items():
            key = next((known for known in rules if name_key(known) == name_key(name)), name)
            rules[key] = merged(rules.get(key, {}), rule.model_dump(exclude_unset=True))
        policy = {"policy": self.policy.model_dump(exclude_defaults=True)} if self.policy else {}
        return recipe | {"fields": rules} | policy


def merged(old: Document, new: Document) -> Document:
    return old | {
        key: merged(old.get(key) or {}, value) if isinstance(value, dict) else value
        for key, value in new.items()
        if value is not None
    }


def _over(old: Document, new: Any) -> Any:
    """TOML has no null, so `false` takes a key back to its default."""
    if not isinstance(new, dict):
        return new
    return {key: value for key, value in (old | new).items() if value is not False}


def _rule_of(recipe: Document, name: str) -> Document:
    rules = recipe.get("fields", {})
    return next((rule for key, rule in rules.items() if name_key(key) == name_key(name)), {})


def _differing(new: Any, old: Any) -> Any:
    if not (isinstance(new, dict) and isinstance(old, dict)):
        return new
    return {key: value for key, value in new.items() if value != old.get(key)}


def _refused(given: Mapping[str, Any], bundle: Bundle, recipe: Document) -> Iterator[Fault]:
    for section, content in given.items():
        if section not in Recipe.model_fields:
            hint = suggestion(section, Changes.model_fields)
            yield Fault(section, f"there is no such key. {hint}")
        elif section == "name" and content != recipe.get("name"):
            yield Fault(section, "a revision is a version of the same model, and keeps its name")
        elif section not in Changes.model_fields and content != recipe.get(section):
            changed = _differing(content, recipe.get(section, {}))
            keys = [f"{section}.{key}" for key in changed] if type(changed) is dict else [section]
            yield from (Fault(key, _REFIT) for key in keys)
    fields, scale = given.get("fields"), _differing(given.get("scale"), bundle.scale.model_dump())
    for name, rule in fields.items() if isinstance(fields, dict) else ():
        for key in _differing(rule, _rule_of(recipe, name)) if isinstance(rule, dict) else ():
            if key in FieldRule.model_fields and key not in WORDING:
                yield Fault(f"fields.{name}.{key}", _REFIT)
    for key in scale if isinstance(scale, dict) else ():
        # Whole points were rounded on the scale that the model was fitted with.
        if key == "whole_points" or (bundle.scale.whole_points and key in _POINTS):
            yield Fault(f"scale.{key}", _REFIT)
