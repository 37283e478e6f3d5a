"""The points table of an additive model, from which a score can be worked out by hand."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

import numpy as np

from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.fields.schema import Field
from solvent.fields.wording import code_text
from solvent.scoring.bundle import Bundle
from solvent.scoring.tallies import Tally, as_additive
from solvent.validation.segments import FEWEST

if TYPE_CHECKING:
    from solvent.training.assembly import Trained

_MOST_LINES, _MOST_CATEGORIES = 1200, 60


@dataclass(frozen=True)
class Line:
    """A borrower whom `label` describes gets `points + slope × value`."""

    kind: Literal["range", "category", "special", "missing", "other"]
    label: str
    low: float
    """Where a range starts; else the code, the category's position, or NaN for a gap."""
    high: float = np.inf
    points: float = 0.0
    slope: float = 0.0
    rows: int | None = None
    defaults: int | None = None
    """This and what follows are left out for a line so small that they would tell of a borrower."""
    default_rate: float | None = None
    woe: float | None = None
    """The log of the line's share of the good rows over its share of the defaults."""
    iv: float | None = None


@dataclass(frozen=True)
class Term:
    field: Field
    lines: list[Line]
    unlisted: int = 0
    """Categories that are too rare, or too many, to list."""


@dataclass(frozen=True)
class PointsTable:
    base: float
    """The points of a borrower with every field at its typical value, where each term gives 0."""
    terms: list[Term]
    unlisted: int = 0


def whole_table(bundle: Bundle) -> PointsTable | None:
    """Every line of every field, or None if the model is not additive."""
    if (additive := as_additive(bundle.form)) is None:
        return None
    schema, scale = bundle.fields, bundle.scale
    base, step = scale.points(additive.value(schema.typical[None]) + np.array([0, 1]))
    terms = []
    for j, (field, curve) in enumerate(zip(schema.fields, additive.terms.curves, strict=True)):
        lines = _scored(_lines(field, curve), curve, field.typical, step - base)
        if scale.whole_points:
            lines = [replace(line, points=_whole(line.points)) for line in lines]
        if bundle.baseline.tallies:
            lines = _counted(lines, bundle.baseline.tallies[j])
        terms.append(Term(field, lines))
    return PointsTable(_whole(base) if scale.whole_points else float(base), terms)


def points_table(trained: "Trained", ranking: list[int]) -> PointsTable | None:
    """As much of the table as a report can show, with the fields in this order."""
    if (table := whole_table(trained.bundle)) is None:
        return None
    terms, room = [], _MOST_LINES
    for j in ranking:
        terms.append(_abridged(table.terms[j]))
        if (room := room - len(terms[-1].lines)) <= 0:
            break
    return PointsTable(table.base, terms, len(ranking) - len(terms))


def _abridged(term: Term) -> Term:
    sizes = [line.rows or 0 for line in term.lines if line.kind == "category"]
    by_size = np.argsort(np.negative(sizes), kind="stable").tolist()
    hidden = {k for n, k in enumerate(by_size) if n >= _MOST_CATEGORIES or sizes[k] < FEWEST}
    lines = [line for k, line in enumerate(term.lines) if k not in hidden]
    return Term(term.field, lines, len(hidden))


def _lines(field: Field, curve: Curve) -> list[Line]:
    """In the order of a tally, and then those that no tally counts."""
    missing = Line("missing", "(missing)", np.nan)
    if field.kind == "category":
        other = [] if field.unseen == "refused" else [Line("other", "(other)", field.stand_in)]
        named = [Line("category", name, k) for k, name in enumerate(field.categories)]
        return [*named, missing, *other]
    limits = pairwise((-np.inf, *curve.edges, np.inf))
    codes = dict.fromkeys((*field.special_codes, *curve.codes))
    special = [Line("special", f"code {code_text(code)}", code) for code in codes]
    ranges = [Line("range", _range(low, high), low, high) for low, high in limits]
    declared = len(field.special_codes)
    return [*ranges, *special[:declared], missing, *special[declared:]]


def _scored(lines: list[Line], curve: Curve, typical: float, factor: float) -> list[Line]:
    """`factor` is the points for one unit of log-odds."""
    ranges = [line for line in lines if line.kind == "range"]
    places = np.array([typical, *(line.low for line in lines[len(ranges) :])])
    zero, *listed = Encoder.of([replace(curve, field=0)])(places[:, None])[:, 0]
    parts = [*zip(curve.levels, curve.slopes, strict=True)] if ranges else []
    parts += [(level, 0.0) for level in listed]
    return [
        replace(line, points=float(factor * (level - zero)) + 0, slope=float(factor * slope) + 0)
        for line, (level, slope) in zip(lines, parts, strict=True)
    ]


def _whole(points: float) -> float:
    """Takes off what the trip through log-odds added."""
    return float(round(points)) if abs(points - round(points)) < 1e-6 else float(points)


def _counted(lines: list[Line], tally: Tally) -> list[Line]:
    counted, all_good, all_bad = [], sum(tally.good), sum(tally.bad)
    for line, rows, defaults, good, bad in zip(
        lines, tally.rows, tally.defaults, tally.good, tally.bad, strict=False
    ):
        told = replace(line, rows=rows)
        if rows >= FEWEST:
            told = replace(told, defaults=defaults, default_rate=bad / (good + bad))
        if rows >= FEWEST and good and bad:
            woe = float(np.log(good / all_good / (bad / all_bad)))
            told = replace(told, woe=woe, iv=(good / all_good - bad / all_bad) * woe)
        counted.append(told)
    return counted + lines[len(counted) :]


def _range(low: float, high: float) -> str:
    if np.isinf(low):
        return "any value" if np.isinf(high) else f"under {high:.10g}"
    return f"{low:.10g} or more" if np.isinf(high) else f"{low:.10g} to under {high:.10g}"
