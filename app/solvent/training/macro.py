"""Macro fields, which are the same for every row of a period.

Such a field has only as many observations as there are periods. A learner would use it as a
calendar, and go flat beyond its range, which is where a stress test goes. So no learner sees it:
it enters the log-odds as a straight line, with its sign held.
"""

from dataclasses import replace

import numpy as np

from solvent.errors import InputError
from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.fields.schema import Field
from solvent.notes import Note
from solvent.scoring.forms.additive import Additive
from solvent.scoring.forms.base import Form
from solvent.stats.odds import bounded, sigmoid
from solvent.training import encoding
from solvent.training.data.next_periods import NextPeriods
from solvent.training.directions import direction_of
from solvent.training.linear import fit_linear
from solvent.training.sample import Sample
from solvent.values import Floats

_MOST_ROWS = 20_000
"""Of each class, for the rough fit that says how much of a period's defaults is the economy's."""


def has_macro(sample: Sample) -> bool:
    return any(map(encoding.is_macro, sample.fields))


def hold_macro(sample: Sample, ahead: NextPeriods | None = None) -> Sample:
    """The same rows, with a direction for every macro field."""
    evidence = ahead.sample if ahead else sample
    fields = tuple(
        field.replace(direction=field.direction or direction_of(evidence, j))
        if encoding.is_macro(field)
        else field
        for j, field in enumerate(sample.fields)
    )
    if all(map(encoding.is_macro, fields)):
        raise InputError(
            "Every field is a macro field, the same for all rows of a period, so nothing tells one "
            "borrower from another. Add a field that does, or set macro = false for one of them."
        )
    return replace(sample, fields=fields)


def in_a_typical_economy(sample: Sample, seed: int) -> Sample:
    """The rows, weighted so that the odds of default no longer move with the macro fields.

    Else a learner would credit the economy's effect to whatever moves with it, such as arrears.
    Weights do this for every learner, where few of them take an offset.
    """
    some, lines = sample.thinned(_MOST_ROWS, seed), _lines(sample)
    curves = [*lines, *encoding.scaled(some)]
    signs = encoding.directions(some, curves)
    weights, _ = fit_linear(Encoder.of(curves)(some.x), some.y, some.weight, 1.0, signs)
    effect = Encoder.of(lines)(sample.x) @ weights[: len(lines)]
    # The rarer class is the evidence, so the commoner one takes most of the change.
    weight = sample.weight * np.exp((1 - sample.rate - sample.y) * effect)
    return replace(sample, weight=weight * (sample.weight.sum() / weight.sum()))


def fit_macro(sample: Sample, log_odds: Floats, weight: Floats) -> Additive:
    """What the macro fields add to these out-of-fold log-odds of the rows."""
    lines = _lines(sample)
    z, signs = Encoder.of(lines)(sample.x), encoding.directions(sample, lines)
    weights, intercept = fit_linear(z, sample.y, weight, 1.0, signs, offset=log_odds)
    return Additive.of(lines, weights, intercept, len(sample.fields))


def fit_lasting_macro(
    sample: Sample, log_odds: Floats, weight: Floats, ahead: NextPeriods, own: Form
) -> Additive:
    """As `fit_macro`, for an economy that stays as it is. `own` scores the other fields.

    A cycle turns within a long horizon, so today's value says little about the horizon's defaults,
    and a slope fitted to them would understate a shock. One period's hazard shows all of it.
    """
    lines, rows = _lines(sample), ahead.sample
    encode, signs = Encoder.of(lines), encoding.directions(sample, lines)
    z = np.column_stack([encode(rows.x), bounded(own.value(rows.x))])
    hazard, _ = fit_linear(z, rows.y, rows.weight, 1.0, [*signs, 1])
    slopes = hazard[:-1] * _compounding(sigmoid(log_odds), weight, ahead.horizon)
    z = encode(sample.x)
    _, intercept = fit_linear(z[:, :0], sample.y, weight, 1.0, offset=log_odds + z @ slopes)
    return Additive.of(lines, slopes, intercept, len(sample.fields))


def _compounding(pd: Floats, weight: Floats, horizon: int) -> float:
    """How far the horizon's log-odds move for each unit of a period's: 1 where PDs are small.

    With `pd = 1 − (1 − h)^horizon`, a unit of `h`'s log-odds adds `horizon × h × (1 − pd)` to it.
    """
    hazard = -np.expm1(np.log1p(-pd) / horizon)
    return float(weight @ (horizon * hazard * (1 - pd)) / (weight @ (pd * (1 - pd))))


def macro_notes(fields: tuple[Field, ...], added: Additive) -> list[Note]:
    return [
        Note("macro_line", _described(field.name, curve.slopes[0]), field.name)
        for field, curve in zip(fields, added.terms.curves, strict=True)
        if encoding.is_macro(field)
    ]


def _described(name: str, slope: float) -> str:
    if not slope:
        return (
            f"The macro field '{name}' has no effect in its direction, "
            "so a shock to it leaves the PD as it is."
        )
    return (
        f"The macro field '{name}' enters as a straight line: "
        f"each unit adds {slope:.3g} to the log-odds, beyond the range seen too."
    )


def _lines(sample: Sample) -> list[Curve]:
    """A gap counts as the typical value: a flag for it would mark out periods."""
    lines = []
    for j, field in enumerate(sample.fields):
        if encoding.is_macro(field):
            values = sample.ordinary(j)
            spread = float(values.std()) if len(values) and np.ptp(values) else 1.0
            lines.append(Curve.line(j, field.typical, spread).filled(0.0, field.special_codes))
    return lines
