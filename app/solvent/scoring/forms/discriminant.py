"""Linear discriminant analysis, with unknown columns marginalised out."""

import numpy as np

from solvent.fields.curves import Curve, Encoder
from solvent.kernels import kernel
from solvent.scoring.forms.additive import Additive
from solvent.scoring.forms.base import EXACT, SAMPLED, Attribution, Explainer
from solvent.scoring.forms.sampled import Sampled
from solvent.values import Floats, Ints


class Discriminant(Sampled):
    """With `u = precision @ (z − centre)`, leaving out the columns `M` takes
    `slopes[M] @ inv(precision[M, M]) @ u[M]` off the score, whatever `z[M]` holds.

    So columns come in pairs, a value and whether it is unknown, and the state is the score, `u`
    and those flags.
    """

    kind: str = "discriminant"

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
        return cls(columns=columns, weights=weights, bias=bias, orders=orders)

    def head(self, states: Floats) -> Floats:
        return _marginalise(states, self.weights)

    def explainer(self, reference: Floats) -> Explainer:
        """A reference row's gaps are held at their expected values, which leaves its score as it
        is and makes the game additive for a complete row."""
        z, slopes = self.columns(reference), self.weights[::2, 0]
        precision = self.weights[::2, 1 : 1 + len(slopes)]
        for row, state in zip(z, self.states(z), strict=True):
            gaps = np.flatnonzero(row[1::2])
            row[2 * gaps] -= np.linalg.solve(precision[np.ix_(gaps, gaps)], state[1 + gaps])
        z[:, 1::2] = 0
        walk, width = self.walker(z), reference.shape[1]
        base = walk(reference[:1]).base  # which also loads the kernels, before any request
        terms = Additive.of(self.columns.curves[::2], slopes, 0.0, width).terms
        means = self.columns.by_field(z.mean(axis=0) * self.weights[:, 0], width)

        def explain(x: Floats) -> Attribution:
            values, gappy = terms(x) - means, self.columns(x)[:, 1::2].any(axis=1)
            if gappy.any():
                values[gappy] = walk(x[gappy]).values
            return Attribution(self.value(x), base, values, np.where(gappy, SAMPLED, EXACT))

        return explain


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
