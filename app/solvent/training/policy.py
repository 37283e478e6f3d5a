"""Give a bundle its policy. Whatever is wrong with one is found here, never in scoring."""

from collections.abc import Sequence

import numpy as np

from solvent.errors import InputError
from solvent.fields.expressions import parse, resolve
from solvent.fields.names import name_key
from solvent.fields.schema import Field, Schema
from solvent.scoring.actions import Decider
from solvent.scoring.bundle import Bundle
from solvent.scoring.policy import CutOff, Policy, PolicyTerms
from solvent.scoring.rating import RatingScale
from solvent.stats.strategy import Strategy

_FEWEST_CODED = 3


def with_policy(bundle: Bundle, terms: PolicyTerms | None, spare: Sequence[Field] = ()) -> Bundle:
    """`spare` are inputs that the model may not read, and that a rule may name all the same."""
    schema = bundle.fields
    if terms is None and bundle.policy is None:
        return bundle
    spare = (*schema.inputs, *spare)
    schema = schema.select(list(range(len(schema.fields))))
    if terms is None:
        return bundle.replace(fields=schema, policy=None)
    schema, policy = _bound(terms, schema, bundle.scale, spare)
    approve, strategy = bundle.threshold, bundle.baseline.strategy
    if terms.approve:
        approve = _pd(terms.approve, strategy)
    elif terms.gain and terms.loss:
        approve = float(np.nextafter(terms.gain / (terms.gain + terms.loss), 0))
    refer = _pd(terms.refer, strategy) if terms.refer else approve
    if refer < approve:
        raise InputError(
            f"policy.refer comes to a PD of {refer:.2%}, under the {approve:.2%} up to which the "
            "policy approves. It is the highest PD to refer, so raise it or lower policy.approve."
        )
    return bundle.replace(fields=schema, policy=policy.replace(approve=approve, refer=refer))


def check_rules(terms: PolicyTerms | None, schema: Schema, scale: RatingScale) -> None:
    """For a recipe, before the time is spent on fitting."""
    if terms:
        _bound(terms, schema, scale, ())


def _bound(
    terms: PolicyTerms, schema: Schema, scale: RatingScale, spare: Sequence[Field]
) -> tuple[Schema, Policy]:
    """The schema with all that the rules read, and the policy but for its cut-offs."""
    conditions = tuple(parse(rule.when) for rule in terms.rules)
    named = [name for condition in conditions for name in condition.columns]
    wanted = {name_key(name.removeprefix("input.")) for name in (*named, *terms.bureau)}
    known = {name_key(field.name) for field in (*schema.inputs, *schema.fields)}
    declared = [
        Field(name=name) if kind == "number" else Field(name=name, kind="category", categories=kind)
        for name, kind in terms.inputs.items()
    ]
    added = {name_key(field.name): field for field in (*spare, *declared)}
    needed = [f.replace(movable=False) for key, f in added.items() if key in wanted - known]
    inputs = (*schema.inputs, *needed)
    bureau = _default_bureau(schema.inputs)
    schema = schema.replace(inputs=inputs)
    try:
        bureau = [inputs[resolve(name, schema.input_names)] for name in terms.bureau] or bureau
    except InputError as error:
        raise InputError(f"In policy.bureau: {error}") from error
    names = tuple(field.name for field in bureau)
    policy = Policy(terms=terms, approve=0, refer=0, conditions=conditions, bureau=names)
    Decider(policy, schema, scale)
    return schema, policy


def _default_bureau(inputs: Sequence[Field]) -> list[Field]:
    """Special codes are the mark of a bureau's fields. In one or two, they may just mean never."""
    coded = [field for field in inputs if field.special_codes]
    return coded if len(coded) >= _FEWEST_CODED else [f for f in inputs if f.kind == "number"]


def _pd(cut_off: CutOff, strategy: Strategy | None) -> float:
    if cut_off.approval_rate is None:
        return cut_off.pd or 0.0
    if cut_off.approval_rate == 1:
        return 1.0
    if strategy is None:
        raise InputError(
            "This version keeps no summary of its applicants' PDs, which an approval_rate needs. "
            "Give --data with a file of applicants, or give the cut-off as a pd."
        )
    # A scorecard gives many borrowers this very PD, and a database may round it the other way.
    return strategy.cut_off(cut_off.approval_rate) * (1 + 1e-11)
