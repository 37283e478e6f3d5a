"""A fitted OptBinning `Scorecard`, as a table in Solvent's own layout.

The object has what its printed table lacks: whole edges, special codes, and the PD of a score.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from solvent.exchange.imports.foreign import unsupported
from solvent.scoring.rating import RatingScale

Line = dict[str, str | float]


def table_of(card: Any) -> pl.DataFrame:
    table, estimator = card.table("detailed"), card.estimator_
    if "WoE" not in table or type(estimator).__name__ not in (
        "LogisticRegression",
        "LogisticRegressionCV",
    ):
        raise unsupported("This Scorecard is not a logistic regression on a binary target")
    scale, given = RatingScale(), card.scaling_method_params
    if card.scaling_method == "pdo_odds" and not card.reverse_scorecard:
        scale = RatingScale(
            base_points=given["scorecard_points"], base_odds=given["odds"], pdo=given["pdo"]
        )
    zero, step = scale.points(np.array([0.0, 1.0])).tolist()
    lines: list[Line] = [
        {"kind": "base", "points": zero + (step - zero) * float(np.sum(estimator.intercept_))},
        {"kind": "scale_points", "points": scale.base_points},
        {"kind": "scale_odds", "points": scale.base_odds},
        {"kind": "scale_pdo", "points": scale.pdo},
    ]
    for name, rows in table.groupby("Variable", sort=False):
        factor = (step - zero) * float(rows["Coefficient"].iloc[0])
        lines += [line | {"field": name} for line in _lines(card, name, factor)]
    texts = dict.fromkeys(("field", "kind", "category"), pl.String)
    return pl.DataFrame(lines, {**texts, **dict.fromkeys(("from", "to", "points"), pl.Float64)})


def _lines(card: Any, name: str, factor: float) -> Iterator[Line]:
    """Each bin's points, from what the card's own transform makes of a value in it."""
    binning = card.binning_process_.get_binned_variable(name)
    own = (card.binning_process_.binning_transform_params or {}).get(name, {})
    options = {"metric_special": card._metric_special, "metric_missing": card._metric_missing}

    def points(value: Any) -> float:
        values = np.array([value], float if binning.dtype == "numerical" else object)
        return factor * float(binning.transform(values, **options | own)[0])

    codes = binning.special_codes if binning.special_codes is not None else []
    if isinstance(codes, dict):
        codes = [code for group in codes.values() for code in np.atleast_1d(group).tolist()]
    yield {"kind": "missing", "points": points(np.nan)}
    if binning.dtype == "numerical":
        for low, high in pairwise([-np.inf, *map(float, binning.splits), np.inf]):
            inside = float(np.nextafter(min(high, 1e30), -np.inf))
            limits = {key: edge for key, edge in (("from", low), ("to", high)) if np.isfinite(edge)}
            yield {"kind": "range", "points": points(inside), **limits}
        for code in codes:
            if not isinstance(code, str):
                yield {"kind": "special", "from": float(code), "points": points(code)}
        return
    for category in dict.fromkeys([*(c for group in binning.splits for c in group), *codes]):
        yield {"kind": "category", "category": str(category), "points": points(category)}
    yield {"kind": "other", "points": points("\0 a new category")}
