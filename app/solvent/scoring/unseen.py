"""A new category gets the population's average for its field, written into the model's curves.

Nothing is left to do when scoring, so every form, explainer and export agrees. In an additive
model the field's SHAP value is then 0. Any other model reads the commonest category, plus a shift
that makes the SHAP value 0 on average; what remains in a row is that category's interactions.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.fields.schema import UNSEEN, Field
from solvent.scoring.bundle import Bundle
from solvent.scoring.forms.additive import Additive
from solvent.scoring.forms.base import Form
from solvent.scoring.forms.composite import Link, Sum
from solvent.values import Floats


def with_average_for_new_categories(bundle: Bundle) -> Bundle:
    """The same results for every known value. A field with a rule of its own keeps it."""
    schema, reference = bundle.fields, bundle.reference
    if not any(map(_has_no_rule, schema.fields)):
        return bundle

    def averaged(fields: tuple[Field, ...]) -> list[Field]:
        return [f.replace(unseen="average") if _has_no_rule(f) else f for f in fields]

    return bundle.replace(
        fields=schema.replace(inputs=averaged(schema.inputs), fields=averaged(schema.fields)),
        form=with_averages(bundle.form, schema.fields, reference),
        boundary=bundle.boundary.replace(
            plane=with_averages(bundle.boundary.plane, schema.fields, reference)
        ),
    )


def with_averages(form: Form, fields: tuple[Field, ...], reference: Floats) -> Form:
    commonest = {j: f.typical for j, f in enumerate(fields) if _has_no_rule(f)}
    # A sum of hazards has had each one averaged as it was fitted.
    done = not commonest or form.kind == "cumulative"
    return form if done else averaged_form(form, commonest, reference)


def _has_no_rule(field: Field) -> bool:
    return field.kind == "category" and field.unseen == "commonest"


def averaged_form(form: Form, commonest: dict[int, float], reference: Floats) -> Form:
    """`commonest` has the commonest category of each categorical field, by their positions."""

    def as_commonest(curve: Curve) -> Curve:
        code = commonest.get(curve.field)
        return curve if code is None else _with_unseen(curve, curve.at(code))

    form = _with_curves(form, as_commonest)
    mean, shifts = form.value(reference).mean(), np.zeros(reference.shape[1])
    for j in commonest:
        rows = reference.copy()
        rows[:, j] = UNSEEN
        shifts[j] = mean - form.value(rows).mean()
    return _shifted(form, shifts)


def _with_curves(form: Form, change: Callable[[Curve], Curve]) -> Form:
    """The form with each of its curves of a field changed."""
    if isinstance(form, Sum):
        return form.replace(parts=[_with_curves(part, change) for part in form.parts])
    if isinstance(form, Link):
        return form.replace(inner=_with_curves(form.inner, change))
    held = {name: getattr(form, name) for name in type(form).model_fields}
    encoders = {name: value for name, value in held.items() if isinstance(value, Encoder)}
    return form.replace(
        **{name: Encoder.of([*map(change, value.curves)]) for name, value in encoders.items()}
    )


def _shifted(form: Form, shifts: Floats) -> Form:
    """Into the form's additive part where it has one, so that known values cost no more."""
    if isinstance(form, Additive):
        curves = [_with_unseen(c, c.at(UNSEEN) + shifts[c.field]) for c in form.terms.curves]
        return form.replace(terms=Encoder.of(curves))
    parts, weights = ([*form.parts], [*form.weights]) if isinstance(form, Sum) else ([form], [1.0])
    additive = [k for k, part in enumerate(parts) if isinstance(part, Additive) and weights[k]]
    if not additive:
        parts.append(Additive.of([], [], 0.0, len(shifts)))
        weights.append(1.0)
    k = additive[0] if additive else -1
    parts[k] = _shifted(parts[k], shifts / weights[k])
    intercept = form.intercept if isinstance(form, Sum) else 0.0
    return Sum(parts=tuple(parts), weights=tuple(weights), intercept=intercept)


def _with_unseen(curve: Curve, value: float) -> Curve:
    if curve.at(UNSEEN) == value:
        return curve
    coded = dict(zip(curve.codes, curve.code_values, strict=True)) | {UNSEEN: float(value)}
    codes, values = zip(*sorted(coded.items()), strict=True)
    return replace(curve, codes=codes, code_values=values)
