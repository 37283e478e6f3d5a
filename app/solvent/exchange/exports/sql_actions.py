"""A policy's action and rules, in SQL."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from solvent.exchange.exports import sql_expressions
from solvent.exchange.exports.dialects import text
from solvent.exchange.exports.query import SqlBuilder, balanced, case
from solvent.exchange.exports.sql_inputs import InputColumns
from solvent.fields.schema import Schema
from solvent.scoring.actions import FIELD, INPUT, Decider
from solvent.scoring.policy import ACTIONS, APPROVE, DECLINE, REFER, UNSURE


class ActionColumns(NamedTuple):
    action: str
    """Its position in `ACTIONS`."""
    rules: str
    first: str
    """The deciding rule's position in the decider's codes, or NULL."""


def decided(
    query: SqlBuilder,
    decider: Decider,
    schema: Schema,
    columns: InputColumns,
    results: Mapping[int, str],
    pd: str,
    flips: Callable[[Sequence[str]], str],
) -> ActionColumns:
    """`results` are by source. `flips` tests whether other fields would get the other label."""
    policy, number, rules = decider.policy, query.dialect.number, decider.policy.terms.rules
    given = {INPUT: columns.inputs, FIELD: columns.fields}
    read = [
        given[source][j] if source in given else query.add("result", results[source])
        for _, source, j in decider.columns
    ]
    holds = sql_expressions.written(query, decider.program, read)
    tests = [
        (k, f"COALESCE({value}, {int(rule.on_a_gap == 'apply')}) = 1", rule.action)
        for k, (rule, value) in enumerate(zip(rules, holds, strict=True))
    ]
    for k, code in enumerate(UNSURE, len(rules)):
        action = policy.terms.unsure.get(code)
        if action and (test := _doubt(query, code, decider, schema, columns, flips)):
            tests.append((k, f"{query.add('doubt', case([(test, 1)], 0))} = 1", action))

    beyond = len(decider.codes)
    first = query.add("rule", case(((test, k) for k, test, _ in tests), beyond))
    bands = [
        (f"{pd} > {number(policy.refer)}", DECLINE),
        (f"{pd} > {number(policy.approve)}", REFER),
    ]
    by_rule = [(k, ACTIONS.index(action)) for k, _, action in tests]
    action_at = query.add("action", case(by_rule, case(bands, APPROVE), of=first))
    gaps = [
        (
            f"{action_at} = {APPROVE} AND {first} > {k} AND {value} IS NULL",
            decider.codes.index(f"{rule.code}:missing"),
        )
        for k, (rule, value) in enumerate(zip(rules, holds, strict=True))
        if rule.on_a_gap == "refer"
    ]
    unchecked = query.add("rule", case(gaps, beyond))
    listed = [
        case(((at, text(f"; {decider.codes[at]}")) for _, at in gaps), "''", of=unchecked),
        *(case([(test, text(f"; {decider.codes[k]}"))], "''") for k, test, _ in tests),
    ]
    return ActionColumns(
        query.add("action", case([(f"{unchecked} < {beyond}", REFER)], action_at)),
        f"NULLIF(SUBSTRING({balanced(listed, '||')}, 3, 10000), '')",
        query.add("rule", case([(f"{at} < {beyond}", at) for at in (unchecked, first)])),
    )


def _doubt(
    query: SqlBuilder,
    code: str,
    decider: Decider,
    schema: Schema,
    columns: InputColumns,
    flips: Callable[[Sequence[str]], str],
) -> str | None:
    number, inputs = query.dialect.number, columns.inputs
    if code == "new_category":
        new = [f"{inputs[j]} < 0" for j in decider.categories]
        return balanced(new, "OR") if new else None
    if code == "no_record":
        blank = []
        for j in decider.bureau:
            coded = [f"{inputs[j]} = {number(c)}" for c in schema.inputs[j].special_codes]
            blank.append(f"({' OR '.join([f'{inputs[j]} IS NULL', *coded])})")
        return balanced(blank, "AND") if blank else None
    filled = []
    for field, column in zip(schema.fields, columns.fields, strict=True):
        is_category = field.kind == "category"
        known = f"NULLIF({column}, -1)" if is_category and np.isnan(field.stand_in) else column
        typical = int(field.typical) if is_category else number(field.typical)
        filled.append(query.add("filled", f"COALESCE({known}, {typical})"))
    return flips(filled)
