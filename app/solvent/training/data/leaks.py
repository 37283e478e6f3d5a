"""Fields that give the outcome away or defy their direction, or deserve a second look."""

import numpy as np

from solvent.errors import Question
from solvent.fields.schema import Field
from solvent.notes import Note
from solvent.stats.auc import NotEvaluableError, auc
from solvent.training.data import slices
from solvent.training.data.inference import are_whole
from solvent.training.recipe import Recipe
from solvent.training.sample import Sample
from solvent.values import Floats, Ints

LEAK, SUSPECT = 0.995, 0.90
GAP_LEAK, GAP_SUSPECT = 0.85, 0.60
_WRONG_WAY_ERRORS, _WRONG_WAY_AUC = 4, 0.53


def screen(sample: Sample, recipe: Recipe, folds: Ints) -> tuple[list[Question], list[Note]]:
    """What must be settled before training, and what a person should weigh after it."""
    data, questions, warnings = recipe.data, list[Question](), list[Note]()
    for j, field in enumerate(sample.fields):
        if field.derived:
            continue
        column = sample.x[:, j]
        gaps = np.isnan(column)
        by_gap = _power(sample.y, gaps.astype(float)) if gaps.any() else 0.5
        by_value = _value_power(field, column, sample.y, folds)
        if field.name not in data.keep:
            why = _why_leak(column, sample.y, by_value, by_gap)
            sliced = not why and data.entity != "economy"
            pure = slices.find_pure(field, column, sample.y, sample.groups) if sliced else None
            if pure and pure.apart:
                why = pure.evidence
            elif pure:
                text = (
                    f"In '{field.name}', {pure.evidence}. Check that the value was not filled in "
                    "after the outcome."
                )
                warnings.append(Note("pure_value", text, field.name))
            if why:
                questions.append(_leak(field, why, by_value >= LEAK and not data.id))
                continue
            declared = field.name in recipe.fields and recipe.fields[field.name].direction
            if declared and data.entity != "economy":
                questions += _wrong_way(field, column, sample.y, declared)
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
    return questions, warnings


def _leak(field: Field, why: str, may_be_id: bool) -> Question:
    text = (
        f"{field.name}: {why}. That gives the outcome away. Leave it out with --ignore, or --keep "
        "it if it really is known before the outcome."
    )
    if may_be_id:
        text += " If it names a borrower with several rows, give it as --id."
    if field.expression:
        text += " It is worked out by the recipe, so to leave it out, remove it there."
    return Question("leak", field.name, text, {} if field.expression else {"ignore": (field.name,)})


def _wrong_way(field: Field, column: Floats, y: Floats, declared: str) -> list[Question]:
    """Held against a clear trend, a field would be flat, and so lost."""
    known = field.ordinary(column)
    column, y = column[known], y[known]
    if min(y.sum(), (1 - y).sum()) < 10:
        return []
    against = auc(y, -field.direction * column)
    if against.value < max(_WRONG_WAY_AUC, 0.5 + _WRONG_WAY_ERRORS * against.variance**0.5):
        return []
    lows = column < column.mean()
    text = (
        f"The recipe says that the PD is {declared} in '{field.name}', but the data show the "
        f"opposite (AUC {against.value:.3f}): {y[lows].mean():.1%} default below its mean, and "
        f"{y[~lows].mean():.1%} above it. The field would be lost. Correct the direction "
        "in the recipe, or confirm it with --keep."
    )
    return [Question("direction", field.name, text, {"keep": (field.name,)})]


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
