"""Population stability: bins frozen at training, and the index that compares samples on them."""

from typing import Any, NamedTuple

import numpy as np

from solvent.fields.schema import UNSEEN, Field
from solvent.stats.auc import NotEvaluableError
from solvent.stats.lights import AMBER_P, RED_P, Light, light_of
from solvent.stats.proportions import effective_size
from solvent.values import Floats, Frozen

BANDS = (0.10, 0.25)
_MOST_CATEGORIES = 20


class Bins(Frozen):
    """In order: the ranges between `edges`, each of `codes`, missing, and unseen.

    A category field has one range, which holds its rarer categories.
    """

    edges: tuple[float, ...]
    codes: tuple[float, ...] = ()
    categorical: bool = False
    expected: tuple[float, ...] = ()
    """The training population's count in each bin. Weighted rows count by their effective size."""

    @classmethod
    def of(cls, column: Floats, field: Field | None = None, weight: Floats | None = None) -> "Bins":
        """Deciles of a field or of a score, or a field's commonest categories."""
        known = column[field.ordinary(column)] if field else column
        if field and field.kind == "category":
            counts = np.bincount(known[known != UNSEEN].astype(int))
            commonest = np.argsort(-counts, kind="stable")
            codes = tuple(sorted(commonest[:_MOST_CATEGORIES].tolist()))
            bins = cls(edges=(), codes=codes, categorical=True)
        else:
            deciles: Any = (
                np.quantile(known, np.arange(1, 10) / 10, method="lower") if len(known) else []
            )
            edges = tuple(np.unique(deciles).tolist())
            bins = cls(edges=edges, codes=field.special_codes if field else ())
        if weight is not None:
            weight = weight * effective_size(weight) / weight.sum()
        return bins.replace(expected=tuple(bins.count(column, weight).tolist()))

    def count(self, column: Floats, weight: Floats | None = None) -> Floats:
        """Rows per bin. A category that training never saw is given as `UNSEEN`."""
        at = np.searchsorted(self.edges, column)
        missing = len(self.edges) + 1 + len(self.codes)
        for k, code in enumerate(self.codes, len(self.edges) + 1):
            at[column == code] = k
        at[np.isnan(column)] = missing
        if self.categorical:
            at[column == UNSEEN] = missing + 1
        return np.bincount(at, weight, missing + 2).astype(float)


class Stability(NamedTuple):
    psi: float
    noise: float
    """The index that unchanged samples of these sizes stay under 95% of the time."""
    p: float
    """Of a G-test that nothing has changed. In small samples the index's own tail is too heavy."""

    def light(self, among: int = 1) -> Light:
        """Above a band and above the noise, with a `p` that holds for one of so many indices."""
        clear, p = self.psi > self.noise, self.p * among
        return light_of(
            amber=clear and self.psi > BANDS[0] and p < AMBER_P,
            red=clear and self.psi > BANDS[1] and p < RED_P,
        )


def stability(expected: Floats, actual: Floats) -> Stability:
    """The PSI of two sets of counts.

    A bin that is empty on one side gets half a row there, or the rows that the other side would
    lead one to expect if those are fewer: else each rare category would look like a shift.
    """
    from scipy.special import chdtrc, chdtri, rel_entr  # scoring starts faster without

    n, m = expected.sum(), actual.sum()
    if not (n and m):
        raise NotEvaluableError("there are no rows")
    used = (expected > 0) | (actual > 0)
    e = np.where(expected > 0, expected, np.minimum(actual * n / m, 0.5))[used]
    a = np.where(actual > 0, actual, np.minimum(expected * m / n, 0.5))[used]
    e, a = e / e.sum(), a / a.sum()
    counts, freedom = np.array([expected, actual])[:, used], max(len(e) - 1, 1)
    g = 2 * rel_entr(counts, np.outer([n, m], counts.sum(axis=0)) / (n + m)).sum()
    return Stability(
        psi=float(np.sum((a - e) * np.log(a / e))),
        noise=float((1 / n + 1 / m) * chdtri(freedom, 0.05)),
        p=float(chdtrc(freedom, max(g, 0))),
    )
