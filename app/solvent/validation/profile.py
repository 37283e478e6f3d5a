"""The training data in summary. Nothing here describes a single borrower."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from solvent.fields.schema import UNSEEN, Field
from solvent.stats.auc import auc, or_reason
from solvent.stats.drift import Bins, Stability, stability
from solvent.training.assembly import Trained
from solvent.training.sample import Sample
from solvent.validation.segments import FEWEST
from solvent.values import Floats

_MOST_CELLS, _MOST_RANKED, _MOST_SHOWN, _MOST_PAIRS = 1_000_000, 3_000, 14, 10
_STRONG = 0.7


@dataclass(frozen=True)
class FieldSummary:
    field: Field
    used: bool
    missing: float
    special: float
    quantiles: tuple[float, ...]
    """Of a number: 5%, 50% and 95%."""
    commonest: tuple[tuple[str, float], ...]
    """Categories, with their shares."""
    auc: float | None
    """Of a number on its own: above 0.5 where higher values go with default."""


@dataclass(frozen=True)
class Correlations:
    """Spearman's, between numbers."""

    names: list[str]
    matrix: Floats
    """Of the most important fields."""
    pairs: list[tuple[str, str, float]]
    """The strongest, among all of the model's fields."""
    strong: int


@dataclass(frozen=True)
class Profile:
    rows: int
    """How many training rows the summary is from."""
    fields: list[FieldSummary]
    correlations: Correlations | None
    shifts: dict[str, Stability]
    """By field: how far the test rows lie from the training rows. Empty without a test set."""


def profile_of(trained: Trained, ranking: list[int]) -> Profile:
    """`ranking` lists the model's fields, the most important first."""
    dataset, selected = trained.candidate.dataset, trained.candidate.ensemble.selected
    train = dataset.train
    order = np.random.default_rng(0).permutation(len(train))
    rows = train.rows(order[: min(_MOST_CELLS // len(train.fields), 100_000)])
    numbers = [selected[j] for j in ranking if train.fields[selected[j]].kind == "number"]
    return Profile(
        len(rows),
        [_summary(rows, j, j in selected) for j in range(len(rows.fields))],
        _correlations(train.rows(order[:_MOST_RANKED]), numbers) if len(numbers) > 1 else None,
        _shifts(rows, dataset.test),
    )


def _shifts(train: Sample, test: Sample | None) -> dict[str, Stability]:
    if test is None:
        return {}
    shifts = {}
    for field, before, after in zip(train.fields, train.x.T, test.x.T, strict=True):
        if field.derived and not (np.isnan(before).all() or np.isnan(after).all()):
            # The first periods have no history, and the field's source is tested for gaps.
            before, after = before[~np.isnan(before)], after[~np.isnan(after)]
        # Of many rare categories, those commonest on one side would be rarer on the other.
        bins = Bins.of(np.r_[before, after] if field.categories else before, field)
        if field.categories:  # and some would fall in the test rows alone: they are rarer ones too
            after = np.where(after == UNSEEN, len(field.categories), after)
        shifts[field.name] = stability(bins.count(before), bins.count(after))
    return shifts


def rare_terms(rows: Sample) -> set[str]:
    """The categories too rare to name, as equations and tables of coefficients write them."""
    return {
        f"{field.name} {word} {field.categories[k]}"
        for j, field in enumerate(rows.fields)
        if field.categories
        for k, count in enumerate(
            np.bincount(rows.ordinary(j).astype(int), None, len(field.categories))
        )
        if count < FEWEST
        for word in ("is", "=")
    }


def _summary(rows: Sample, j: int, used: bool) -> FieldSummary:
    field, column = rows.fields[j], rows.x[:, j]
    known, missing = field.ordinary(column), float(np.isnan(column).mean())
    special, values = float(np.isin(column, field.special_codes).mean()), column[known]
    if field.kind == "category":
        counts = np.bincount(values.astype(int))
        top = [k for k in np.argsort(-counts, kind="stable")[:3] if counts[k] >= FEWEST]
        commonest = tuple((field.categories[k], counts[k] / len(column)) for k in top)
        return FieldSummary(field, used, missing, special, (), commonest, None)
    if len(values) < FEWEST:
        return FieldSummary(field, used, missing, special, (), (), None)
    alone = or_reason(lambda: auc(rows.y[known], values, rows.weight[known]).value)
    quantiles = tuple(np.quantile(values, [0.05, 0.5, 0.95]).tolist())
    return FieldSummary(
        field, used, missing, special, quantiles, (), None if isinstance(alone, str) else alone
    )


def _correlations(rows: Sample, numbers: list[int]) -> Correlations:
    """Each pair is correlated over the rows that have both."""
    known = np.column_stack([rows.fields[j].ordinary(rows.x[:, j]) for j in numbers])
    ranks, both = np.zeros(known.shape), known.astype(float)
    for k, j in enumerate(numbers):
        ranks[known[:, k], k] = rankdata(rows.x[known[:, k], j])
    count, sums = both.T @ both, ranks.T @ both
    spread = count * ((ranks**2).T @ both) - sums**2
    scale = np.sqrt((spread * spread.T).clip(0))
    matrix = np.full(count.shape, np.nan)
    covariance = count * (ranks.T @ ranks) - sums * sums.T
    np.divide(covariance, scale, out=matrix, where=(scale > 0) & (count >= FEWEST))

    names = [rows.fields[j].name for j in numbers]
    strong = np.argwhere(np.triu(np.abs(matrix) >= _STRONG, 1))
    strongest = strong[np.argsort(-np.abs(matrix[*strong.T]), kind="stable")[:_MOST_PAIRS]]
    pairs = [(names[a], names[b], float(matrix[a, b])) for a, b in strongest]
    return Correlations(names[:_MOST_SHOWN], matrix[:_MOST_SHOWN, :_MOST_SHOWN], pairs, len(strong))
