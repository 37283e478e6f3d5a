"""Lags, changes and moving averages. They go by period, not by row: a gap gives a missing value."""

from collections.abc import Sequence

import numpy as np

from solvent.fields.schema import Derivation, Field
from solvent.values import Bools, Floats, Ints


class Panel:
    """Finds an entity's row of an earlier period."""

    def __init__(self, entities: Ints, periods: Ints) -> None:
        self.periods = periods
        # Periods take the low bits, centred so that going back never borrows from the entity.
        self._keys = (entities << 32) + (periods + (1 << 31))
        self._order = np.argsort(self._keys, kind="stable")
        self._sorted = self._keys[self._order]
        self._found: dict[int, Ints] = {}

    def repeated(self) -> Bools:
        """The rows that share their entity and period with another."""
        first = np.searchsorted(self._sorted, self._keys, "left")
        return np.searchsorted(self._sorted, self._keys, "right") - first > 1

    def earlier(self, periods: int) -> Ints:
        """For each row, its entity's row that many periods before (after, if negative), or −1."""
        if periods not in self._found:
            wanted = self._keys - periods
            at = np.searchsorted(self._sorted, wanted).clip(max=len(wanted) - 1)
            self._found[periods] = np.where(self._sorted[at] == wanted, self._order[at], -1)
        return self._found[periods]

    def shift(self, column: Floats, periods: int) -> Floats:
        """Each row's value that many periods earlier, or NaN."""
        rows = self.earlier(periods)
        return np.where(rows >= 0, column[rows], np.nan)

    def with_history(self, rows: Ints, look_back: int) -> Ints:
        """These rows, followed by the others that they need in order to be scored alone."""
        needed = np.unique(self._keys[rows, None] - np.arange(look_back + 1))
        first, end = self._sorted.searchsorted(needed), self._sorted.searchsorted(needed, "right")
        # Two rows of a period are enough to show that it is repeated.
        found = self._order[np.r_[first[end > first], end[end > first] - 1]]
        return np.concatenate([rows, np.setdiff1d(found, rows)])


def derive(inputs: Sequence[Field], fields: Sequence[Field], x: Floats, panel: Panel) -> Floats:
    """The matrix of `fields`, from the matrix `x` of `inputs`."""
    position = {field.name: j for j, field in enumerate(inputs)}
    derived = np.empty((len(x), len(fields)))
    for k, field in enumerate(fields):
        j = position[field.source]
        rule = field.derived
        derived[:, k] = _apply(rule, inputs[j], x[:, j], panel) if rule else x[:, j]
    return derived


def _apply(rule: Derivation, source: Field, column: Floats, panel: Panel) -> Floats:
    if rule.operation == "lag":
        return panel.shift(column, rule.periods)
    magnitudes = np.where(source.ordinary(column), column, np.nan)
    if rule.operation == "change":
        return magnitudes - panel.shift(magnitudes, rule.periods)
    window = (panel.shift(magnitudes, back) for back in range(1, rule.periods))
    return sum(window, magnitudes) / rule.periods
