"""A scorecard whose points are whole numbers. The served PD is the one that those points give."""

from dataclasses import replace

import numpy as np

from solvent.errors import InputError
from solvent.fields.curves import Curve, floats
from solvent.fields.encoder import Encoder
from solvent.scoring.forms.additive import Additive
from solvent.scoring.forms.base import Form
from solvent.scoring.rating import RatingScale
from solvent.scoring.tallies import as_additive
from solvent.training import encoding
from solvent.training.recipe import ModelSpec
from solvent.training.sample import Sample


def require_bins(model: ModelSpec, sample: Sample) -> None:
    """Only a model that gives every bin its points can have whole ones."""
    shape = model.settings.get("scorecard", {}).get("shape", "binned")
    if {*model.learners} != {"scorecard"} or shape != "binned":
        raise InputError(
            "Whole points need a model of bins. Use the learner 'scorecard' alone, with its shape "
            "'binned', or remove scale.whole_points."
        )
    if macro := [field.name for field in sample.fields if encoding.is_macro(field)]:
        raise InputError(
            f"The macro field '{macro[0]}' enters as a straight line, which has no whole points. "
            "Ignore it, set macro = false for it, or remove scale.whole_points."
        )


def additive(form: Form) -> Additive:
    """A form that `require_bins` has vouched for."""
    found = as_additive(form)
    assert found is not None
    return found


def in_whole_points(form: Form, sample: Sample, scale: RatingScale) -> Additive:
    """Each bin's points are counted from the typical value's, and rounded.

    Neighbours that come to the same points become one bin, unless they were set by hand.
    """
    pairs = zip(additive(form).terms.curves, sample.fields, strict=True)
    curves = [_rounded(curve, scale, curve.at(field.typical)) for curve, field in pairs]
    curves = [c if sample.fields[c.field].bins else _merged(c) for c in curves]
    terms = Additive(terms=Encoder.of(curves), intercept=0.0)
    # The base takes up what rounding adds on average, so the mean score moves by under a point.
    intercept = np.average(form.value(sample.x) - terms.value(sample.x), weights=sample.weight)
    base = scale.points(np.asarray(intercept))
    return terms.replace(intercept=float(intercept + (base - np.round(base)) * _per_point(scale)))


def whole_bins(form: Form, scale: RatingScale) -> Additive:
    """Round again a form in whole points that has gained a bin."""
    card = additive(form)
    return card.replace(terms=Encoder.of([_rounded(curve, scale) for curve in card.terms.curves]))


def _per_point(scale: RatingScale) -> float:
    return float(np.log(2) / scale.pdo)


def _rounded(curve: Curve, scale: RatingScale, zero: float = 0.0) -> Curve:
    levels, values, (missing,) = (
        floats(np.round((np.array(part) - zero) / _per_point(scale)) * _per_point(scale))
        for part in (curve.levels, curve.code_values, [curve.missing])
    )
    return replace(curve, levels=levels, code_values=values, missing=missing)


def _merged(curve: Curve) -> Curve:
    rises = np.diff(curve.levels) != 0
    edges, levels = np.array(curve.edges)[rises], np.array(curve.levels)[np.append(True, rises)]
    return replace(curve, edges=floats(edges), levels=floats(levels), slopes=(0.0,) * len(levels))
