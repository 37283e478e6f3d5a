"""Forms whose SHAP values are sampled, along permutations of the fields that the form stores.

Each is a function (`head`) of a state to which every column adds its own part. A walk starts at a
reference row and takes on the explained row's fields one at a time, so a step updates the state
and never computes it afresh. Each field is credited with the change that its step makes, which adds
up whatever the order. Every order is also walked backwards, which makes interactions of two fields
exact.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np

from solvent.fields.encoder import Encoder
from solvent.kernels import inlined, kernel
from solvent.scoring.forms.base import SAMPLED, Attribution, Explainer, Form
from solvent.values import Floats, Ints

_ORDERS = 64
_CELLS = 1 << 16
"""The states that are held at once, in numbers: few enough to stay in cache."""


class Walks(NamedTuple):
    orders: Ints
    sources: Ints
    """Each walk's reference row."""
    reference: Floats
    """As columns; then those rows' states, and their outputs."""
    origins: Floats
    starts: Floats
    spans: Ints
    """Each field's first column, and then the count of columns."""


Walker = Callable[[Floats, Floats, Floats], None]
"""Given rows' columns and outputs, it adds each field's credits from all the walks to the third."""


def draw_orders(width: int, seed: int) -> Ints:
    return np.random.default_rng(seed).permuted(np.tile(np.arange(width), (_ORDERS, 1)), axis=1)


class Sampled(Form):
    """`head(bias + z @ weights + square × |z|²)`, for the columns `z`."""

    square: ClassVar[float] = 0.0
    columns: Encoder
    """In the order of their fields."""
    weights: Floats
    bias: Floats
    orders: Ints

    @abstractmethod
    def head(self, states: Floats) -> Floats:
        """The output for each state, whatever the others are. It may overwrite them."""

    def value(self, x: Floats) -> Floats:
        out, step = np.empty(len(x)), max(_CELLS // len(self.bias), 1)
        for start in range(0, len(x), step):
            out[start : start + step] = self.head(self.states(self.columns(x[start:][:step])))
        return out

    def states(self, z: Floats) -> Floats:
        return affine(z, self.weights, self.bias, self.square)

    def walks(self, reference: Floats) -> Walks:
        reference = self.columns(reference)
        width, origins = self.orders.shape[1], self.states(reference)
        starts = self.head(origins.copy())
        # Every reference row starts the same number of walks, or the values would not add up.
        pairs = np.arange(len(reference) * -(-len(self.orders) // len(reference)))
        forwards = self.orders[pairs % len(self.orders)]
        orders = np.stack([forwards, forwards[:, ::-1]], axis=1).reshape(-1, width)
        sources = np.repeat(pairs % len(reference), 2)
        spans = self.columns.fields.searchsorted(np.arange(width + 1))
        return Walks(orders, sources, reference, origins, starts, spans)

    def explainer(self, reference: Floats) -> Explainer:
        walks = self.walks(reference)
        walk, base = self.walker(walks), float(walks.starts.mean())

        def explain(x: Floats) -> Attribution:
            output, values = self.value(x), np.zeros(x.shape)
            walk(self.columns(x), output, values)
            return Attribution(output, base, values / len(walks.orders), SAMPLED)

        return explain

    def walker(self, walks: Walks) -> Walker:
        """For any head. A form that knows a shorter way along the same walks gives its own."""
        width, size = self.orders.shape[1], len(self.bias)
        step = min(max(_CELLS // (width * size), 1), len(walks.orders))
        firsts = range(0, len(walks.orders), step)
        groups = [(walks.orders[k:][:step], walks.sources[k:][:step]) for k in firsts]
        model = walks.reference, walks.origins, walks.spans, self.weights, self.square

        def walk(z: Floats, output: Floats, values: Floats) -> None:
            states, moves = np.empty((step * width, size)), np.empty((step, width), np.int64)
            for row, end, credits in zip(z, output, values, strict=True):
                for order, source in groups:
                    count = _walk(row, order, source, states, moves, *model)
                    _credit_each(
                        self.head(states[:count]), moves, walks.starts, source, end, credits
                    )

        return walk


@kernel
def affine(z: Floats, weights: Floats, bias: Floats, square: float) -> Floats:
    """`bias + z @ weights + square × |z|²`, summed in an order that no batch changes."""
    out = np.empty((len(z), len(bias)))
    for r in range(len(z)):
        for h in range(len(bias)):
            out[r, h] = bias[h]
        for c in range(z.shape[1]):
            if z[r, c]:
                _add(out[r], out[r], weights[c], z[r, c], square * z[r, c] ** 2)
    return out


@kernel
def inner(rows: Floats, weights: Floats, bias: float) -> Floats:
    """`bias + rows @ weights`. Four sums run side by side, since each waits on its last term."""
    out, whole = np.empty(len(rows)), len(weights) & ~3
    for r in range(len(rows)):
        row, a, b, c, d = rows[r], bias, 0.0, 0.0, 0.0
        for h in range(0, whole, 4):
            a += row[h] * weights[h]
            b += row[h + 1] * weights[h + 1]
            c += row[h + 2] * weights[h + 2]
            d += row[h + 3] * weights[h + 3]
        for h in range(whole, len(weights)):
            a += row[h] * weights[h]
        out[r] = (a + b) + (c + d)
    return out


@inlined
def _add(target: Floats, source: Floats, weights: Floats, factor: float, shift: float) -> None:
    for h in range(len(target)):
        target[h] = source[h] + (factor * weights[h] + shift)


@inlined
def list_changes(row: Floats, other: Floats, spans: Ints, changed: Ints, firsts: Ints) -> None:
    """The columns in which two rows differ, into `changed`; and into `firsts`, their `spans`."""
    count = np.uint64(0)
    for field in range(len(spans) - 1):
        firsts[field] = count
        for c in range(np.uint64(spans[field]), np.uint64(spans[field + 1])):
            changed[count] = c
            count += np.uint64(row[c] != other[c])
    firsts[-1] = count


@kernel
def _walk(
    row: Floats,
    orders: Ints,
    sources: Ints,
    states: Floats,
    moves: Ints,
    reference: Floats,
    origins: Floats,
    spans: Ints,
    weights: Floats,
    square: float,
) -> int:
    """Write the state after each step, and its field (-1 if it changes nothing); count them."""
    count, changed, firsts = 0, np.empty(len(row), np.int64), np.empty_like(spans)
    for walk, source in enumerate(sources):
        if walk == 0 or source != sources[walk - 1]:
            list_changes(row, reference[source], spans, changed, firsts)
        state = origins[source]
        for step, field in enumerate(orders[walk]):
            moves[walk, step] = -1
            for k in range(firsts[field], firsts[field + 1]):
                c = changed[k]
                new, old = row[c], reference[source, c]
                _add(states[count], state, weights[c], new - old, square * (new**2 - old**2))
                state, moves[walk, step] = states[count], field
            count += moves[walk, step] >= 0
    return count


@kernel
def _credit_each(
    outputs: Floats, moves: Ints, starts: Floats, sources: Ints, end: float, credits: Floats
) -> None:
    at = 0
    for walk, source in enumerate(sources):
        at += credit(outputs[at:], moves[walk], starts[source], end, credits)


@inlined
def credit(outputs: Floats, moves: Ints, start: float, end: float, credits: Floats) -> int:
    """For one walk. It takes an output for each move that is not -1, and counts them."""
    before, last, count = start, -1, 0
    for field in moves:
        if field >= 0:
            credits[field] += outputs[count] - before
            before, last = outputs[count], field
            count += 1
    if last >= 0:  # the steps' rounding must not keep a walk from ending at the row's output
        credits[last] += end - before
    return count
