"""The training rows on each line of an additive model's points table."""

from collections.abc import Sequence

import numpy as np

from solvent.fields.curves import Curve
from solvent.fields.schema import Field
from solvent.scoring.forms.additive import Additive
from solvent.scoring.forms.base import Form
from solvent.scoring.forms.composite import Sum, combine
from solvent.values import Floats, Frozen


class Tally(Frozen):
    """For one field: each range or category, then each special code, then the gaps."""

    rows: tuple[int, ...]
    defaults: tuple[int, ...]
    good: tuple[float, ...]
    """Weighted to the population, as `bad` is."""
    bad: tuple[float, ...]


def as_additive(form: Form) -> Additive | None:
    """The form as one term per field, if that is what it comes to."""
    whole = combine([form], [1.0])
    match whole:
        case Sum(parts=[Additive() as additive]):
            return additive.replace(intercept=whole.intercept)
    return None


def tallies(
    form: Form, fields: Sequence[Field], x: Floats, y: Floats, weight: Floats
) -> tuple[Tally, ...]:
    if (additive := as_additive(form)) is None:
        return ()
    terms = zip(fields, additive.terms.curves, x.T, strict=True)
    return tuple(_tally(field, curve, column, y, weight) for field, curve, column in terms)


def _tally(field: Field, curve: Curve, column: Floats, y: Floats, weight: Floats) -> Tally:
    if field.kind == "category":
        count, known = len(field.categories), ~(column < 0)
        column, y, weight = column[known], y[known], weight[known]
        at = np.nan_to_num(column).astype(np.int64)
    else:
        count, at = len(curve.levels), np.searchsorted(curve.edges, column, "right")
    for code in field.special_codes:
        at[column == code] = count
        count += 1
    at[np.isnan(column)] = count
    rows, defaults, good, bad = (
        np.bincount(at, by, count + 1).tolist() for by in (None, y, weight * (1 - y), weight * y)
    )
    return Tally(rows=rows, defaults=defaults, good=good, bad=bad)
