"""The rules for a valid value. Records and files both pass through here."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from solvent.errors import Fault
from solvent.fields.derived import field_matrix
from solvent.fields.history import Panel
from solvent.fields.schema import UNSEEN, Field, Schema
from solvent.kernels import kernel
from solvent.notes import Note
from solvent.values import Floats

LARGEST = float(np.finfo(np.float32).max)
"""Trees compare in single precision, where anything larger is infinite."""

# What a cell holds. States from NEW_GAP on bring a warning, and from INVALID on an error.
ORDINARY, SPECIAL, MISSING, NEW_GAP, NEW_CATEGORY, OUT_OF_RANGE, INVALID, NOT_FINITE = range(8)
_WARNED = {NEW_GAP: "new_gap", NEW_CATEGORY: "new_category", OUT_OF_RANGE: "out_of_range"}
_SCORED_AS = {
    "commonest": "the commonest, '{0.example}'",
    "average": "the population's average",
    "gap": "a missing value",
    "unlisted": "none of those listed",
}
_NOT_LISTED = "must be one of the model's categories, or missing"
_READ_AS_OTHER = "category not seen in training; it equals none that an expression names"
States = NDArray[np.uint8]
Faults = defaultdict[int, list[Fault]]


@dataclass(frozen=True)
class Rows:
    """Rows ready to score. Those with faults keep their place, and get no result."""

    inputs: Floats
    """As the caller gave them, with `UNSEEN` for a new category."""
    values: Floats
    states: States
    faults: Faults
    warnings: defaultdict[int, list[Note]]

    def __len__(self) -> int:
        return len(self.values)

    def leading(self, count: int) -> "Rows":
        if count == len(self):
            return self
        faults = defaultdict(list, {row: f for row, f in self.faults.items() if row < count})
        warnings = defaultdict(list, {row: w for row, w in self.warnings.items() if row < count})
        return Rows(self.inputs[:count], self.values[:count], self.states[:count], faults, warnings)


def check(schema: Schema, x: Floats, faults: Faults, panel: Panel | None = None) -> Rows:
    """Apply the rules to a matrix of inputs, which is changed in place.

    `faults` holds what could not be read at all. `panel` links the rows of a model with history.
    """
    states, flagged, empty = _classify(x, schema.input_rules)
    if flagged:
        for row, j in np.argwhere(states >= INVALID).tolist():
            faults[row].append(Fault(schema.inputs[j].name, _why(schema.inputs[j], states[row, j])))
            x[row, j] = np.nan
        for j in schema.closed_inputs:
            for row in np.flatnonzero(states[:, j] == NEW_CATEGORY).tolist():
                faults[row].append(Fault(schema.inputs[j].name, _NOT_LISTED))
                x[row, j], states[row, j] = np.nan, MISSING
    if panel is not None:
        for row in np.flatnonzero(panel.repeated()).tolist():
            faults[row].append(Fault(str(schema.time_column), "this entity has the period twice"))
        x[list(faults)] = np.nan
    warnings: defaultdict[int, list[Note]] = defaultdict(list)
    inputs = x
    if panel is not None or schema.has_expressions or schema.has_spare_inputs:
        for row, j in np.argwhere(states == NEW_CATEGORY).tolist() if flagged else ():
            if (name := schema.input_names[j]) not in schema.names:
                warnings[row].append(Note.about(name, "new_category", _READ_AS_OTHER))
        x = field_matrix(schema, x, panel)
        states, flagged, _ = _classify(x, schema.field_rules)
        x.clip(-LARGEST, LARGEST, out=x)
    for row in empty.tolist():
        if row not in faults:
            faults[row].append(Fault("features", "every field is missing"))

    if flagged:
        for j in np.flatnonzero((states >= NEW_GAP).any(axis=0)).tolist():
            field = schema.fields[j]
            for state, code in _WARNED.items():
                if rows := np.flatnonzero(states[:, j] == state).tolist():
                    warning = Note.about(field.name, code, _why(field, state))
                    for row in rows:
                        warnings[row].append(warning)
            if (new := states[:, j] == NEW_CATEGORY).any() and field.stand_in != UNSEEN:
                x = x.copy() if x is inputs else x
                x[new, j] = field.stand_in
    return Rows(inputs, x, states, faults, warnings)


def _why(field: Field, state: int) -> str:
    """Messages never repeat the value, so that they are safe to log."""
    if state == NEW_GAP:
        return "missing, which it never was in training"
    if state == NEW_CATEGORY:
        return f"category not seen in training; scored as {_SCORED_AS[field.unseen].format(field)}"
    if state == OUT_OF_RANGE:
        return "outside the range seen in training ({:g} to {:g})".format(*field.seen)
    if state == INVALID:
        return "must be between {:g} and {:g}".format(*field.valid)
    return f"must be a finite number, no larger than {LARGEST:.1e}"


@kernel
def _classify(x: Floats, rules: Floats) -> tuple[States, bool, NDArray[np.intp]]:
    """Each cell's state, whether any needs a message, and the rows with nothing in them."""
    states = np.empty(x.shape, dtype=np.uint8)
    empty = np.ones(len(x), dtype=np.bool_)
    worst = ORDINARY
    for row in range(len(x)):
        for j in range(x.shape[1]):
            value = x[row, j]
            state = ORDINARY
            if np.isnan(value):
                state = MISSING if rules[j, 1] else NEW_GAP
            elif rules[j, 0]:
                state = NEW_CATEGORY if value == UNSEEN else ORDINARY
            elif abs(value) > LARGEST:
                state = NOT_FINITE
            elif value < rules[j, 2] or value > rules[j, 3]:
                state = INVALID
            elif value < rules[j, 4] or value > rules[j, 5]:
                state = OUT_OF_RANGE
            for k in range(6, rules.shape[1]):
                if value == rules[j, k]:
                    state = SPECIAL
            states[row, j] = state
            empty[row] &= np.isnan(value)
            worst = max(worst, state)
    return states, worst >= NEW_GAP, np.flatnonzero(empty)
