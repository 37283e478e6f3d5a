"""Reasons: the fields, or groups of fields, that raise a row's PD most."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from solvent.fields.rows import MISSING, NEW_CATEGORY, NEW_GAP, SPECIAL, Rows, States
from solvent.fields.schema import Field, Schema
from solvent.kernels import inlined, kernel
from solvent.values import Floats, Ints

MOST = 4
_NEGLIGIBLE = 1e-6
"""Log-odds below this are rounding, not harm."""
_ABSENT, _CODED, _NEW, _LOW, _MIDDLING, _HIGH, _FIRST_CATEGORY = range(7)


class Reasons:
    def __init__(self, schema: Schema, reference: Floats) -> None:
        groups: dict[str, int] = {}
        self.table: list[dict[str, str]] = []
        """Every reason that the model can give."""
        layout, middles = [], list(map(_middle, schema.fields, reference.T))
        for field, middle in zip(schema.fields, middles, strict=True):
            name = field.group or field.source
            group = groups.setdefault(name, len(groups))
            layout.append((group, len(self.table), field.kind == "category"))
            self.table += [{"field": name, "text": text} for text in _wordings(field, middle)]
        self._layout = np.array(layout, dtype=np.int64)
        self._order = np.argsort(self._layout[:, 0], kind="stable")
        self._middle = np.array(middles)

    def __call__(self, rows: Rows, shap: Floats) -> Ints:
        """Positions in `table`, strongest first, and -1 where a row has no more."""
        return _choose(shap, rows.values, rows.states, self._layout, self._order, self._middle)


def _middle(field: Field, column: Floats) -> tuple[float, float]:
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


def _wordings(field: Field, middle: tuple[float, float]) -> list[str]:
    """The recipe's wording describes a value, so a gap, a code and a new category get their own."""
    name = field.description or field.name
    neutral = {1: "not low enough", -1: "not high enough"}.get(field.direction) or _span(*middle)
    plain = [f"{name} is {state}" for state in ("low", neutral, "high", *field.categories)]
    worded = [field.reason or text for text in plain]
    if field.direction:  # the recipe's wording is about the side that harms
        worded[1] = plain[1]
    return [
        f"{name} was not provided",
        f"{name} was given as a special code",
        f"{name} is not a category that the model knows",
        *worded,
    ]


def _span(low: float, high: float) -> str:
    """With no direction, nothing says which way would be better, so the reason states the value.

    The limits are rounded outwards, to keep it true.
    """
    first, last = (
        f"{Context(3, rounding).create_decimal(str(limit)).normalize():z,f}"
        for limit, rounding in ((low, ROUND_FLOOR), (high, ROUND_CEILING))
    )
    return first if first == last else f"between {first} and {last}"


@inlined
def _strongest(shap: Floats, layout: Ints, order: Ints, harms: Floats, top: Ints) -> None:
    """Into `top`, the leading field of each of the groups that harm most. `order` is by group."""
    for rank in range(MOST):
        harms[rank], top[rank] = _NEGLIGIBLE, -1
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


@kernel
def _choose(
    shap: Floats, x: Floats, states: States, layout: Ints, order: Ints, middle: Floats
) -> Ints:
    chosen = np.full((len(x), MOST), -1)
    harms, top = np.empty(MOST + 1), np.empty(MOST + 1, np.int64)  # one to spare
    for row in range(len(x)):
        _strongest(shap[row], layout, order, harms, top)
        for rank in range(MOST):
            j = top[rank]
            if j < 0:
                break
            state = states[row, j]
            if state == MISSING or state == NEW_GAP:  # noqa: SIM109 (Numba types each separately)
                wording = _ABSENT
            elif state == SPECIAL:
                wording = _CODED
            elif state == NEW_CATEGORY:
                wording = _NEW
            elif layout[j, 2]:
                wording = _FIRST_CATEGORY + int(x[row, j])
            else:
                wording = _LOW + (x[row, j] >= middle[j, 0]) + (x[row, j] > middle[j, 1])
            chosen[row, rank] = layout[j, 1] + wording
    return chosen
