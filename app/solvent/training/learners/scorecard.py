"""A scorecard: a logistic model with a binned or piecewise-linear term for each field."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import pydantic

from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.scoring.forms.additive import Additive
from solvent.training import encoding
from solvent.training.binned import BinnedLogistic
from solvent.training.binning import merged_categories, merged_edges
from solvent.training.learners.contract import Fitted, Learner
from solvent.training.sample import Sample
from solvent.training.settings import Hyperparameters, Tried
from solvent.values import Floats


class ScorecardSettings(Hyperparameters):
    shape: Literal["binned", "linear"] = "binned"
    bins: int = pydantic.Field(8, ge=2, le=50)
    least_bin: float = pydantic.Field(0.0, ge=0, le=0.5)
    merge_level: float = pydantic.Field(1.0, ge=1e-9, le=1)
    penalty: Annotated[float, Tried(2.0, 10.0, 50.0)] = pydantic.Field(10.0, ge=1e-6, le=1e9)
    most_rows: int = pydantic.Field(200_000, ge=100, le=10**9)

    @property
    def merges(self) -> bool:
        return self.least_bin > 0 or self.merge_level < 1


def fit(sample: Sample, settings: ScorecardSettings, seed: int) -> Fitted:
    return fit_each(sample, [settings], seed)[0]


def fit_each(sample: Sample, candidates: Sequence[ScorecardSettings], seed: int) -> list[Fitted]:
    """The candidates differ in their penalty alone, so they share their bins."""
    sample = sample.thinned(candidates[0].most_rows, seed)
    curves = _design(sample, candidates[0])
    model = BinnedLogistic(sample, curves, encoding.directions(sample, curves))

    def fitted(weights: Floats, intercept: float) -> Fitted:
        # An edge at which a direction allows no rise parts two equal bins, so it goes.
        pairs = zip(curves, weights, strict=True)
        kept = [bool(w or sample.fields[curve.field].bins) for curve, w in pairs]
        used = [curve for curve, keep in zip(curves, kept, strict=True) if keep]
        form = Additive.of(used, weights[kept], intercept, len(sample.fields))
        return Fitted(
            form,
            lambda x: Encoder.of(curves)(x) @ weights + intercept,
            lambda: form.terms(sample.x).std(axis=0),
        )

    return [fitted(*model.solve(settings.penalty)) for settings in candidates]


def _design(sample: Sample, settings: ScorecardSettings) -> list[Curve]:
    def rises(j: int, values: Floats) -> list[Curve]:
        """A column per rise from one knot to the next, so that signs make a term monotone."""
        shares = np.linspace(0, 1, settings.bins + 1).clip(0.005, 0.995)
        knots = np.unique(np.sort(values)[np.ceil(shares * (len(values) - 1)).astype(int)])
        if len(knots) == 1:
            knots = np.unique([values.min(), values.max()])
        binned = settings.shape == "binned"
        edges = knots[1:] if binned and len(knots) <= settings.bins else knots[1:-1]
        if by_hand := sample.fields[j].bins:
            edges = np.array(by_hand)
        elif settings.merges:
            edges = merged_edges(sample, j, edges, settings.least_bin, settings.merge_level)
        if binned:
            return [Curve.steps(j, [edge], [0, 1]) for edge in edges]
        knots = np.unique([knots[0], *edges, knots[-1]])
        return [Curve.through(j, knots[k : k + 2], [0, 1]) for k in range(len(knots) - 1)]

    def groups(sample: Sample, j: int) -> list[Curve]:
        if sample.fields[j].kind == "number" or not settings.merges:
            return encoding.dummies(sample, j)
        found = merged_categories(sample, j, settings.least_bin, settings.merge_level)
        return encoding.flags(sample, j, found)

    # Where every number has merged into one bin, a constant column is left to fit on.
    return encoding.design(sample, rises, flagged=groups) or [Curve(0)]


LEARNER = Learner(fit, ScorecardSettings, fit_each=fit_each, monotone=True)
