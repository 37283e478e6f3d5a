"""From scores to actions: the rules in order, then the cases of doubt, then the cut-offs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from solvent.errors import InputError
from solvent.fields.expressions import bind, resolve
from solvent.fields.names import name_key
from solvent.fields.rows import Rows
from solvent.fields.schema import UNSEEN, Field, Schema
from solvent.kernels import inlined, kernel
from solvent.scoring.policy import ACTIONS, APPROVE, CUT_OFF, REFER, UNSURE, Policy
from solvent.scoring.rating import LABELS, RatingScale
from solvent.values import Bools, Floats, Ints

INPUT, FIELD, PD, POINTS, GRADE, GRADE_NAME, LABEL = range(7)
"""Where a column of the rules comes from."""
_ON_A_GAP = ("skip", "apply", "refer")
_APPLY, _HOLD_BACK = 1, 2
_BEYOND = "The risk of default is above the lender's cut-off"


class Column(NamedTuple):
    field: Field
    source: int
    position: int = 0


class Actions(NamedTuple):
    action: Ints
    """Positions in `ACTIONS`."""
    rules: Ints
    """Positions in `Decider.codes`, padded with -1. The first decided, or else the cut-offs did."""


class Decider:
    def __init__(self, policy: Policy, schema: Schema, scale: RatingScale) -> None:
        self.policy, terms = policy, policy.terms
        self.columns = _columns(policy, schema, scale)
        fields = [column.field for column in self.columns]
        self.program = bind(policy.conditions, fields, conditions=True)
        worded = [
            *((rule.code, rule.reason) for rule in terms.rules),
            *UNSURE.items(),
            *((f"{rule.code}:missing", _unchecked(rule.reason)) for rule in terms.rules),
            (CUT_OFF, _BEYOND),
        ]
        self.codes = [code for code, _ in worded]
        self.reasons = [{"field": "policy", "code": code, "text": text} for code, text in worded]
        actions = [*(rule.action for rule in terms.rules), *map(terms.unsure.get, UNSURE)]
        self.bureau = [schema.input_names.index(name) for name in policy.bureau]
        self.categories = [j for j, field in enumerate(schema.inputs) if field.kind == "category"]
        self._places = _ints([column[1:] for column in self.columns]).reshape(-1, 2)
        self._tables = (
            _ints([-1 if action is None else ACTIONS.index(action) for action in actions]),
            _ints([_ON_A_GAP.index(rule.on_a_gap) for rule in terms.rules]),
            _ints(self.bureau),
            _ints(self.categories),
            np.ascontiguousarray(schema.input_rules[:, 6:]),
            policy.approve,
            policy.refer,
        )

    def __call__(
        self, rows: Rows, pd: Floats, points: Floats, grade: Ints, default: Bools, flipped: Ints
    ) -> Actions:
        """`flipped` are the rows whose label is decided by their gaps."""
        x = _gathered(self._places, rows.inputs, rows.values, pd, points, grade, default)
        return Actions(*_decided(self.program(x), rows.inputs, pd, flipped, *self._tables))

    def lead(self, actions: Actions, reasons: Ints, first: int) -> None:
        """Put the deciding rule before a row's reasons. Ours start at `first` in their table."""
        _lead(reasons, actions.action, actions.rules, first, len(self.codes) - 1)


def _unchecked(reason: str) -> str:
    return f"Information is missing to check this: {reason}"


def _ints(values: Sequence[object]) -> Ints:
    return np.array(values, dtype=np.int64)


def _columns(policy: Policy, schema: Schema, scale: RatingScale) -> list[Column]:
    """What the rules read, each under the name that they give it."""
    results = [
        Column(Field(name="pd"), PD),
        Column(Field(name="points"), POINTS),
        Column(Field(name="grade"), GRADE),
        Column(Field(name="label", kind="category", categories=LABELS), LABEL),
    ]
    if scale.names:
        named = Field(name="grade_name", kind="category", categories=scale.names)
        results.append(Column(named, GRADE_NAME))
    given = [Column(field, INPUT, j) for j, field in enumerate(schema.inputs)]
    given += [
        Column(field, FIELD, j)
        for j, field in enumerate(schema.fields)
        if field.name not in schema.input_names
    ]
    found = {}
    for rule, condition in zip(policy.terms.rules, policy.conditions, strict=True):
        for name in condition.columns:
            try:
                column = _meant(name, given, results)
            except InputError as error:
                raise InputError(f"In rule {rule.code}: {error}") from error
            found[name] = column._replace(field=column.field.replace(name=name))
    return list(found.values())


def _meant(name: str, given: list[Column], results: list[Column]) -> Column:
    side, _, rest = name.partition(".")
    among = given + results
    if rest and side.lower() in ("input", "result"):
        name, among = rest, given if side.lower() == "input" else results
    elif all(name_key(name) in [name_key(c.field.name) for c in part] for part in (given, results)):
        raise InputError(f"'{name}' is an input and a result. Write input.{name} or result.{name}.")
    try:
        return among[resolve(name, [column.field.name for column in among])]
    except InputError as error:
        hint = "A column that the model does not read must be listed under [policy.inputs]."
        raise InputError(f"{str(error).rstrip()} {hint}") from error


@kernel
def _gathered(
    places: Ints, inputs: Floats, x: Floats, pd: Floats, points: Floats, grade: Ints, default: Bools
) -> Floats:
    columns = np.empty((len(pd), len(places)))
    for row in range(len(pd)):
        for k in range(len(places)):
            source, j = places[k, 0], places[k, 1]
            if source == INPUT:
                columns[row, k] = inputs[row, j]
            elif source == FIELD:
                columns[row, k] = x[row, j]
            elif source == PD:
                columns[row, k] = pd[row]
            elif source == POINTS:
                columns[row, k] = points[row]
            elif source == LABEL:
                columns[row, k] = default[row]
            else:
                columns[row, k] = grade[row] - (source == GRADE_NAME)
    return columns


@inlined
def _has_no_record(inputs: Floats, row: int, bureau: Ints, codes: Floats) -> bool:
    for j in bureau:
        blank = np.isnan(inputs[row, j])
        for k in range(codes.shape[1]):
            blank |= inputs[row, j] == codes[j, k]
        if not blank:
            return False
    return len(bureau) > 0


@kernel
def _decided(
    holds: Floats,
    inputs: Floats,
    pd: Floats,
    flipped: Ints,
    actions: Ints,
    on_a_gap: Ints,
    bureau: Ints,
    categories: Ints,
    codes: Floats,
    approve: float,
    refer: float,
) -> tuple[Ints, Ints]:
    own, every = len(on_a_gap), len(actions)
    action, fired = np.empty(len(pd), np.int64), np.empty((len(pd), every + 1), np.int16)
    counts, by_gaps = np.empty(len(pd), np.int64), np.zeros(len(pd), np.bool_)
    by_gaps[flipped] = True
    most = 1
    for row in range(len(pd)):
        count, unchecked = 0, -1
        for k in range(own):
            unknown = np.isnan(holds[row, k])
            if unknown and on_a_gap[k] == _HOLD_BACK and count == 0 and unchecked < 0:
                unchecked = k
            fired[row, count] = k
            count += (holds[row, k] == 1) | (unknown & (on_a_gap[k] == _APPLY))
        new = False
        for j in categories:
            new |= inputs[row, j] == UNSEEN
        for k, doubt in enumerate((_has_no_record(inputs, row, bureau, codes), new, by_gaps[row])):
            fired[row, count] = own + k
            count += doubt & (actions[own + k] >= 0)
        band = int(pd[row] > approve) + int(pd[row] > refer)
        action[row] = actions[fired[row, 0]] if count else band
        if action[row] == APPROVE and unchecked >= 0:
            for k in range(count, 0, -1):
                fired[row, k] = fired[row, k - 1]
            action[row], fired[row, 0], count = REFER, every + unchecked, count + 1
        counts[row], most = count, max(most, count)
    rules = np.empty((len(pd), most), np.int64)
    for row in range(len(pd)):
        for k in range(most):
            rules[row, k] = fired[row, k] if k < counts[row] else -1
    return action, rules


@kernel
def _lead(reasons: Ints, action: Ints, rules: Ints, first: int, cut_off: int) -> None:
    for row in range(len(reasons)):
        if rules[row, 0] >= 0:
            for k in range(reasons.shape[1] - 1, 0, -1):
                reasons[row, k] = reasons[row, k - 1]
            reasons[row, 0] = first + rules[row, 0]
        elif action[row] != APPROVE and reasons[row, 0] < 0:
            reasons[row, 0] = first + cut_off
