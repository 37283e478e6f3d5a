"""What is done to a fold's training rows, and never to the rows that it is scored on."""

from dataclasses import replace

import numpy as np

from solvent.training.recipe import Model
from solvent.training.sample import Sample
from solvent.training.splits import require_defaults


def within_fences(sample: Sample, width: float) -> Sample:
    """The rows whose numbers all lie within `width` IQRs of the quartiles."""
    inside = np.ones(len(sample), bool)
    for j, field in enumerate(sample.fields):
        if field.kind == "number" and len(values := sample.ordinary(j)):
            low, high = np.quantile(values, [0.25, 0.75])
            column, margin = sample.x[:, j], width * (high - low)
            if margin:  # otherwise everything but the commonest value would be an outlier
                outside = (column < low - margin) | (column > high + margin)
                inside &= ~(outside & field.ordinary(column))
    require_defaults(sample.y[inside], "Inside the outlier fences, a training fold")
    return sample.rows(inside)


def balance(sample: Sample, model: Model, seed: int) -> Sample:
    if model.balancing == "none":
        return sample
    factor = model.positive_weight or (1 - sample.rate) / sample.rate
    weight = sample.weight * np.where(sample.y == 1, factor, 1.0)
    return replace(sample, weight=weight / weight.mean(), tilt=float(np.log(factor)))
