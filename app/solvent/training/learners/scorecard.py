"""A scorecard: a logistic model with a binned or piecewise-linear term for each field."""

from typing import Annotated, Literal

import numpy as np
import pydantic

from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.scoring.forms.additive import Additive
from solvent.training import encoding
from solvent.training.learners.contract import Fitted, Learner
from solvent.training.linear import fit_linear
from solvent.training.sample import Sample
from solvent.training.settings import Settings, Tried
from solvent.values import Floats


class ScorecardSettings(Settings):
    shape: Literal["binned", "linear"] = "binned"
    bins: int = pydantic.Field(8, ge=2, le=50)
    penalty: Annotated[float, Tried(2.0, 10.0, 50.0)] = pydantic.Field(10.0, ge=1e-6, le=1e9)
    most_rows: int = pydantic.Field(200_000, ge=100, le=10**9)


def fit(sample: Sample, settings: ScorecardSettings, seed: int) -> Fitted:
    sample = sample.thinned(settings.most_rows, seed)

    def rises(j: int, values: Floats) -> list[Curve]:
        """A column per rise from one knot to the next, so that signs make a term monotone."""
        shares = np.linspace(0, 1, settings.bins + 1).clip(0.005, 0.995)
        knots = np.unique(np.quantile(values, shares, method="higher"))
        if len(knots) == 1:
            knots = np.unique([values.min(), values.max()])
        if settings.shape == "binned":
            edges = knots[1:-1] if len(knots) > settings.bins else knots[1:]
            return [Curve.steps(j, [edge], [0, 1]) for edge in edges]
        return [Curve.through(j, knots[k : k + 2], [0, 1]) for k in range(len(knots) - 1)]

    curves, width = encoding.design(sample, rises), len(sample.fields)
    encoder, signs = Encoder.of(curves), encoding.directions(sample, curves)
    weights, intercept = fit_linear(
        encoder(sample.x), sample.y, sample.weight, settings.penalty, signs
    )
    form = Additive.of(curves, weights, intercept, width)
    return Fitted(
        form, lambda x: encoder(x) @ weights + intercept, form.terms(sample.x).std(axis=0)
    )


LEARNER = Learner(fit, ScorecardSettings, monotone=True)
