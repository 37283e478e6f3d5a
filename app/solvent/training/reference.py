"""The rows that SHAP values are measured against. They stand for borrowers, and are none."""

import hashlib
from dataclasses import dataclass

import numpy as np

from solvent.scoring.forms.base import EXACT, Form
from solvent.stats.odds import bounded, sigmoid
from solvent.values import Floats, Ints

_ALIKE = 16
"""The borrowers of similar PD whose values are shuffled among each other."""
_DRAWS = 200
_MOST_ROWS = 100_000


@dataclass(frozen=True)
class Population:
    """Training rows in random order, enough to stand for all of them."""

    x: Floats
    pd: Floats
    weight: Floats

    @classmethod
    def drawn(cls, form: Form, x: Floats, weight: Floats, seed: int) -> "Population":
        some = np.random.default_rng(seed).permutation(len(x))[:_MOST_ROWS]
        x = x[some]
        return cls(x, sigmoid(bounded(form.value(x))), weight[some])

    def reference(self, form: Form) -> Floats:
        return reference_rows(form, self.x, self.pd, self.weight)


def reference_rows(form: Form, x: Floats, pd: Floats, weight: Floats) -> Floats:
    """Made-up rows in order of rising PD, in which each field has the population's distribution.

    A bundle is copied to wherever it is served, and no purge reaches it there.
    """
    # Exact attributions cost the same for any number of reference rows; the others do not.
    count = 256 if np.all(form.explainer(x[:1])(x[:8]).method == EXACT) else 64
    chosen = spread(pd, weight, count)
    # Only who has the rows can repeat the shuffle. With the recipe's seed, anyone could undo it.
    random = np.random.default_rng(list(hashlib.sha256(x[chosen].tobytes()).digest()))
    parts = np.array_split(x[chosen], max(len(np.unique(chosen)) // _ALIKE, 1))
    rows = np.concatenate([_shuffled(part, random) for part in parts])
    return np.asarray(rows[np.argsort(form.value(rows), kind="stable")])


def spread(pd: Floats, weight: Floats, count: int) -> Ints:
    """Rows at even steps up the population's PDs, so that a few stand for all of it."""
    order = np.argsort(pd, kind="stable")
    steps = (np.arange(count) + 0.5) / count * weight.sum()
    return np.asarray(order[np.cumsum(weight[order]).searchsorted(steps)])


def _shuffled(rows: Floats, random: np.random.Generator) -> Floats:
    """Each column in an order of its own, drawn again while some row comes out whole.

    One always may where fields have few values, but then many borrowers share it.
    """
    real, best, fewest = {row.tobytes() for row in rows}, rows, len(rows) + 1
    for _ in range(_DRAWS):
        drawn = random.permuted(rows, axis=0)
        if (whole := sum(row.tobytes() in real for row in drawn)) < fewest:
            best, fewest = drawn, whole
        if not fewest:
            break
    return best
