"""The coefficients of an unpenalised logistic model, with their standard errors."""

from itertools import compress
from math import erfc, sqrt
from typing import Any

import numpy as np

from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.fields.schema import Field
from solvent.stats.odds import sigmoid
from solvent.training.encoding import is_magnitude
from solvent.training.linear import curvature
from solvent.training.sample import Sample
from solvent.values import Floats


def identifiable(sample: Sample, curves: list[Curve]) -> list[Curve]:
    """Without each field's commonest category, and without columns that earlier ones imply."""
    curves = [c for c in curves if not _is_reference(sample.fields[c.field], c)]
    z = Encoder.of(curves)(sample.x)
    z -= z.mean(axis=0)
    left, kept = z.T @ z, []
    for c, whole in enumerate(left.diagonal().copy()):
        if left[c, c] > 1e-9 * max(whole, 1.0):
            kept.append(curves[c])
            left -= np.outer(left[c], left[c] / left[c, c])
    return kept


def _is_reference(field: Field, curve: Curve) -> bool:
    return field.kind == "category" and curve.codes == (field.typical,)


def coefficient_table(
    sample: Sample, curves: list[Curve], z: Floats, weights: Floats, intercept: float
) -> list[dict[str, Any]]:
    """A row per term, in log-odds per unit of the user's own values, with balancing undone."""
    free = [
        bool(w or not (is_magnitude(c) and sample.fields[c.field].direction))
        for c, w in zip(curves, weights, strict=True)
    ]
    curves, z, weights = [*compress(curves, free)], z[:, free], weights[free]
    covariance = _covariance(sample, z, sigmoid(z @ weights + intercept))
    # Between its fences a number's column is `level + slope × value`.
    lines = [(c.levels[1], c.slopes[1]) if is_magnitude(c) else (0.0, 1.0) for c in curves]
    levels, slopes = np.array([*lines, (1.0, 1.0)]).T
    to_units = np.diag(slopes)
    to_units[-1] = levels
    values = to_units @ np.append(weights, intercept - sample.tilt)
    errors = np.sqrt(np.diag(to_units @ covariance @ to_units.T).clip(1e-300))
    terms = [*(_term(sample.fields[c.field], c) for c in curves), "intercept"]
    return [
        {
            "term": term,
            "coefficient": b,
            "std_error": s,
            "z": b / s,
            "p": erfc(abs(b / s) / sqrt(2)),
        }
        for term, b, s in zip(terms, values.tolist(), errors.tolist(), strict=True)
    ]


def _covariance(sample: Sample, z: Floats, pd: Floats) -> Floats:
    """The inverse information; or a sandwich, where rows are weighted or come in groups."""
    bread = np.linalg.pinv(curvature(z, sample.weight * pd * (1 - pd)), hermitian=True)
    groups, at = np.unique(sample.groups, return_inverse=True)
    # The few copies that most files have change the errors less than a sandwich's own noise would.
    if len(groups) > 0.95 * len(sample) and np.allclose(sample.weight, 1):
        return np.asarray(bread, float)
    residual = sample.weight * (sample.y - pd)
    scores = np.column_stack([np.bincount(at, residual * c) for c in (*z.T, 1.0)])
    return np.asarray(bread @ (scores.T @ scores) @ bread)


def _term(field: Field, curve: Curve) -> str:
    if is_magnitude(curve):
        return field.name
    if not curve.codes:
        return f"{field.name} is missing"
    code = curve.codes[0]
    return f"{field.name} = {field.categories[int(code)] if field.categories else f'{code:g}'}"
