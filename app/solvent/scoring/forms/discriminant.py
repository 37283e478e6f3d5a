"""Linear discriminant analysis, with unknown columns marginalised out."""

from math import comb
from typing import Any

import numpy as np

from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.kernels import inlined, kernel
from solvent.scoring.forms.base import EXACT, SAMPLED, Attribution, Explainer
from solvent.scoring.forms.sampled import Sampled, Walker, Walks, affine
from solvent.values import Bools, Floats, Ints

_MOST_SUBSETS = 1 << 14
"""If the reference rows' gaps have more subsets than this, complete rows are sampled too."""
_SHARE = np.array([[1 / ((a + b + 1) * comb(a + b, a)) for b in range(16)] for a in range(16)])


class Discriminant(Sampled):
    """With `u = precision @ (z − centre)`, leaving out the columns `M` takes
    `slopes[M] @ inv(precision[M, M]) @ u[M]` off the score, whatever `z[M]` holds.

    So columns come in pairs, a value and whether it is unknown, and the state is the score, `u`
    and those flags.
    """

    kind: str = "discriminant"
    centre: Floats

    @classmethod
    def of(
        cls,
        pairs: list[tuple[Curve, Curve]],
        centre: Floats,
        precision: Floats,
        slopes: Floats,
        prior: float,
        orders: Ints,
    ) -> "Discriminant":
        size = len(pairs)
        weights = np.zeros((2 * size, 1 + 2 * size))
        weights[::2, : 1 + size] = np.column_stack([slopes, precision])
        weights[1::2, 1 + size :] = np.eye(size)
        bias = -centre @ weights[::2]
        bias[0] += prior
        columns = Encoder.of([curve for pair in pairs for curve in pair])
        return cls(columns=columns, weights=weights, bias=bias, centre=centre, orders=orders)

    def head(self, states: Floats) -> Floats:
        return _marginalise(states, self.weights)

    def walker(self, walks: Walks) -> Walker:
        return lambda z, output, values: _walk(z, output, values, walks, self.weights)

    def explainer(self, reference: Floats) -> Explainer:
        walk = super().explainer(reference)
        base = walk(reference[:1]).base  # which also loads the kernels, before any request
        z, fields, width = self.columns(reference), self.columns.fields[::2], reference.shape[1]
        patterns, at = np.unique(z[:, 1::2] > 0, axis=0, return_inverse=True)
        if sum(2 ** len({*fields[unknown]}) for unknown in patterns) > _MOST_SUBSETS:
            return walk
        weights, bias = np.zeros((z.shape[1], width)), np.zeros(width)
        for k, unknown in enumerate(patterns):
            share, mean = np.mean(at == k), z[at == k, ::2].mean(axis=0)
            on_change, on_level = self._shapley(unknown, width)
            weights[::2] += share * on_change.T
            bias += share * (on_level @ (mean - self.centre) - on_change @ mean)

        def explain(x: Floats) -> Attribution:
            z = self.columns(x)
            values, gappy = affine(z, weights, bias, 0.0), z[:, 1::2].any(axis=1)
            if gappy.any():
                values[gappy] = walk(x[gappy]).values
            return Attribution(self.value(x), base, values, np.where(gappy, SAMPLED, EXACT))

        return explain

    def _shapley(self, unknown: Bools, width: int) -> tuple[Floats, Floats]:
        """A complete row's values against a reference row that lacks these columns.

        They are linear in `row − reference` and in `reference − centre`: these are the matrices.
        Once it is settled which gaps the row has filled, the game is additive, so only the subsets
        of those fields are enumerated.
        """
        fields = self.columns.fields[::2]
        slopes, precision = self.weights[::2, 0], self.weights[::2, 1 : 1 + len(fields)]
        gaps = np.unique(fields[unknown])
        subsets = np.arange(2 ** len(gaps))[:, None] >> np.arange(len(gaps)) & 1 == 1
        filled, whole = subsets @ (gaps[:, None] == fields), ~np.isin(fields, gaps)
        given = np.tile(slopes, (len(subsets), 1))
        for row, left in zip(given, unknown & ~filled, strict=True):
            row -= np.linalg.solve(precision[left][:, left], slopes[left]) @ precision[left]
        inside = subsets.sum(axis=1, keepdims=True)
        outside = len(gaps) - inside
        # The chance that a gap's field comes next, or came last; then that another field is in too.
        turn = np.where(subsets, _SHARE[inside - 1, outside], -_SHARE[inside, outside - 1])
        later = np.where(subsets, _SHARE[inside, outside], -_SHARE[inside + 1, outside - 1])
        on_change, on_level = np.zeros((2, width, len(fields)))
        on_change[fields[whole], whole] = (_SHARE[inside, outside].T @ given)[0, whole]
        on_change[gaps] = turn.T @ (given * filled) + later.T @ (given * whole)
        on_level[gaps] = turn.T @ given
        return on_change, on_level


@kernel
def _marginalise(states: Floats, weights: Floats) -> Floats:
    """Gaussian elimination, one unknown column at a time."""
    size = len(weights) // 2
    out, gaps = states[:, 0].copy(), np.empty(size, np.int64)
    system = np.empty((size, size + 2))
    for r in range(len(states)):
        count = 0
        for c in range(size):
            if states[r, 1 + size + c]:
                gaps[count] = c
                count += 1
        for i in range(count):
            for j in range(i, count):
                system[i, j] = weights[2 * gaps[i], 1 + gaps[j]]
            system[i, count], system[i, count + 1] = weights[2 * gaps[i], 0], states[r, 1 + gaps[i]]
        for i in range(count):
            out[r] -= system[i, count] * system[i, count + 1] / system[i, i]
            for k in range(i + 1, count):
                factor = system[i, k] / system[i, i]
                for j in range(k, count + 2):
                    system[k, j] -= factor * system[i, j]
    return out


@kernel
def _walk(
    z: Floats,
    ends: Floats,
    values: Floats,
    walks: Walks,
    weights: Floats,
) -> None:
    """A walk follows `u` only for the columns that one of its two rows lacks.

    Until a gap opens or closes the score is linear, so only those steps solve a system.
    """
    orders, sources, reference, origins, starts, spans = walks
    size = len(weights) // 2
    gaps, unknown = np.empty(size, np.uint64), np.empty(size, np.bool_)
    u, shares = np.empty(size), np.empty(size)
    system, members = np.empty((size, size + 1)), np.empty(size, np.uint64)
    one, two = np.uint64(1), np.uint64(2)
    for r in range(len(z)):
        for walk in range(len(sources)):
            source, count = np.uint64(sources[walk]), 0
            for c in range(size):
                gaps[count], unknown[count] = c, reference[source, 2 * c + 1] != 0
                u[count] = origins[source, 1 + c]
                count += unknown[count] | (z[r, 2 * c + 1] != 0)
            _solve(gaps, unknown, count, weights, system, members, shares)
            score, before, last = origins[source, 0], starts[source], -1
            for step in range(orders.shape[1]):
                field, moved, toggled = np.uint64(orders[walk, step]), False, False
                for pair in range(spans[field] >> 1, spans[field + one] >> 1):
                    at = two * np.uint64(pair)
                    change = z[r, at] - reference[source, at]
                    score += change * weights[at, 0]
                    for i in range(count):
                        u[i] += change * weights[at, one + gaps[i]]
                    moved |= change != 0
                    if z[r, at + one] != reference[source, at + one]:
                        toggled = True
                        for i in range(count):
                            unknown[i] ^= two * gaps[i] == at
                if toggled:
                    _solve(gaps, unknown, count, weights, system, members, shares)
                output = score
                for i in range(count):
                    output -= shares[i] * u[i]
                if moved | toggled:
                    values[r, field] += output - before
                    before, last = output, orders[walk, step]
            if last >= 0:  # rounding must not keep a walk from ending at the row's output
                values[r, last] += ends[r] - before


@inlined
def _solve(
    gaps: Any,
    unknown: Bools,
    count: int,
    weights: Floats,
    system: Floats,
    members: Any,
    shares: Floats,
) -> None:
    """`inv(precision[M, M]) @ slopes[M]` for the gaps that are unknown, and 0 for the rest."""
    size = 0
    for i in range(count):
        members[size], shares[i] = i, 0.0
        size += unknown[i]
    for i in range(size):
        row = np.uint64(2) * gaps[members[i]]
        for j in range(size):
            system[i, j] = weights[row, np.uint64(1) + gaps[members[j]]]
        system[i, size] = weights[row, 0]
    for i in range(size):
        for k in range(i + 1, size):
            factor = system[i, k] / system[i, i]
            for j in range(k, size + 1):
                system[k, j] -= factor * system[i, j]
    for i in range(size - 1, -1, -1):
        rest = system[i, size]
        for j in range(i + 1, size):
            rest -= system[i, j] * shares[members[j]]
        shares[members[i]] = rest / system[i, i]
