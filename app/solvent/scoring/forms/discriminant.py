"""Linear discriminant analysis, with unknown columns marginalised out."""

from math import comb

import numpy as np

from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.kernels import kernel
from solvent.scoring.forms.base import EXACT, SAMPLED, Attribution, Explainer
from solvent.scoring.forms.sampled import Sampled, affine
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
