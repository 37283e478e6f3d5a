"""Linear discriminant analysis, with unknown columns marginalised out."""

from collections import defaultdict
from functools import cached_property, lru_cache
from math import comb
from typing import NamedTuple

import numpy as np

from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.kernels import inlined, kernel
from solvent.scoring.forms.base import EXACT, SAMPLED, Attribution, Explainer
from solvent.scoring.forms.sampled import Sampled, Walks, affine
from solvent.values import Bools, Floats, Ints

_MOST_SUBSETS = 1 << 14
"""If the reference rows' gaps have more subsets than this, complete rows are sampled too."""
_SHARE = np.array([[1 / ((a + b + 1) * comb(a + b, a)) for b in range(16)] for a in range(16)])
_KEPT = 1 << 21
"""The maps that an explainer keeps, in numbers."""


class _Map(NamedTuple):
    """From rows' centred columns to their SHAP values."""

    weights: Floats
    bias: Floats

    def __call__(self, centred: Floats) -> Floats:
        return affine(centred, self.weights, self.bias, 0.0)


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

    def explainer(self, reference: Floats) -> Explainer:
        """Given which columns a row lacks, its values are affine in the rest. A file has few such
        patterns, so the map of each is kept.
        """
        walks, size, width = self.walks(reference), len(self.centre), self.orders.shape[1]
        theirs, they_lack = self._split(walks.reference)
        base, exact = float(walks.starts.mean()), self._exact(theirs, they_lack, width)
        kept: int = _KEPT // (size * width) + 1

        @lru_cache(kept)
        def sampled(pattern: bytes) -> _Map:
            unknown = np.frombuffer(pattern, np.bool_)
            return _Map(*_walk(unknown, theirs, they_lack, walks, self._slopes, self._precision))

        walked = sampled(bytes(size))  # even if unused: it loads the kernel before any request
        complete = exact or walked

        def explain(x: Floats) -> Attribution:
            centred, unknown = self._split(self.columns(x))
            values = complete(centred)
            gappy, alike = unknown.any(axis=1), defaultdict(list)
            for row in np.flatnonzero(gappy).tolist():
                alike[unknown[row].tobytes()].append(row)
            for pattern, rows in alike.items():
                values[rows] = sampled(pattern)(centred[rows])
            method = np.where(gappy, SAMPLED, EXACT) if exact else SAMPLED
            return Attribution(self.value(x), base, values, method)

        return explain

    @cached_property
    def _slopes(self) -> Floats:
        return self.weights[::2, 0].copy()

    @cached_property
    def _precision(self) -> Floats:
        return self.weights[::2, 1 : 1 + len(self.centre)].copy()

    def _split(self, z: Floats) -> tuple[Floats, Bools]:
        """The values, less the centre; and which are unknown."""
        return z[:, ::2] - self.centre, z[:, 1::2] != 0

    def _exact(self, theirs: Floats, they_lack: Bools, width: int) -> _Map | None:
        """The map of complete rows, unless the reference rows have too many gaps."""
        fields = self.columns.fields[::2]
        patterns, at = np.unique(they_lack, axis=0, return_inverse=True)
        if sum(2 ** len({*fields[unknown]}) for unknown in patterns) > _MOST_SUBSETS:
            return None
        weights, bias = np.zeros((len(fields), width)), np.zeros(width)
        for k, unknown in enumerate(patterns):
            share, mean = np.mean(at == k), theirs[at == k].mean(axis=0)
            on_change, on_level = self._shapley(unknown, width)
            weights += share * on_change.T
            bias += share * (on_level - on_change) @ mean
        return _Map(weights, bias)

    def _shapley(self, unknown: Bools, width: int) -> tuple[Floats, Floats]:
        """A complete row's values against a reference row that lacks these columns.

        They are linear in `row − reference` and in `reference − centre`: these are the matrices.
        Once it is settled which gaps the row has filled, the game is additive, so only the subsets
        of those fields are enumerated.
        """
        fields = self.columns.fields[::2]
        gaps = np.unique(fields[unknown])
        subsets = np.arange(2 ** len(gaps))[:, None] >> np.arange(len(gaps)) & 1 == 1
        filled, whole = subsets @ (gaps[:, None] == fields), ~np.isin(fields, gaps)
        lacking = unknown & ~filled
        given = np.array([_slopes_without(row, self._slopes, self._precision) for row in lacking])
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
        _eliminate(system, count, count + 2)
        for i in range(count):
            out[r] -= system[i, count] * system[i, count + 1] / system[i, i]
    return out


@kernel
def _walk(
    row_lacks: Bools,
    reference: Floats,
    they_lack: Bools,
    walks: Walks,
    slopes: Floats,
    precision: Floats,
) -> tuple[Floats, Floats]:
    """The mean credits of the walks to any row that lacks these columns."""
    size, (count, width) = len(slopes), walks.orders.shape
    # The bias is kept by column until the end, since a running sum does not vectorise.
    weights, bias = np.zeros((width, size)), np.zeros((width, size))
    for walk, source in enumerate(walks.sources):
        theirs, unknown, taken = reference[source].copy(), they_lack[source].copy(), np.zeros(size)
        given = _slopes_without(unknown, slopes, precision)
        for field in walks.orders[walk]:
            own = range(np.uint64(walks.spans[field] >> 1), np.uint64(walks.spans[field + 1] >> 1))
            toggled = False
            for c in own:
                toggled |= unknown[c] != row_lacks[c]
                unknown[c] = row_lacks[c]
            if toggled:  # a gap opens or closes, which changes every slope
                before, given = given, _slopes_without(unknown, slopes, precision)
                for c in range(size):
                    weights[field, c] += (given[c] - before[c]) * taken[c]
                    bias[field, c] += (given[c] - before[c]) * theirs[c]
            for c in own:
                weights[field, c] += given[c]
                bias[field, c] -= given[c] * theirs[c]
                taken[c], theirs[c] = 1.0, 0.0
    return np.ascontiguousarray(weights.T) / count, bias.sum(axis=1) / count


@kernel
def _slopes_without(unknown: Bools, slopes: Floats, precision: Floats) -> Floats:
    """The slopes of the discriminant that leaves these columns out."""
    gaps, given = np.flatnonzero(unknown), slopes.copy()
    count = len(gaps)
    system = np.empty((count, count + 1))
    for i in range(count):
        for j in range(i, count):
            system[i, j] = precision[gaps[i], gaps[j]]
        system[i, count] = slopes[gaps[i]]
    _eliminate(system, count, count + 1)
    for i in range(count - 1, -1, -1):
        share, gap = system[i, count] / system[i, i], gaps[i]
        for k in range(i):
            system[k, count] -= share * system[k, i]
        for c in range(len(given)):
            given[c] -= share * precision[gap, c]
    return given


@inlined
def _eliminate(system: Floats, rows: int, columns: int) -> None:
    """Gaussian elimination. The system is symmetric, so only its upper triangle is read."""
    for i in range(rows):
        for k in range(i + 1, rows):
            factor = system[i, k] / system[i, i]
            for j in range(k, columns):
                system[k, j] -= factor * system[i, j]
