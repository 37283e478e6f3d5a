"""A version as one SELECT, with the columns of a scored file."""

from collections.abc import Sequence

import numpy as np

from solvent.errors import InputError
from solvent.exchange.exports import portable, sql_actions, sql_inputs, sql_reasons
from solvent.exchange.exports.dialects import Dialect, text
from solvent.exchange.exports.query import SqlBuilder, bounded, case
from solvent.exchange.exports.sql_forms import FormWriter
from solvent.scoring.actions import GRADE, GRADE_NAME, LABEL, PD, POINTS
from solvent.scoring.policy import ACTIONS, APPROVE
from solvent.scoring.rating import LABELS
from solvent.scoring.scorer import Scorer
from solvent.scoring.tallies import as_additive
from solvent.stats.odds import LIMIT


def statement(
    scorer: Scorer, dialect: Dialect, table: str, id: str | None = None, carry: Sequence[str] = ()
) -> str:
    """`id` is by default the training file's. With none, or an empty one, rows are numbered."""
    portable.require_portable(scorer, "SQL")
    query = SqlBuilder(dialect)
    id = scorer.schema.id_column if id is None else id
    first = query.read("id", query.source(id) if id else "ROW_NUMBER() OVER ()")
    results = _results(query, scorer)
    carried = {name: query.read("carried", query.source(name)) for name in carry if name != id}
    if clash := [name for name in (id, *carried) if name and name.lower() in results]:
        raise InputError(f"The column '{clash[0]}' has the name of a result. Rename it.")
    select = query.select({id or "row": first} | results | carried, table)
    return f"-- {' '.join(portable.title(scorer).split())}, for {dialect.name}.\n{select}\n"


def _results(query: SqlBuilder, scorer: Scorer) -> dict[str, str]:
    bundle, number, decider = scorer.bundle, query.dialect.number, scorer.decider
    columns, additive = sql_inputs.read(query, scorer.schema), as_additive(bundle.form)

    def scored(fields: Sequence[str]) -> tuple[FormWriter, str, str, str]:
        writer = FormWriter(query, scorer.schema.fields, [*fields])
        raw = query.add("sum", writer.form(additive or bundle.form))
        log_odds = query.add("odds", bounded(query, raw, -LIMIT, LIMIT))
        return writer, raw, log_odds, query.add("pd", f"1 / (1 + EXP(0 - {log_odds}))")

    def label(pd: str) -> str:
        return case([(f"{pd} > {number(bundle.threshold)}", 1)], 0)

    def flips(fields: Sequence[str]) -> str:
        return f"{label(scored(fields)[-1])} <> {label(pd)}"

    writer, raw, log_odds, pd = scored(columns.fields)
    scale, results = bundle.scale, {"pd": pd}
    if scale.pd_floor is not None:
        results["pd_floored"] = bounded(query, pd, scale.pd_floor, 1)
    grades = [(f"{pd} <= {number(most)}", k) for k, most in enumerate(scale.grades, 1)]
    grade = query.add("grade", case(grades, len(grades) + 1))
    even, step = scale.points(np.array([0.0, 1.0]))
    points = f"{number(even)} - {number(even - step)} * {log_odds}"
    points = f"FLOOR({points} + {number(0.5)})" if scale.whole_points else points
    results["label"], adverse, decided = _named(LABELS, label(pd)), f"{label(pd)} = 1", None
    if decider:
        whole = {GRADE: grade, GRADE_NAME: f"{grade} - 1", LABEL: label(pd)}
        read = {PD: pd, POINTS: points} | {k: f"({sql}) * {number(1)}" for k, sql in whole.items()}
        decided = sql_actions.decided(query, decider, scorer.schema, columns, read, pd, flips)
        results |= {"action": _named(ACTIONS, decided.action), "rules": decided.rules}
        adverse = f"({adverse} OR {decided.action} <> {APPROVE})"
    results["grade"] = grade
    if scale.names:
        results["grade_name"] = _named(scale.names, f"{grade} - 1")
    results["points"] = points
    if additive:
        places = sql_reasons.places(writer, scorer, additive, raw, log_odds, adverse)
        places = _led(query, scorer, decided, places) if decided else places
        for key, prefix in (("text", "reason"), ("code", "reason_code")):
            listed = [reason[key] for reason in scorer.wordings]
            results |= {f"{prefix}_{n}": _named(listed, at) for n, at in enumerate(places, 1)}
    shown = {name: case([(f"{columns.error} IS NULL", sql)]) for name, sql in results.items()}
    return shown | {"error": columns.error, "model_version": str(scorer.version)}


def _named(names: Sequence[str], position: str) -> str:
    return case(enumerate(map(text, names)), of=position)


def _led(
    query: SqlBuilder, scorer: Scorer, decided: sql_actions.ActionColumns, places: Sequence[str]
) -> list[str]:
    """The deciding rule comes first, and a refusal that no field explains names the cut-off."""
    cut_off = case([(f"{decided.action} <> {APPROVE}", len(scorer.wordings) - 1)])
    own = [f"COALESCE({places[0]}, {cut_off})", *places[1:]]
    moved = [f"{decided.first} + {len(scorer.reasons.table)}", *places]
    return [
        query.add("reason", case([(f"{decided.first} IS NULL", without)], led))
        for without, led in zip(own, moved, strict=False)
    ]
