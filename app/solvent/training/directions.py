"""The way in which the PD moves as a number rises."""

from dataclasses import replace

from solvent.scoring.boundary import gain
from solvent.stats.auc import NotEvaluableError, auc
from solvent.training.sample import Sample


def direction_of(sample: Sample, j: int) -> int:
    """The field's declared direction, or else the way that it goes with default on its own."""
    # An input moves its changes and means with it, so they must all pull one way.
    if gain(field := sample.fields[j]):
        j = next(k for k, f in enumerate(sample.fields) if gain(f) and f.source == field.source)
    field, column = sample.fields[j], sample.x[:, j]
    if field.direction:
        return field.direction
    known = field.ordinary(column)
    try:
        return 1 if auc(sample.y[known], column[known], sample.weight[known]).value >= 0.5 else -1
    except NotEvaluableError:
        return 0


def with_directions(sample: Sample) -> Sample:
    """The same rows, with a direction for every number."""
    fields = tuple(
        field.replace(direction=direction_of(sample, j))
        if field.kind == "number" and not field.direction
        else field
        for j, field in enumerate(sample.fields)
    )
    return replace(sample, fields=fields)
