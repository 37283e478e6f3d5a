"""Many JSON documents of one shape, held as a single document whose leaves are columns.

A leaf is an array with a value for each row, a `Named`, a `Picked`, or one value for all rows.
The audit trail stores a batch in this form, and so needs to know none of a result's keys.
"""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from solvent.values import Floats

Layout = dict[str, Any]


class Named(NamedTuple):
    """An object of numbers for each row."""

    names: Sequence[str]
    values: Floats


class Picked(NamedTuple):
    """One of the choices for each row or, given a matrix, a list of them. −1 pads a list."""

    choices: Sequence[Any]
    positions: np.ndarray


def unfolded(layout: Layout, count: int) -> list[dict[str, Any]]:
    """A document for each row. They share the values that they have in common."""
    columns = [_values(leaf, count) for leaf in layout.values()]
    return list(map(dict, map(zip, repeat(tuple(layout)), zip(*columns, strict=True))))


def _values(leaf: Any, count: int) -> Iterable[Any]:
    kind = type(leaf)
    if kind is np.ndarray:
        values: list[Any] = leaf.tolist()
        return values
    if kind is Picked:
        choices, rows = leaf.choices, leaf.positions.tolist()
        if leaf.positions.ndim == 1:
            return map(choices.__getitem__, rows)
        return [[choices[k] for k in row if k >= 0] for row in rows]
    if kind is Named:
        return map(dict, map(zip, repeat(leaf.names), leaf.values.tolist()))
    return unfolded(leaf, count) if kind is dict else repeat(leaf, count)
