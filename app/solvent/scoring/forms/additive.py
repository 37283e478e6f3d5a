"""A sum of one term per field: logistic models, scorecards and linear SVMs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from solvent.fields.curves import Curve, weighted_sum
from solvent.fields.encoder import Encoder
from solvent.kernels import kernel
from solvent.scoring.forms.base import EXACT, Attribution, Explainer, Form
from solvent.values import Floats


class Additive(Form):
    kind: str = "additive"
    terms: Encoder
    """One curve for each field, in order."""
    intercept: float

    @classmethod
    def of(
        cls, curves: Sequence[Curve], weights: Iterable[float], intercept: float, width: int
    ) -> "Additive":
        """A linear model on these curves, for a schema of `width` fields."""
        parts: defaultdict[int, tuple[list[Curve], list[float]]] = defaultdict(lambda: ([], []))
        for curve, weight in zip(curves, weights, strict=True):
            parts[curve.field][0].append(curve)
            parts[curve.field][1].append(float(weight))
        terms = Encoder.of([weighted_sum(j, *parts[j]) for j in range(width)])
        return cls(terms=terms, intercept=float(intercept))

    def value(self, x: Floats) -> Floats:
        return self.terms.total(x, self.intercept)

    def explainer(self, reference: Floats) -> Explainer:
        means = self.terms(reference).mean(axis=0)
        base = self.intercept + float(means.sum())

        def explain(x: Floats) -> Attribution:
            terms = self.terms(x)
            return Attribution(_centre(terms, means, self.intercept), base, terms, EXACT)

        return explain


@kernel
def _centre(terms: Floats, means: Floats, intercept: float) -> Floats:
    """Take the means off the terms, and give the totals that they had."""
    totals = np.empty(len(terms))
    for row in range(len(terms)):
        total = intercept
        for j in range(terms.shape[1]):
            total += terms[row, j]
            terms[row, j] -= means[j]
        totals[row] = total
    return totals
