"""A version as one SELECT, with the columns of a scored file."""

from collections.abc import Sequence

import numpy as np

from solvent.errors import InputError
from solvent.exchange.exports import portable, sql_inputs, sql_reasons
from solvent.exchange.exports.dialects import Dialect, text
from solvent.exchange.exports.query import Query, bounded, case
from solvent.exchange.exports.sql_forms import FormWriter
from solvent.scoring.results import LABELS
from solvent.scoring.scorer import Scorer
from solvent.scoring.tallies import as_additive
from solvent.stats.odds import LIMIT


def statement(
    scorer: Scorer, dialect: Dialect, table: str, id: str | None = None, carry: Sequence[str] = ()
) -> str:
    """`id` is by default the training file's. With none, or an empty one, rows are numbered."""
    portable.require_one_row(scorer, "SQL")
    portable.require_sums_and_trees(scorer, "SQL")
    query = Query(dialect)
    id = scorer.schema.id_column if id is None else id
    first = query.read("id", query.source(id) if id else "ROW_NUMBER() OVER ()")
    results = _results(query, scorer)
    carried = {name: query.read("carried", query.source(name)) for name in carry if name != id}
    if clash := [name for name in (id, *carried) if name and name.lower() in results]:
        raise InputError(f"The column '{clash[0]}' has the name of a result. Rename it.")
    select = query.select({id or "row": first} | results | carried, table)
    return f"-- {' '.join(portable.title(scorer).split())}, for {dialect.name}.\n{select}\n"


def _results(query: Query, scorer: Scorer) -> dict[str, str]:
    bundle, number = scorer.bundle, query.dialect.number
    columns = sql_inputs.read(query, scorer.schema)
    writer = FormWriter(query, scorer.schema.fields, columns.fields)
    additive = as_additive(bundle.form)
    raw = query.add("sum", writer.form(additive or bundle.form))
    log_odds = query.add("odds", bounded(query, raw, -LIMIT, LIMIT))
    pd = query.add("pd", f"1 / (1 + EXP(0 - {log_odds}))")
    default = f"{pd} > {number(bundle.threshold)}"

    scale, results = bundle.scale, {"pd": pd}
    if scale.pd_floor is not None:
        results["pd_floored"] = bounded(query, pd, scale.pd_floor, 1)
    grades = [(f"{pd} <= {number(most)}", k) for k, most in enumerate(scale.grades, 1)]
    even, step = scale.points(np.array([0.0, 1.0]))
    points = f"{number(even)} - {number(even - step)} * {log_odds}"
    results |= {
        "label": case([(default, text(LABELS[1]))], text(LABELS[0])),
        "grade": case(grades, len(grades) + 1),
        "points": f"FLOOR({points} + {number(0.5)})" if scale.whole_points else points,
    }
    if additive:
        places = sql_reasons.places(writer, scorer, additive, raw, log_odds, default)
        for key, prefix in (("text", "reason"), ("code", "reason_code")):
            listed = [(k, text(reason[key])) for k, reason in enumerate(scorer.reasons.table)]
            results |= {f"{prefix}_{n}": case(listed, of=at) for n, at in enumerate(places, 1)}
    scored = {name: case([(f"{columns.error} IS NULL", sql)]) for name, sql in results.items()}
    return scored | {"error": columns.error, "model_version": str(scorer.version)}
