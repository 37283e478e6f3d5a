"""A bundle with another threshold, scale, wording or policy around the same fitted model."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from solvent.errors import InputError
from solvent.fields.expressions import resolve
from solvent.fields.schema import Field
from solvent.scoring.bundle import Bundle
from solvent.scoring.upgrades import own_wording
from solvent.stats.odds import logit
from solvent.stats.threshold import g_mean_threshold, least_cost_threshold
from solvent.training.changes import WORDING, Changes, merged
from solvent.training.data.inference import derived_fields, require_worded_cases
from solvent.training.field_rule import FieldRule
from solvent.training.policy import with_policy
from solvent.training.recipe import History, Threshold


def revised(bundle: Bundle, changes: Changes) -> Bundle:
    if changes.description is not None:
        bundle = bundle.replace(card=bundle.card.replace(description=changes.description))
    if changes.threshold:
        bundle = with_threshold(bundle, _chosen(changes.threshold, bundle))
    for name, rule in changes.fields.items():
        bundle = _reworded(bundle, name, rule)
    return with_policy(bundle.replace(scale=changes.scale or bundle.scale), changes.policy)


def differences(old: Bundle, new: Bundle) -> tuple[str, ...]:
    """What a reviewer would want listed, a line for each."""
    before, after = dict(_stated(old)), dict(_stated(new))
    return tuple(
        f"{key}: {before.get(key, 'none')} → {after.get(key, 'none')}"
        for key in before | after
        if before.get(key) != after.get(key)
    )


def _chosen(rule: Threshold, bundle: Bundle) -> float:
    if rule.value is not None:
        return rule.value
    if (steps := bundle.baseline.out_of_fold) is None:
        raise InputError(
            f"This version keeps no summary of PDs and outcomes, which the threshold policy "
            f"'{rule.policy}' needs. Give --data with a file that has outcomes, or give a value."
        )
    y, pd, weight = steps.as_rows()
    if rule.cost_ratio is None:
        between = g_mean_threshold(y, pd, weight)
    else:
        between = least_cost_threshold(y, pd, rule.cost_ratio, weight)
    # A step stands for the PDs up to its own, so the cut is on it, not halfway to the next.
    return float(pd[pd <= between].max(initial=0) * (1 + 1e-11))


def with_threshold(bundle: Bundle, threshold: float) -> Bundle:
    card, summaries = bundle.card, (bundle.baseline.strategy, bundle.baseline.out_of_fold)
    if steps := next((one for one in summaries if one and one.has_both_outcomes), None):
        caught, passed = steps.rates(threshold)
        rates = {"sensitivity": caught, "specificity": passed, "g_mean": (caught * passed) ** 0.5}
        card = card.replace(performance=card.performance.replace(**rates))
    # A served linear SVM's boundary is its threshold, so that the side agrees with the label.
    boundary, x = bundle.boundary, bundle.reference
    old, new = logit(np.array([bundle.threshold, threshold]))
    above, distance = bundle.form.value(x) - old, boundary.plane_distance(x)
    slope = float(above @ distance / (above @ above or 1))
    if not boundary.floors and np.allclose(distance, slope * above, rtol=0, atol=1e-8):
        shift = slope * (old - new)
        plane = boundary.plane.replace(intercept=boundary.plane.intercept + shift * boundary.norm)
        boundary = boundary.replace(plane=plane, reference=boundary.reference + shift)
    return bundle.replace(threshold=threshold, card=card, boundary=boundary)


def _reworded(bundle: Bundle, name: str, rule: FieldRule) -> Bundle:
    schema = bundle.fields
    known = {field.name: field for field in (*schema.inputs, *schema.fields)}  # the last is worded
    try:
        field = [*known.values()][resolve(name, [*known])]
    except InputError as error:
        raise InputError(f"fields.{name}: {error}") from error
    words = field.model_dump(include={*WORDING})
    words["reasons"] = own_wording(field, bundle.reasons).model_dump()
    field = field.replace(**merged(words, rule.model_dump(exclude_unset=True)))
    require_worded_cases(field)
    steps = [f.derived for f in schema.fields if f.derived and f.source == field.name]
    history = History(
        lags=max((step.periods for step in steps if step.operation == "lag"), default=0),
        changes=tuple(step.periods for step in steps if step.operation == "change"),
        means=tuple(step.periods for step in steps if step.operation == "mean"),
    )
    made = {f.name: f.model_dump(include={*WORDING}) for f in derived_fields([field], history)}

    def worded(fields: tuple[Field, ...]) -> tuple[Field, ...]:
        return tuple(f.replace(**made[f.name]) if f.name in made else f for f in fields)

    schema = schema.replace(inputs=worded(schema.inputs), fields=worded(schema.fields))
    return bundle.replace(fields=schema)


def _stated(bundle: Bundle) -> Iterator[tuple[str, str]]:
    yield "description", repr(bundle.card.description)
    yield "threshold", f"{bundle.threshold:.6g}"
    yield from _leaves("scale", bundle.scale.model_dump())
    for field in bundle.fields.fields:
        words = field.replace(reasons=own_wording(field, bundle.reasons))
        yield from _leaves(f"fields.{field.name}", words.model_dump(include={*WORDING}))
    if policy := bundle.policy:
        terms = policy.terms
        yield "policy, approves up to a PD of", f"{policy.approve:.6g}"
        yield "policy, declines above a PD of", f"{policy.refer:.6g}"
        yield from _leaves("policy", terms.model_dump(exclude={"rules", "bureau"}))
        yield "policy.bureau", ", ".join(policy.bureau)
        for rule in terms.rules:
            does = f"{rule.action} when {rule.when} ({rule.on_a_gap} on a gap)"
            yield f"policy, rule {rule.code}", f"{does}, {rule.reason!r}"
        if len(terms.rules) > 1:
            yield "policy, order of rules", ", ".join(rule.code for rule in terms.rules)


def _leaves(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _leaves(f"{path}.{key}", inner)
    elif value not in (None, "", ()):
        yield path, repr(list(value) if isinstance(value, tuple) else value)
