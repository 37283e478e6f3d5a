"""Fields that give the outcome away, and ones that deserve a second look."""

from collections.abc import Collection

import numpy as np

from solvent.errors import Fault, InputError
from solvent.fields.schema import Field
from solvent.notes import Note
from solvent.stats.auc import NotEvaluableError, auc
from solvent.training.data import names
from solvent.training.data.inference import are_whole
from solvent.training.sample import Sample
from solvent.values import Floats, Ints

LEAK, SUSPECT = 0.995, 0.90
GAP_LEAK, GAP_SUSPECT = 0.85, 0.60
_CODES = (-999999, -99999, -9999, -999, -99, -9, -8, -7, -1, 96, 97, 98, 99, 999, 9999, 99999)


def screen(sample: Sample, kept: Collection[str], folds: Ints) -> list[Note]:
    """Stop at the columns that give the outcome away, and return warnings about others."""
    leaks, warnings = [], []
    for j, field in enumerate(sample.fields):
        if field.derived:
            continue
        column = sample.x[:, j]
        gaps = np.isnan(column)
        by_gap = _power(sample.y, gaps.astype(float)) if gaps.any() else 0.5
        by_value = _value_power(field, column, sample.y, folds)
        why = _why_leak(column, sample.y, by_value, by_gap)
        if why and field.name not in kept:
            leaks.append(Fault(field.name, why))
            continue
        if names.is_protected(field.name) and field.name not in kept:
            text = (
                f"'{field.name}' is in the model, so it can be a reason for a refusal, which "
                f"lending law may forbid. --protected {_quoted(field.name)} leaves it out and "
                "tests for adverse impact; --keep confirms it."
            )
            warnings.append(Note("protected", text, field.name))
        if by_value >= SUSPECT:
            text = (
                f"'{field.name}' alone gives AUC {by_value:.3f}. "
                "Check that it is known when the decision is made."
            )
            warnings.append(Note("strong_field", text, field.name))
        if by_gap >= GAP_SUSPECT:
            text = (
                f"Whether '{field.name}' is missing predicts the target (AUC {by_gap:.3f}; "
                f"{sample.y[gaps].mean():.1%} of rows without it are defaults, against "
                f"{sample.y[~gaps].mean():.1%}). Check that it goes missing in the same way in use."
            )
            warnings.append(Note("telling_gaps", text, field.name))
        if field.kind == "number" and (codes := _likely_codes(sample.ordinary(j))):
            text = (
                f"'{field.name}' has values that look like special codes: {codes}. "
                "If they are, list them under special_codes in a recipe."
            )
            warnings.append(Note("likely_codes", text, field.name))
    if leaks:
        listed = "".join(f"\n  {leak}" for leak in leaks)
        flags = " ".join(f"--ignore {_quoted(leak.field)}" for leak in leaks)
        raise InputError(
            f"These columns all but give the outcome away:{listed}\nLeave them out with {flags}, "
            "or use --keep for one that really is known before the outcome. "
            "If a borrower has several rows, give the column that names it as --id.",
            leaks,
        )
    return warnings


def _why_leak(column: Floats, y: Floats, by_value: float, by_gap: float) -> str | None:
    if by_value >= LEAK:
        return f"its values alone give AUC {by_value:.3f}"
    if by_gap >= GAP_LEAK:
        return f"its missing values alone give AUC {by_gap:.3f}"
    # Recoveries are 0 or empty for all who pay, and for enough who default to hide from the AUC.
    usual = np.sort(column[y == 0])[np.count_nonzero(y == 0) // 2]
    others = y[~np.isnan(column) & (column != usual)]
    defaults = others.sum()
    common = defaults >= max(20, y.sum() / 10, 0.98 * len(others))
    if common and y.mean() ** defaults < 1e-9:
        return f"non-defaults share one value, and it differs for {defaults:,.0f} defaults"
    return None


def _quoted(name: str) -> str:
    return name if name.isidentifier() else f'"{name}"'


def _power(y: Floats, score: Floats) -> float:
    try:
        value = auc(y, score).value
    except NotEvaluableError:
        return 0.5
    return max(value, 1 - value)


def _value_power(field: Field, column: Floats, y: Floats, folds: Ints) -> float:
    known = ~np.isnan(column)
    column, y, folds = column[known], y[known], folds[known]
    if min(y.sum(), (1 - y).sum()) < 10:  # a few rows are ranked perfectly by chance
        return 0.5
    levels, at = np.unique(column, return_inverse=True)
    ranked = _power(y, column) if field.kind == "number" else 0.5
    if (
        field.kind == "number"
        and len(levels) > 20
        and (len(levels) > len(y) / 2 or not are_whole(levels))
    ):
        return ranked
    # Categories, and codes or ids written as numbers, take their default rate in the other folds.
    cells, size = at * (folds.max() + 1) + folds, len(levels) * (folds.max() + 1)
    bad = np.bincount(at, y)[at] - np.bincount(cells, y, size)[cells]
    rows = np.bincount(at)[at] - np.bincount(cells, minlength=size)[cells]
    return max(ranked, auc(y, (bad + y.mean()) / (rows + 1)).value)


def _likely_codes(values: Floats) -> list[int]:
    """Well-known codes that recur, and stand apart from all the other values."""
    coded = np.isin(values, (*_CODES, 999999, 9999999))
    rest = values[~coded]
    if not coded.any() or len(np.unique(rest)) < 3:
        return []
    low, high = rest.min(), rest.max()
    codes, counts = np.unique(values[coded], return_counts=True)
    apart = ((codes < 0) & (low >= 0)) | (codes > 1.5 * abs(high)) | (codes < -3 * abs(low) - 9)
    return [int(code) for code in codes[apart & (counts >= 3)]]
