"""Logistic regression on a scorecard's columns, in time that grows with rows × fields.

Newton's method would square the thousands of columns that a wide file has. But a row's value in
each field is one of a few nodes, or lies between two, so the columns are `rows @ at_nodes`, with
both factors sparse.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize

from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.stats.odds import sigmoid
from solvent.training.sample import Sample
from solvent.values import Floats, Ints


class BinnedLogistic:
    """`curves` are in the order of their fields, and flat beyond their edges."""

    def __init__(self, sample: Sample, curves: Sequence[Curve], signs: Sequence[int]) -> None:
        self._sample, self._signs = sample, np.array(signs)
        encoder = Encoder.of(curves)
        used, starts = np.unique(encoder.fields, return_index=True)
        self._spans = [*map(slice, starts, [*starts[1:], len(curves)])]
        located = [
            _locate(np.ascontiguousarray(sample.x[:, j]), curves[span])
            for j, span in zip(used, self._spans, strict=True)
        ]
        sizes = [len(nodes) for nodes, _, _ in located]
        firsts = np.cumsum([0, *sizes])
        grid = np.zeros((max(sizes), len(sample.fields)))
        for j, (nodes, _, _) in zip(used, located, strict=True):
            grid[: len(nodes), j] = nodes
        at = np.vstack([at + first for (_, at, _), first in zip(located, firsts, strict=False)])
        shares = np.vstack([shares for _, _, shares in located])
        self._rows = sparse.csr_array(
            (shares.T.ravel(), at.T.astype(np.int32).ravel(), np.arange(len(sample) + 1) * len(at)),
            shape=(len(sample), firsts[-1]),
        )
        masses = np.split(self._rows.T @ sample.weight / sample.weight.sum(), firsts[1:-1])
        values = encoder(grid)
        blocks = [values[:size, span] for size, span in zip(sizes, self._spans, strict=True)]
        means = [mass @ block for mass, block in zip(masses, blocks, strict=True)]
        centred = [block - mean for block, mean in zip(blocks, means, strict=True)]
        self._means, self._at_nodes = np.concatenate(means), _diagonal(centred)
        self._covariances = [(c.T * mass) @ c for c, mass in zip(centred, masses, strict=True)]

    def solve(self, penalty: float) -> tuple[Floats, float]:
        """Minimise `Σ weight × loss + ½ penalty |w|²`; the weights and the intercept."""
        y, weight, rate = self._sample.y, self._sample.weight, self._sample.rate
        bend = weight.sum() * rate * (1 - rate)
        to_weights, unit = self._whitening(bend, penalty), 1 / np.sqrt(bend)
        prior = np.log(rate / (1 - rate))

        def evaluate(u: Floats) -> tuple[float, Floats]:
            w = to_weights @ u[:-1]
            f = self._rows @ (self._at_nodes @ w) + prior + unit * u[-1]
            residuals = weight * (sigmoid(f) - y)
            pull = self._at_nodes.T @ (self._rows.T @ residuals) + penalty * w
            loss = weight @ (np.logaddexp(0, f) - y * f) + penalty * (w @ w) / 2
            return float(loss), np.append(to_weights.T @ pull, unit * residuals.sum())

        held = np.append(self._signs, 0)
        bounds = Bounds(np.where(held > 0, 0, -np.inf), np.where(held < 0, 0, np.inf))
        # After whitening, the gradient is in standard errors.
        options = {"gtol": 1e-3, "ftol": 1e-13, "maxiter": 2000}
        u = minimize(
            evaluate,
            np.zeros(len(held)),
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options=options,
        ).x
        weights = to_weights @ u[:-1]
        return weights, float(prior + unit * u[-1] - self._means @ weights)

    def _whitening(self, bend: float, penalty: float) -> sparse.csr_array:
        """From unknowns in which each field's loss is round, to the weights.

        A sign must stay a bound on one unknown, so a field that has one is only scaled.
        """
        blocks = []
        for span, covariance in zip(self._spans, self._covariances, strict=True):
            hessian = bend * covariance + (penalty + 1e-9 * bend) * np.eye(len(covariance))
            if self._signs[span].any():
                blocks.append(np.diag(hessian.diagonal() ** -0.5))
            else:
                blocks.append(np.linalg.inv(np.linalg.cholesky(hessian)).T)
        return _diagonal(blocks)


def _diagonal(blocks: Sequence[Floats]) -> sparse.csr_array:
    return sparse.block_diag([sparse.coo_array(block) for block in blocks], "csr")


def _locate(column: Floats, curves: Sequence[Curve]) -> tuple[Floats, Ints, Floats]:
    """A field's nodes; then, for each row, the one or two that make it up, and their shares."""
    edges = np.unique([edge for curve in curves for edge in curve.edges])
    codes = np.unique([code for curve in curves for code in curve.codes])
    # A node that is a code would read as that code, so it moves into its bin by the least step.
    starts = np.where(np.isin(edges, codes), edges + np.spacing(np.abs(edges) + 1e-290), edges)
    lowest = np.concatenate([edges, codes, [0.0]]).min()
    nodes = np.concatenate([[lowest - abs(lowest) - 2], starts, codes, [np.nan]])
    at, coded = edges.searchsorted(column, "right"), np.isin(column, codes)
    at[coded] = 1 + len(edges) + codes.searchsorted(column[coded])
    at[np.isnan(column)] = len(nodes) - 1
    if not any(any(curve.slopes) for curve in curves):
        return nodes, at[None], np.ones((1, len(at)))
    between, onward = (at > 0) & (at < len(edges)), np.zeros(len(at))
    onward[between] = (column[between] - edges[at[between] - 1]) / np.diff(edges)[at[between] - 1]
    return nodes, np.array([at, at + between]), np.array([1 - onward, onward])
