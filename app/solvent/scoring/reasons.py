"""Reasons: the fields, or groups of fields, that raise a row's PD most."""

import numpy as np
import pydantic

from solvent.fields.rows import MISSING, NEW_CATEGORY, NEW_GAP, SPECIAL, Rows, States
from solvent.fields.schema import UNSEEN, Field, Schema, fold
from solvent.fields.wording import code_text
from solvent.kernels import inlined, kernel
from solvent.values import Bools, Floats, Frozen, Ints

MOST = 4
NEGLIGIBLE = 1e-6
"""Log-odds below this are rounding, not harm."""
_ABSENT, _NEW, _LOW, _MIDDLING, _HIGH, _FIRST_LISTED = range(6)


class ReasonRules(Frozen):
    """Which reasons are given. Their words are each field's `reason` and `reasons`."""

    least: float = 0.05
    """The log-odds that a reason must add. A row labelled `default` always has its strongest."""
    middles: dict[str, tuple[float, float]] = pydantic.Field(default_factory=dict)
    """By field, the values that are neither low nor high, if the reference is not to decide."""


class Reasons:
    def __init__(self, schema: Schema, reference: Floats, rules: ReasonRules) -> None:
        groups: dict[str, int] = {}
        self.table: list[dict[str, str]] = []
        """Every reason that the model can give."""
        self._fields, self._least, layout = schema.fields, rules.least, []
        for field in schema.fields:
            name = field.group or field.source
            group = groups.setdefault(name, len(groups))
            layout.append((group, len(self.table), field.kind == "category"))
            self.table += [
                {"field": name, "code": f"{field.name}:{case}", "text": text}
                for case, text in _wordings(field)
            ]
        self._layout = np.array(layout, dtype=np.int64)
        self._order = np.argsort(self._layout[:, 0], kind="stable")
        self.middles = np.array(
            [
                rules.middles.get(f.name) or ((0.5, 0.5) if _is_flag(f) else middle(f, column))
                for f, column in zip(schema.fields, reference.T, strict=True)
            ]
        )
        """Per field: a value below the first is low, and one above the second is high."""
        self._codes = np.full(
            (len(layout), max(len(f.special_codes) for f in self._fields)), np.nan
        )
        for codes, field in zip(self._codes, self._fields, strict=True):
            codes[: len(field.special_codes)] = field.special_codes

    def __call__(self, rows: Rows, shap: Floats, default: Bools) -> Ints:
        """Positions in `table`, strongest first, and -1 where a row has no more."""
        by_field = self._layout, self._order, self.middles, self._codes
        return _choose(shap, rows.values, rows.states, default, self._least, *by_field)

    def position(self, j: int, value: float) -> int:
        """Where `table` has field `j`'s reason for a value: NaN is a gap, `UNSEEN` is new."""
        field, state = self._fields[j], 0
        if np.isnan(value):
            state = MISSING
        elif field.kind == "category" and value == UNSEEN:
            state = NEW_CATEGORY
        elif value in field.special_codes:
            state = SPECIAL
        return int(_position(j, float(value), state, self._layout, self.middles, self._codes))


def _is_flag(field: Field) -> bool:
    return field.kind == "number" and field.whole and field.seen == (0, 1)


def middle(field: Field, column: Floats) -> tuple[float, float]:
    """The values that are called neither low nor high. `column` is in order of rising PD.

    A value just on the safe side of the median can still raise the PD above the reference's mean.
    To call it low, where high is what harms, would send the borrower the wrong way.
    """
    # The median can be the worst value there is, as in a flag that most borrowers have.
    if field.direction > 0:
        return -np.inf, min(field.typical, np.nextafter(field.seen[1], -np.inf))
    if field.direction < 0:
        return max(field.typical, np.nextafter(field.seen[0], np.inf)), np.inf
    values = column[field.ordinary(column)]
    if not len(values):
        return field.typical, field.typical
    lean = np.sign(values - field.typical) @ (np.arange(len(values)) - (len(values) - 1) / 2)
    low, high = np.quantile(values, [0.2, 0.8], method="nearest")
    if lean > 0:
        return min(low, field.typical), field.typical
    return field.typical, max(high, field.typical)


def _wordings(field: Field) -> list[tuple[str, str]]:
    """Each case and its text: the recipe's for the case, or for the field, or else a default."""
    name, own = field.description or field.name, field.reasons
    low, high = ("0", "above 0") if _is_flag(field) else ("low", "high")
    neutral = {1: "not low enough", -1: "not high enough", 0: "at a level linked to higher risk"}
    cases = [
        ("missing", own.missing, "was not provided"),
        ("new", own.new, "is not a category that the model knows"),
        ("low", own.low, f"is {low}"),
        ("middle", own.middle, f"is {neutral[field.direction]}"),
        ("high", own.high, f"is {high}"),
    ]
    for code in map(code_text, field.special_codes):
        cases.append(
            (f"special={code}", own.special_codes.get(code), "was given as a special code")
        )
    # An exact spelling wins, since an imported model may tell `a` from `A`.
    worded = {fold(category): text for category, text in own.categories.items()} | own.categories
    for category in field.categories:
        text = worded.get(category) or worded.get(fold(category))
        cases.append((f"category={fold(category)}", text, f"is {category}"))
    return [(case, text or field.reason or f"{name} {plain}") for case, text, plain in cases]


@inlined
def _strongest(shap: Floats, layout: Ints, order: Ints, harms: Floats, top: Ints) -> None:
    """Into `top`, the leading field of each of the groups that harm most. `order` is by group."""
    for rank in range(MOST):
        harms[rank], top[rank] = NEGLIGIBLE, -1
    harm, leader = 0.0, -1
    for k in range(len(order)):
        j = order[k]
        harm += shap[j]
        if leader < 0 or shap[j] > shap[leader]:
            leader = j
        if k + 1 == len(order) or layout[order[k + 1], 0] != layout[j, 0]:
            rank = MOST
            while rank and harm > harms[rank - 1]:
                rank -= 1
                harms[rank], harms[rank + 1] = harm, harms[rank]
                top[rank], top[rank + 1] = leader, top[rank]
            harm, leader = 0.0, -1


@inlined
def _position(
    j: int, value: float, state: int, layout: Ints, middles: Floats, codes: Floats
) -> int:
    if state == MISSING or state == NEW_GAP:  # noqa: SIM109 (Numba types each separately)
        case = _ABSENT
    elif state == SPECIAL:
        case = _FIRST_LISTED
        while codes[j, case - _FIRST_LISTED] != value:
            case += 1
    elif state == NEW_CATEGORY:
        case = _NEW
    elif layout[j, 2]:
        case = _FIRST_LISTED + int(value)
    else:
        case = _LOW + (value >= middles[j, 0]) + (value > middles[j, 1])
    return int(layout[j, 1] + case)


@kernel
def _choose(
    shap: Floats,
    x: Floats,
    states: States,
    default: Bools,
    least: float,
    layout: Ints,
    order: Ints,
    middles: Floats,
    codes: Floats,
) -> Ints:
    chosen = np.full((len(x), MOST), -1)
    harms, top = np.empty(MOST + 1), np.empty(MOST + 1, np.int64)  # one to spare
    for row in range(len(x)):
        _strongest(shap[row], layout, order, harms, top)
        for rank in range(MOST):
            j = top[rank]
            if j < 0 or (harms[rank] <= least and (rank > 0 or not default[row])):
                break
            chosen[row, rank] = _position(j, x[row, j], states[row, j], layout, middles, codes)
    return chosen
