"""An additive model's reasons, in SQL."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from solvent.exchange.exports.portable import reason_curve
from solvent.exchange.exports.query import SqlBuilder, balanced, case
from solvent.exchange.exports.sql_forms import FormWriter
from solvent.scoring.forms.additive import Additive
from solvent.scoring.reasons import MOST, NEGLIGIBLE
from solvent.scoring.scorer import Scorer
from solvent.stats.odds import LIMIT

_MOST_ARGUMENTS = 100


def places(
    writer: FormWriter, scorer: Scorer, additive: Additive, raw: str, log_odds: str, default: str
) -> list[str]:
    """For each rank, a column with the reason's place in the scorer's table, or NULL.

    `raw` is the log-odds before they are bounded, and `default` the condition for that label.
    """
    query, number = writer.query, writer.number
    means = additive.terms(scorer.bundle.reference).mean(axis=0)
    groups = defaultdict(list)
    for j, field in enumerate(scorer.schema.fields):
        groups[field.group or field.source].append(j)
    harms, worded = [], []
    for members in groups.values():
        shap = [f"({writer.curve(additive.terms.curves[j])} - {number(means[j])})" for j in members]
        harms.append(query.add("harm", balanced(shap)))
        *others, last = [_place(writer, scorer, j) for j in members]
        leading = query.add("value", _greatest(query, shap))
        leaders = [(f"{value} = {leading}", p) for value, p in zip(shap, others, strict=False)]
        worded.append(query.add("place", case(leaders, last)))

    # Where the log-odds are cut off, the service shrinks the SHAP values to match.
    base = additive.intercept + float(means.sum())
    kept = number(min(max(base, -LIMIT), LIMIT))
    shrunk = f"({log_odds} - {kept}) / NULLIF({raw} - {number(base)}, 0)"
    factor = f"COALESCE({shrunk}, 1)"
    picks: list[str] = []
    found = []
    for rank in range(MOST):
        taken = ", ".join(picks)
        left = [
            case([(f"{g} IN ({taken})", number(0))], harm) if picks else harm
            for g, harm in enumerate(harms)
        ]
        worst = query.add("worst", _greatest(query, left))
        picks.append(query.add("pick", case((f"{h} = {worst}", g) for g, h in enumerate(left))))
        least = number(max(scorer.bundle.reasons.least, NEGLIGIBLE))
        if rank == 0:
            least = case([(default, number(NEGLIGIBLE))], least)
        chosen = case(enumerate(worded), of=picks[-1])
        found.append(query.add("reason", case([(f"{worst} * {factor} > {least}", chosen)])))
    return found


def _place(writer: FormWriter, scorer: Scorer, j: int) -> str:
    field = scorer.schema.fields[j]
    if field.kind == "number":
        return writer.curve(reason_curve(scorer, j))
    known = [(k, scorer.reasons.position(j, k)) for k in range(-1, len(field.categories))]
    return case(known, scorer.reasons.position(j, np.nan), of=writer.columns[j])


def _greatest(query: SqlBuilder, values: Sequence[str]) -> str:
    if len(values) > _MOST_ARGUMENTS:
        starts = range(0, len(values), _MOST_ARGUMENTS)
        return _greatest(query, [_greatest(query, values[k : k + _MOST_ARGUMENTS]) for k in starts])
    return values[0] if len(values) == 1 else f"{query.dialect.greatest}({', '.join(values)})"
