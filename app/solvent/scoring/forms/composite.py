"""Forms made of other forms. Calibrators, bags and both kinds of pool are built from these two."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import numpy as np

from solvent.scoring.forms.additive import Additive
from solvent.scoring.forms.base import RESCALED, AnyForm, Attribution, Explainer, Form
from solvent.scoring.forms.trees import Trees
from solvent.stats.odds import logit, sigmoid
from solvent.values import Floats, Ints


class Sum(Form):
    """`intercept + Σ weight × part`. Attributions pass through it unchanged in kind."""

    kind: str = "sum"
    parts: tuple[AnyForm, ...]
    weights: tuple[float, ...]
    intercept: float = 0.0

    def value(self, x: Floats) -> Floats:
        return self._add([part.value(x) for part in self.parts]) + self.intercept

    def explainer(self, reference: Floats) -> Explainer:
        explainers = [part.explainer(reference) for part in self.parts]

        def explain(x: Floats) -> Attribution:
            outputs, bases, values, methods = zip(*[e(x) for e in explainers], strict=True)
            method = _most_approximate(methods)
            base = float(self._add(bases)) + self.intercept
            return Attribution(self._add(outputs) + self.intercept, base, self._add(values), method)

        return explain

    def _add(self, terms: Iterable[Floats]) -> Floats:
        """Into the first term: each part's arrays are made afresh."""
        total, *rest = [t if w == 1 else w * t for w, t in zip(self.weights, terms, strict=True)]
        for term in rest:
            total += term
        return total


def _most_approximate(methods: Sequence[int | Ints]) -> int | Ints:
    if not any(isinstance(method, np.ndarray) for method in methods):
        return int(max(methods))
    return np.asarray(np.max(np.broadcast_arrays(*methods), axis=0))


class Link(Form):
    """Turns a probability into log-odds, or back. Attributions are rescaled to add up."""

    kind: str = "link"
    inner: AnyForm
    function: Literal["logit", "sigmoid"]
    clip: float = 1e-6
    """A probability is kept this far from 0 and 1 before the logit."""

    def apply(self, f: Floats) -> Floats:
        return logit(f, self.clip) if self.function == "logit" else sigmoid(f)

    def value(self, x: Floats) -> Floats:
        return self.apply(self.inner.value(x))

    def explainer(self, reference: Floats) -> Explainer:
        inner = self.inner.explainer(reference)

        def explain(x: Floats) -> Attribution:
            f, mean, values, method = inner(x)
            below, base, above = self.apply(mean + np.array([-1e-7, 0.0, 1e-7]))
            output, gap = self.apply(f), f - mean
            slope = np.full(len(f), (above - below) / 2e-7)
            np.divide(output - base, gap, out=slope, where=np.abs(gap) > 1e-7)
            # The stretch can be large, so what single-precision tables left over goes first.
            size = np.abs(values)
            total = size.sum(axis=1)
            left = np.divide(gap - values.sum(axis=1), total, out=total, where=total > 0)
            values = (values + size * left[:, None]) * slope[:, None]
            return Attribution(output, float(base), values, np.maximum(method, RESCALED))

        return explain


def combine(forms: Iterable[Form], weights: Iterable[float], intercept: float = 0.0) -> Form:
    """`intercept + Σ weight × form`, with all additive parts merged, and all trees."""
    whole = Sum(parts=tuple(forms), weights=tuple(weights), intercept=intercept)
    terms = list(_flatten(whole, 1.0))
    intercept = sum(w * form.intercept for form, w in terms if isinstance(form, Sum | Additive))
    parts = [(form, w) for form, w in terms if not isinstance(form, Sum | Additive | Trees)]
    if trees := [(form, w) for form, w in terms if isinstance(form, Trees)]:
        parts.append((Trees.merge(trees), 1.0))
    if additive := [(form.terms.curves, w) for form, w in terms if isinstance(form, Additive)]:
        curves, scales = zip(*[(c, w) for curves, w in additive for c in curves], strict=True)
        parts.append((Additive.of(curves, scales, 0.0, len(additive[0][0])), 1.0))
    return Sum(
        parts=tuple(form for form, _ in parts),
        weights=tuple(w for _, w in parts),
        intercept=intercept,
    )


def _flatten(form: Form, weight: float) -> Iterator[tuple[Form, float]]:
    """Every form that carries weight, sums included, for their intercepts."""
    yield form, weight
    if isinstance(form, Sum):
        for part, inner in zip(form.parts, form.weights, strict=True):
            if inner:
                yield from _flatten(part, weight * inner)
