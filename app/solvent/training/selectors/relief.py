"""ReliefF: a field counts if it differs more from near rows of the other class than of its own."""

from dataclasses import replace

import numpy as np
import pydantic

from solvent.kernels import kernel
from solvent.training.sample import Sample
from solvent.training.selectors.contract import Selector, above
from solvent.training.settings import Hyperparameters
from solvent.values import Floats, Ints


def relief_weights(sample: Sample, neighbours: int, tails: float = 0.0) -> Floats:
    """Each field's weight, from −1 to 1. A number's range leaves out `tails` at each end."""
    columns = np.array([_positions(sample, j, tails) for j in range(len(sample.fields))])
    share, y = sample.weight / sample.weight.sum(), sample.y.astype(np.int64)
    return _weights(columns, y, sample.groups.astype(np.int64), share, neighbours)


def _positions(sample: Sample, j: int, tails: float) -> Floats:
    """Magnitudes from 0 to 1, and beyond them each category, code or gap, 2 from the next.

    The difference between any two values is then `min(|a − b|, 1)`.
    """
    field, column = sample.fields[j], sample.x[:, j]
    magnitude = field.ordinary(column) & (field.kind == "number")
    positions = np.zeros(len(column))
    positions[~magnitude] = 3 + 2 * np.unique(column[~magnitude], return_inverse=True)[1]
    if len(values := column[magnitude]):
        low, high = np.quantile(values, [tails, 1 - tails])
        low, high = (low, high) if low < high else (values.min(), values.max())
        positions[magnitude] = (values.clip(low, high) - low) / (high - low or 1.0)
    return positions


@kernel
def _weights(columns: Floats, y: Ints, groups: Ints, share: Floats, neighbours: int) -> Floats:
    width, count = columns.shape
    weights, distance = np.zeros(width), np.empty(count)
    nearest, apart = np.empty((2, neighbours), np.int64), np.empty((2, neighbours))
    for row in range(count):
        distance[:] = 0.0
        for j in range(width):
            column, value = columns[j], columns[j, row]
            for other in range(count):
                distance[other] += min(abs(column[other] - value), 1.0)
        found = np.zeros(2, np.int64)
        for other in range(count):
            side, far = y[other], distance[other]
            at = found[side]
            # A bank's own other years are always its nearest rows, and tell nothing new.
            if groups[other] == groups[row] or (at == neighbours and far >= apart[side, at - 1]):
                continue
            found[side] = min(at + 1, neighbours)
            at = found[side] - 1
            while at > 0 and apart[side, at - 1] > far:
                apart[side, at], nearest[side, at] = apart[side, at - 1], nearest[side, at - 1]
                at -= 1
            apart[side, at], nearest[side, at] = far, other
        for side in range(2):
            step = (-share[row] if side == y[row] else share[row]) / found[side]
            for k in range(found[side]):
                for j in range(width):
                    weights[j] += step * min(abs(columns[j, nearest[side, k]] - columns[j, row]), 1)
    return weights


class ReliefSettings(Hyperparameters):
    neighbours: int = pydantic.Field(10, ge=1)
    floor: float = pydantic.Field(0.0, ge=0)
    tails: float = pydantic.Field(0.01, ge=0)
    rows: int = pydantic.Field(1000, ge=50)


def choose(sample: Sample, settings: ReliefSettings, seed: int) -> list[int]:
    # Rows of the rarer class lie further apart in every field. Even classes cancel that out.
    balanced = replace(sample, weight=sample.weights_at(0.5))
    weights = relief_weights(balanced, settings.neighbours, min(settings.tails, 0.5))
    return above(weights, settings.floor * max(weights.max(), 0.0))


SELECTOR = Selector(choose, ReliefSettings)
