"""Columns that should not be in a model, and ones that deserve a second look."""

import re
from collections.abc import Collection

import numpy as np

from solvent.errors import Fault, InputError
from solvent.fields.schema import Field
from solvent.stats.auc import NotEvaluableError, auc
from solvent.training.sample import Sample
from solvent.values import Floats, Ints

LEAK, SUSPECT = 0.995, 0.90
GAP_LEAK, GAP_SUSPECT = 0.85, 0.60
IDS = _ID, _ROW_NUMBER, _TEXT = "it is an id", "it is a row number", "it is an id or free text"
_ID_NAME = re.compile(r"(?i:(^|[\W_])id$|^id[\W_])|[a-z]I[Dd]$")
_KEY_NAME = re.compile(r"(?i)(no|nr|num|number|key|code|index|ref)($|[\W_])|^unnamed")
_CODES = (-999999, -99999, -9999, -999, -99, -9, -8, -7, -1, 96, 97, 98, 99, 999, 9999, 99999)


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def why_useless(field: Field, column: Floats, entities: int) -> str | None:
    """Why a column cannot help to predict, if it cannot."""
    known = column[~np.isnan(column)]
    distinct = len(np.unique(known))
    if not distinct:
        return "it is empty"
    if distinct == 1 and len(known) == len(column):
        return "it is constant"
    if distinct <= 20:
        return None
    if field.kind == "category":
        return _TEXT if distinct > min(len(known), entities) / 2 else None
    if (known != np.round(known)).any():
        return None
    if is_id_name(field.name) and distinct > min(len(known), entities) / 50:
        return _ID
    if distinct < len(column):
        return None
    if np.ptp(known) < 1.5 * distinct:
        return _ROW_NUMBER
    same_length = known.min() >= 1e5 and len(f"{known.min():.0f}") == len(f"{known.max():.0f}")
    in_order = (np.diff(known) > 0).all()
    looks_like_key = _KEY_NAME.search(field.name) or (in_order and same_length)
    return _ID if looks_like_key else None


def screen(sample: Sample, kept: Collection[str], folds: Ints) -> list[str]:
    """Stop at the columns that give the outcome away, and return warnings about others."""
    leaks, warnings = [], []
    for j, field in enumerate(sample.fields):
        if field.derived:
            continue
        column = sample.x[:, j]
        gaps = np.isnan(column)
        by_gap = _power(sample.y, gaps.astype(float)) if gaps.any() else 0.5
        by_value = _value_power(field, column, sample.y, folds)
        if field.name not in kept and (by_value >= LEAK or by_gap >= GAP_LEAK):
            what, power = ("values", by_value) if by_value >= LEAK else ("missing values", by_gap)
            leaks.append(Fault(field.name, f"its {what} alone give AUC {power:.3f}"))
            continue
        if by_value >= SUSPECT:
            warnings.append(
                f"'{field.name}' alone gives AUC {by_value:.3f}. "
                "Check that it is known when the decision is made."
            )
        if by_gap >= GAP_SUSPECT:
            warnings.append(
                f"Whether '{field.name}' is missing predicts the target (AUC {by_gap:.3f}; "
                f"{sample.y[gaps].mean():.0%} of rows without it are defaults, against "
                f"{sample.y[~gaps].mean():.0%}). Check that it goes missing in the same way in use."
            )
        if field.kind == "number" and (codes := _likely_codes(sample.ordinary(j))):
            warnings.append(
                f"'{field.name}' has values that look like special codes: {codes}. "
                "If they are, list them under special_codes in a recipe."
            )
    if leaks:
        listed = "".join(f"\n  {leak}" for leak in leaks)
        flags = " ".join(f"--ignore {_quoted(leak.field)}" for leak in leaks)
        raise InputError(
            f"These columns all but give the outcome away:{listed}\nLeave them out with {flags}, "
            "or use --keep for one that really is known before the outcome.",
            leaks,
        )
    return warnings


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
    if field.kind == "number" and len(levels) > 20:
        return ranked
    # Categories, and status codes written as numbers, take their default rate in the other folds.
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
