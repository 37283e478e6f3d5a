"""Reasons: the fields, or groups of fields, that raise a row's PD most."""

import numpy as np

from solvent.fields.rows import MISSING, NEW_CATEGORY, NEW_GAP, SPECIAL, Rows, States
from solvent.fields.schema import Field, Schema
from solvent.kernels import kernel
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
        layout = []
        for field in schema.fields:
            name = field.group or field.source
            group = groups.setdefault(name, len(groups))
            layout.append((group, len(self.table), field.kind == "category"))
            self.table += [{"field": name, "text": text} for text in _wordings(field)]
        self._layout = np.array(layout, dtype=np.int64)
        self._middle = np.array(list(map(_middle, schema.fields, reference.T)))

    def __call__(self, rows: Rows, shap: Floats) -> Ints:
        """Positions in `table`, strongest first, and -1 where a row has no more."""
        return _choose(shap, rows.values, rows.states, self._layout, self._middle)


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
    low, high = np.quantile(values, [0.2, 0.8])
    if lean > 0:
        return min(low, field.typical), field.typical
    return field.typical, max(high, field.typical)


def _wordings(field: Field) -> list[str]:
    """The recipe's wording describes a value, so a gap, a code and a new category get their own."""
    name = field.description or field.name
    neutral = f"{name} raises the risk"
    plain = [f"{name} is low", neutral, f"{name} is high"]
    worded = [
        field.reason or text for text in (*plain, *(f"{name} is {c}" for c in field.categories))
    ]
    if field.direction:  # the recipe's wording is about the side that harms
        worded[1] = neutral
    return [
        f"{name} was not provided",
        f"{name} was given as a special code",
        f"{name} is not a category that the model knows",
        *worded,
    ]


@kernel
def _choose(shap: Floats, x: Floats, states: States, layout: Ints, middle: Floats) -> Ints:
    chosen = np.full((len(x), MOST), -1)
    harm, leader = np.empty(layout[:, 0].max() + 1), np.empty(len(layout), np.int64)
    for row in range(len(x)):
        harm[:], leader[:] = 0.0, -1
        for j in range(len(layout)):
            group = layout[j, 0]
            harm[group] += shap[row, j]
            if leader[group] < 0 or shap[row, j] > shap[row, leader[group]]:
                leader[group] = j
        for rank in range(MOST):
            group = harm.argmax()
            if not harm[group] > _NEGLIGIBLE:
                break
            harm[group] = 0.0
            j = leader[group]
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
