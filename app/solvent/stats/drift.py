"""Population stability: bins frozen at training, and the index that compares samples on them."""

from typing import Any, NamedTuple

import numpy as np

from solvent.fields.schema import UNSEEN, Field
from solvent.stats.auc import NotEvaluableError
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
    """The training population's count in each bin."""

    @classmethod
    def of(cls, column: Floats, field: Field | None = None, weight: Floats | None = None) -> "Bins":
        """Deciles of a field or of a score, or a field's commonest categories."""
        known = column[field.ordinary(column)] if field else column
        if field and field.kind == "category":
            commonest = np.argsort(-np.bincount(known.astype(int)), kind="stable")
            codes = tuple(sorted(commonest[:_MOST_CATEGORIES].tolist()))
            bins = cls(edges=(), codes=codes, categorical=True)
        else:
            deciles: Any = (
                np.quantile(known, np.arange(1, 10) / 10, method="lower") if len(known) else []
            )
            edges = tuple(np.unique(deciles).tolist())
            bins = cls(edges=edges, codes=field.special_codes if field else ())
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

    @property
    def level(self) -> int:
        """0, 1 or 2: how many of `BANDS` the index is above, if it is above the noise too."""
        return sum(self.psi > max(band, self.noise) for band in BANDS)


def stability(expected: Floats, actual: Floats) -> Stability:
    """The PSI of two sets of counts. A bin that is empty on one side gets half a row there."""
    from scipy.special import chdtri  # scoring imports this module, and starts faster without

    n, m = expected.sum(), actual.sum()
    if not (n and m):
        raise NotEvaluableError("there are no rows")
    used = (expected > 0) | (actual > 0)
    e, a = (np.where(counts > 0, counts, 0.5)[used] for counts in (expected, actual))
    e, a = e / e.sum(), a / a.sum()
    noise = (1 / n + 1 / m) * chdtri(max(used.sum() - 1, 1), 0.05)
    return Stability(float(np.sum((a - e) * np.log(a / e))), float(noise))
