"""The columns that learners are fitted on: curves of the fields, learned from a sample."""

from collections.abc import Callable

import numpy as np

from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.fields.schema import Field
from solvent.training.data.splits import fold_numbers
from solvent.training.sample import Sample
from solvent.values import Bools, Floats, Ints

FENCE = 5.0
"""Scaled values are clipped here wherever outliers would steer a fit."""
_MOST_DUMMIES, FEW_DUMMIES = 100, 12
_PRIOR_ROWS = 20


def centre_and_scale(values: Floats) -> tuple[float, float]:
    """The median, and the IQR or, where that is 0, the standard deviation."""
    if not len(values):
        return 0.0, 1.0
    low, centre, high = np.quantile(values, [0.25, 0.5, 0.75])
    return float(centre), float(high - low or values.std() or 1.0)


def dummies(sample: Sample, j: int, most: int = _MOST_DUMMIES) -> list[Curve]:
    """A flag for each category or special code that the sample has, and one for a gap.

    Categories beyond the commonest `most` get no flag, and so share one level.
    """
    field, column = sample.fields[j], sample.x[:, j]
    if field.kind == "category":
        counts = np.bincount(sample.ordinary(j).astype(int))
        codes = [float(k) for k in np.argsort(-counts, kind="stable")[:most] if counts[k]]
    else:
        codes = [code for code in field.special_codes if (column == code).any()]
    return flags(sample, j, [[code] for code in sorted(codes)])


def flags(sample: Sample, j: int, groups: list[list[float]]) -> list[Curve]:
    """A flag for each group of categories or special codes, and one for a gap."""
    curves = [Curve(j, codes=tuple(codes), code_values=(1.0,) * len(codes)) for codes in groups]
    if np.isnan(sample.x[:, j]).any():
        return [*curves, Curve.flag(j, np.nan)]
    # With no gaps to learn from, a gap is scored as the typical value.
    return [flag.with_gap(flag.at(sample.fields[j].typical)) for flag in curves]


def is_macro(field: Field) -> bool:
    return field.macro and field.kind == "number"


def learned(sample: Sample) -> list[tuple[int, Field]]:
    """The fields that learners see, and their positions. The others are left to `macro.py`."""
    return [(j, field) for j, field in enumerate(sample.fields) if not is_macro(field)]


def design(
    sample: Sample,
    shape: Callable[[int, Floats], list[Curve]],
    flagged: Callable[[Sample, int], list[Curve]] = dummies,
    macro: bool = False,
) -> list[Curve]:
    """`shape(j, values)` for each number, neutral at gaps and special codes; and the dummies.

    Macro fields have no columns unless they are asked for, and never dummies.
    """
    curves = []
    for j, field in enumerate(sample.fields) if macro else learned(sample):
        if field.kind == "number" and len(values := sample.ordinary(j)):
            curves += [c.filled(c.at(field.typical), field.special_codes) for c in shape(j, values)]
        if not is_macro(field):
            curves += flagged(sample, j)
    return curves


def scaled(sample: Sample) -> list[Curve]:
    """Numbers centred, scaled and clipped, with dummies: what most learners want."""

    def clipped(j: int, values: Floats) -> list[Curve]:
        centre, scale = centre_and_scale(values)
        # Counts that are mostly 0 have a tiny scale, so the fence never cuts into the middle 98%.
        low, high = (np.quantile(values, [0.01, 0.99]) - centre) / scale
        limits = np.array([min(-FENCE, low), max(FENCE, high)])
        allowed = limits.clip(*(np.array(sample.fields[j].valid) - centre) / scale)
        limits = allowed if allowed[0] < allowed[1] else limits
        spread = np.clip((values - centre) / scale, *limits).std() or 1.0
        return [Curve.through(j, centre + scale * limits, limits / spread)]

    return design(sample, clipped)


def for_trees(sample: Sample, most: int = _MOST_DUMMIES) -> list[Curve]:
    """Numbers as they are, with NaN for a gap or a special code; and dummies."""
    curves = []
    for j, field in learned(sample):
        if field.kind == "number":
            line = _resolved(j, field).filled(np.nan, field.special_codes)
            has_gaps = np.isnan(sample.x[:, j]).any()
            curves.append(line if has_gaps else line.with_gap(field.typical))
        # Trees split on NaN themselves, but under a monotone constraint not freely.
        if field.kind == "category" or field.special_codes or field.direction:
            curves += dummies(sample, j, most)
    return curves


def _resolved(j: int, field: Field) -> Curve:
    """Trees compare in single precision, and scikit-learn's take values within 1e-7 for equal."""
    low, high = field.seen
    narrow = 0 < high - low < max(1e-3, 1e-4 * abs(low))
    return Curve.line(j, low, high - low) if narrow else Curve.line(j)


def for_boosting(sample: Sample, seed: int) -> tuple[list[Curve], Floats]:
    """The curves for trees, and the sample's matrix under them.

    A field of many categories gets dummies for the commonest, and a column of smoothed default
    rates. In the matrix, a row's rate comes from other folds, or it would hold the row's own label.
    """
    curves, rates = for_trees(sample, FEW_DUMMIES), []
    for j, field in enumerate(sample.fields):
        if (count := len(field.categories)) > FEW_DUMMIES:
            codes = np.nan_to_num(sample.x[:, j], nan=count).astype(np.int64)
            folds, column = fold_numbers(sample.y, sample.groups, 10, seed), np.empty(len(sample))
            for k in np.unique(folds):
                column[folds == k] = _rates(sample, codes, count, folds != k)[codes[folds == k]]
            *by_category, gap = _rates(sample, codes, count, folds >= 0)
            gap = gap if (codes == count).any() else by_category[int(field.typical)]
            rates.append((Curve.lookup(j, by_category).with_gap(gap), column))
    z = Encoder.of(curves)(sample.x)
    if rates:
        z = np.column_stack([z, *(column for _, column in rates)])
    return [*curves, *(curve for curve, _ in rates)], z


def _rates(sample: Sample, codes: Ints, count: int, used: Bools) -> Floats:
    weight = sample.weight * used
    defaults, rows = (np.bincount(codes, w, count + 1) for w in (weight * sample.y, weight))
    return np.asarray((defaults + _PRIOR_ROWS * sample.rate) / (rows + _PRIOR_ROWS))


def directions(sample: Sample, curves: list[Curve]) -> list[int]:
    """For each column that rises with its field, the field's declared direction; else 0."""
    return [sample.fields[c.field].direction if is_magnitude(c) else 0 for c in curves]


def is_magnitude(curve: Curve) -> bool:
    return any(curve.slopes) or len(curve.levels) > 1
