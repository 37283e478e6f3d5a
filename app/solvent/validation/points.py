"""The points table of an additive model, from which a score can be worked out by hand."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from solvent.fields.curves import Curve
from solvent.fields.schema import Field
from solvent.scoring.forms.additive import Additive
from solvent.scoring.forms.composite import Sum, combine
from solvent.training.assembly import Trained
from solvent.training.sample import Sample
from solvent.validation.profile import FEWEST
from solvent.values import Floats, Ints

_MOST_LINES, _MOST_CATEGORIES = 1200, 60


@dataclass(frozen=True)
class Line:
    """A borrower whom `label` describes gets `points + slope × value`."""

    label: str
    points: float
    slope: float
    rows: int
    default_rate: float | None


@dataclass(frozen=True)
class Term:
    field: Field
    lines: list[Line]
    unlisted: int
    """Categories that are too rare, or too many, to list."""


@dataclass(frozen=True)
class PointsTable:
    base: float
    """The points of a borrower with every field at its typical value, where each term gives 0."""
    terms: list[Term]
    unlisted: int


def points_table(trained: Trained, ranking: list[int]) -> PointsTable | None:
    bundle, candidate = trained.bundle, trained.candidate
    form = combine([bundle.form], [1.0])
    if not (isinstance(form, Sum) and len(form.parts) == 1):
        return None
    if not isinstance(additive := form.parts[0], Additive):
        return None
    base, step = bundle.scale.points(form.value(bundle.fields.typical[None]) + np.array([0, 1]))
    terms, room = [], _MOST_LINES
    for j in ranking:
        rows = candidate.dataset.train.columns([candidate.ensemble.selected[j]])
        weight = rows.weights_at(candidate.dataset.recipe.data.population_default_rate)
        terms.append(_term(additive.terms.curves[j], step - base, rows, weight))
        if (room := room - len(terms[-1].lines)) <= 0:
            break
    return PointsTable(float(base), terms, len(ranking) - len(terms))


def _term(curve: Curve, factor: float, rows: Sample, weight: Floats) -> Term:
    """`factor` is the points for one unit of log-odds."""
    (field,), column = rows.fields, rows.x[:, 0]
    if field.kind == "category":
        parts = [(name, curve.at(k), 0.0) for k, name in enumerate(field.categories)]
        at: Ints = np.nan_to_num(column).astype(np.int64)
    else:
        labels = [_range(*limits) for limits in pairwise((-np.inf, *curve.edges, np.inf))]
        parts = list(zip(labels, curve.levels, curve.slopes, strict=True))
        at = np.searchsorted(curve.edges, column, "right")
        for code in field.special_codes:
            at[column == code] = len(parts)
            parts.append((f"code {code:g}", curve.at(code), 0.0))
    at[np.isnan(column)] = len(parts)
    parts.append(("(missing)", curve.missing, 0.0))

    counts, total, bad = (np.bincount(at, w, len(parts)) for w in (None, weight, weight * rows.y))
    by_size = np.argsort(-counts[: len(field.categories)], kind="stable").tolist()
    hidden = {k for n, k in enumerate(by_size) if n >= _MOST_CATEGORIES or counts[k] < FEWEST}
    zero = curve.at(field.typical)
    lines = [
        Line(
            label,
            factor * (level - zero),
            factor * slope,
            int(counts[k]),
            bad[k] / total[k] if counts[k] >= FEWEST else None,
        )
        for k, (label, level, slope) in enumerate(parts)
        if k not in hidden
    ]
    return Term(field, lines, len(hidden))


def _range(low: float, high: float) -> str:
    if np.isinf(low):
        return "any value" if np.isinf(high) else f"under {high:.10g}"
    return f"{low:.10g} or more" if np.isinf(high) else f"{low:.10g} to under {high:.10g}"
