"""A smooth additive model, in which each field bends only as far as its evidence warrants.

A number's term has three parts: a straight line, a line in its rank, and a few free rises. A
field's dummies are one more. Each part has a penalty of its own, estimated from the rows. So a
field that is linear stays linear, and one that says nothing fades, as do the levels of a category
that differ only by chance.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pydantic

from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.scoring.forms.additive import Additive
from solvent.training import encoding
from solvent.training.directions import with_directions
from solvent.training.learners.contract import Fitted, Learner
from solvent.training.sample import Sample
from solvent.training.settings import Hyperparameters
from solvent.training.shrinkage import Prior, ShrunkLogistic
from solvent.values import Floats, Ints

_LINE, _RANK, _RISE, _LEVEL, _FLAG = range(5)
_PRIORS = (Prior(0.05), Prior(0.05), Prior(0.02, doubt=1.4), Prior(0.1), Prior(0.5))
"""For each of those kinds. Estimated penalties let too much noise through as bends."""


class SmoothSettings(Hyperparameters):
    pieces: int = pydantic.Field(8, ge=2, le=100)
    rises: int = pydantic.Field(8, ge=1, le=100)
    most_rows: int = pydantic.Field(20_000, ge=100, le=10**9)


def fit(sample: Sample, settings: SmoothSettings, seed: int) -> Fitted:
    sample = sample.thinned(settings.most_rows, seed)
    curves, kinds = _design(sample, settings)
    encoder = Encoder.of(curves)
    model = ShrunkLogistic(encoder(sample.x), sample, encoder.fields, kinds, _PRIORS)
    declared, own = (encoding.directions(s, curves) for s in (sample, with_directions(sample)))

    def fitted(weights: Floats, intercept: float) -> Fitted:
        form = Additive.of(curves, weights, intercept, len(sample.fields))
        return Fitted(
            form,
            lambda x: encoder(x) @ weights + intercept,
            lambda: form.terms(sample.x).std(axis=0),
        )

    model.estimate_penalties(declared)
    free = fitted(*model.solve(declared))
    return free if own == declared else replace(free, held=fitted(*model.solve(own)))


def _design(sample: Sample, settings: SmoothSettings) -> tuple[list[Curve], Ints]:
    """The columns, and the kind of each. Those of a number all rise with it."""
    curves = encoding.scaled(sample)
    kinds = [_kind(sample, curve) for curve in curves]
    for j in [curve.field for curve in curves if encoding.is_magnitude(curve)]:
        field, (knots, ranks) = sample.fields[j], _knots(sample.ordinary(j), settings.pieces)
        if len(knots) < 3:
            continue
        bent = [Curve.through(j, knots, ranks * np.sqrt(12))]  # of unit variance, as the line is
        if settings.rises > 1:
            ends = np.unique(np.linspace(0, len(knots) - 1, settings.rises + 1).round().astype(int))
            spans = [knots[low : high + 1] for low, high in pairwise(ends)]
            bent += [Curve.through(j, span, np.linspace(0, 1, len(span))) for span in spans]
        curves += [curve.filled(curve.at(field.typical), field.special_codes) for curve in bent]
        kinds += [_RANK] + [_RISE] * (len(bent) - 1)
    return curves, np.array(kinds)


def _kind(sample: Sample, curve: Curve) -> int:
    if encoding.is_magnitude(curve):
        return _LINE
    return _LEVEL if sample.fields[curve.field].kind == "category" else _FLAG


def _knots(column: Floats, pieces: int) -> tuple[Floats, Floats]:
    """Values at about even shares of the rows, short of the outliers; and their mid-ranks.

    A value that many rows hold counts for one share, so a count that is mostly 0 gets knots too.
    """
    values, counts = np.unique(column, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2) / len(column)
    first, last = np.cumsum(counts).searchsorted(np.array([0.005, 0.995]) * len(column))
    shares = counts[first : last + 1].astype(float)
    for _ in range(5):
        shares = np.minimum(shares, shares.sum() / pieces)
    filled = np.cumsum(shares)
    at = first + np.unique(filled.searchsorted(np.linspace(0, filled[-1], pieces + 1)))
    return values[at], ranks[at]


LEARNER = Learner(fit, SmoothSettings, monotone=True)
