"""What is done to a fold's training rows, and never to the rows that it is scored on."""

from dataclasses import replace

import numpy as np

from solvent.training.data.splits import require_defaults
from solvent.training.encoding import learned
from solvent.training.recipe import ModelSpec
from solvent.training.sample import Sample
from solvent.training.smote import synthesise


def within_fences(sample: Sample, width: float) -> Sample:
    """The rows whose numbers all lie within `width` IQRs of the quartiles."""
    inside = np.ones(len(sample), bool)
    for j, field in learned(sample):
        if field.kind == "number" and len(values := sample.ordinary(j)):
            low, high = np.quantile(values, [0.25, 0.75])
            column, margin = sample.x[:, j], width * (high - low)
            if margin:  # otherwise everything but the commonest value would be an outlier
                outside = (column < low - margin) | (column > high + margin)
                inside &= ~(outside & field.ordinary(column))
    require_defaults(sample.y[inside], "Inside the outlier fences, a training fold")
    return sample.rows(inside)


def balance(sample: Sample, model: ModelSpec, seed: int) -> Sample:
    """Multiply the odds of default by `positive_weight`, or else even the classes."""
    if model.balancing == "none":
        return sample
    odds = sample.rate / (1 - sample.rate)
    factor = model.positive_weight or 1 / odds
    if model.balancing == "smote":
        sample = _oversampled(sample, factor, seed)
    # After SMOTE, the weights make up only what whole rows could not.
    weight = sample.weights_at(odds * factor / (1 + odds * factor))
    return replace(sample, weight=weight, tilt=float(np.log(factor)))


def _oversampled(sample: Sample, factor: float, seed: int) -> Sample:
    """With new rows of the class that the factor favours: at most as many as there were in all."""
    label = int(factor > 1)
    wanted = (max(factor, 1 / factor) - 1) * np.count_nonzero(sample.y == label)
    return sample.followed_by(synthesise(sample, label, round(min(wanted, len(sample))), seed))
