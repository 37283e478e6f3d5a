"""Linear discriminant analysis with a shrunk covariance. A gap is marginalised out, not filled."""

from typing import Annotated

import numpy as np
import pydantic

from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.scoring.forms.discriminant import Discriminant
from solvent.scoring.forms.sampled import draw_orders
from solvent.training import encoding
from solvent.training.learners.contract import Fitted, Learner
from solvent.training.sample import Sample
from solvent.training.settings import Hyperparameters, Tried
from solvent.values import Bools, Floats


class LdaSettings(Hyperparameters):
    shrinkage: Annotated[float, Tried(0.005, 0.05, 0.3)] = pydantic.Field(0.05, ge=1e-6, le=1)


def fit(sample: Sample, settings: LdaSettings, seed: int) -> Fitted:
    curves = [
        c
        for c in encoding.scaled(sample)
        if encoding.is_magnitude(c) or c.codes or _has_many_levels(sample, c)
    ]
    flags = [_unknown(sample, curve) for curve in curves]
    values, unknown, width = Encoder.of(curves), Encoder.of(flags), len(sample.fields)
    good, bad, covariance = _moments(sample, values(sample.x), unknown(sample.x) == 0)
    shrinkage, average = settings.shrinkage, covariance.diagonal().mean() or 1.0
    covariance = (1 - shrinkage) * covariance + shrinkage * average * np.eye(len(curves))
    centre, gap, prior = (good + bad) / 2, bad - good, np.log(sample.rate / (1 - sample.rate))
    precision = np.linalg.inv(covariance)

    def predict(x: Floats) -> Floats:
        """The discriminant of the columns that each row has."""
        z, out = values(x) - centre, np.empty(len(x))
        patterns, at = np.unique(unknown(x) == 0, axis=0, return_inverse=True)
        for k, known in enumerate(patterns):
            slopes = np.linalg.solve(covariance[np.ix_(known, known)], gap[known])
            out[at == k] = z[np.ix_(at == k, known)] @ slopes + prior
        return out

    pairs, slopes = list(zip(curves, flags, strict=True)), precision @ gap
    return Fitted(
        Discriminant.of(
            pairs, centre, precision.astype(float), slopes, prior, draw_orders(width, seed)
        ),
        predict,
        values.by_field(np.abs(slopes) * np.sqrt(covariance.diagonal()), width),
    )


def _has_many_levels(sample: Sample, curve: Curve) -> bool:
    """There a gap is one more level: marginalising costs the cube of the unknown columns."""
    return len(sample.fields[curve.field].categories) > encoding.FEW_DUMMIES


def _unknown(sample: Sample, curve: Curve) -> Curve:
    """1 where the column says nothing: at a gap and, for a magnitude, at a special code."""
    if _has_many_levels(sample, curve):
        return Curve(curve.field)
    codes = sample.fields[curve.field].special_codes if encoding.is_magnitude(curve) else ()
    return Curve(curve.field).filled(1.0, codes)


def _moments(sample: Sample, z: Floats, known: Bools) -> tuple[Floats, Floats, Floats]:
    """Each class's weighted means, and the pooled covariance, from the values that are known."""
    weight = sample.weight[:, None] * known
    overall = (weight * z).sum(axis=0) / weight.sum(axis=0)
    means = np.tile(overall, (2, 1))
    for mean, rows in zip(means, (sample.y == 0, sample.y == 1), strict=True):
        total = weight[rows].sum(axis=0)
        np.divide((weight[rows] * z[rows]).sum(axis=0), total, out=mean, where=total > 0)
    residual = (z - means[sample.y.astype(int)]) * known
    covariance = (weight * residual).T @ residual / (weight.T @ known).clip(1e-12)
    # Pairs are measured on different rows, so a variance can come out negative. Its size is then
    # that of the noise, and 0 would pass for a direction that separates the classes perfectly.
    variances, axes = np.linalg.eigh(covariance)
    return means[0], means[1], (axes * np.abs(variances)) @ axes.T


LEARNER = Learner(fit, LdaSettings)
