"""The borrowers whom one version scored in one period, each counted once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from solvent.scoring.scorer import Scorer
from solvent.values import Bools, Floats, Ints

_ROW = np.dtype(
    [
        ("borrower", "i8"),
        ("pd", "f8"),
        ("y", "f8"),
        ("challenger", "f4"),
        ("challenger_pd", "f8"),
        ("month", "i4"),
    ]
)
NOBODY = -1
"""In place of the hash of an id, for a decision that had none. No hash is negative."""


@dataclass(frozen=True)
class Cohort:
    scorer: Scorer
    decisions: int
    latest: np.ndarray
    """Each borrower's last decision."""
    known: np.ndarray
    """Each borrower's last decision with an outcome, in the first month that has one.

    A defaulter's last decision of a year is the one just before the default, so taking that one
    would count up to two years' defaults against one year's PD.
    """
    counts: list[Floats]
    """Of `latest`, in each field's bins."""

    @property
    def grades(self) -> Ints:
        return self.scorer.bundle.scale.grade(self.latest["pd"])


class CohortBuilder:
    """Takes decisions a part at a time, newest first, and keeps a few numbers of each."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self._bins = scorer.bundle.baseline.fields
        self._counts = [np.zeros(len(bins.expected)) for bins in self._bins]
        self._latest: list[np.ndarray] = []
        self._known: list[np.ndarray] = []
        self._seen: set[int] = set()
        self._decisions = 0

    def add(
        self,
        borrowers: Sequence[str | None] | pl.Series,
        pd: ArrayLike,
        y: ArrayLike,
        challenger: ArrayLike,
        challenger_pd: ArrayLike,
        cells: Floats,
        month: ArrayLike = 0,
    ) -> None:
        """What is not known is None or NaN. `challenger` is its version."""
        rows = np.empty(len(borrowers), _ROW)
        ids = pl.Series(borrowers, dtype=pl.String)
        rows["borrower"] = ids.hash().to_numpy() >> 1
        rows["borrower"][(ids.fill_null("") == "").to_numpy()] = NOBODY
        rows["pd"], rows["y"], rows["month"] = pd, y, month
        rows["challenger"], rows["challenger_pd"] = challenger, challenger_pd
        first = _first(rows)
        named = rows["borrower"][first & (rows["borrower"] != NOBODY)].tolist()
        if again := self._seen.intersection(named):
            first &= ~np.isin(rows["borrower"], list(again))
        self._seen.update(named)
        for counts, bins, column in zip(self._counts, self._bins, cells.T[:, first], strict=True):
            counts += bins.count(column)
        self._latest.append(rows[first])
        self._known.append(rows[~np.isnan(rows["y"])])
        self._decisions += len(rows)

    def cohort(self) -> Cohort:
        latest, known = np.concatenate(self._latest), np.concatenate(self._known)
        known = known[np.argsort(known["month"], kind="stable")]
        known = known[_first(known)]
        return Cohort(self.scorer, self._decisions, latest, known, self._counts)


def _first(rows: np.ndarray) -> Bools:
    """Each borrower's first row, and every row that has no borrower."""
    first: Bools = rows["borrower"] == NOBODY
    first[np.unique(rows["borrower"], return_index=True)[1]] = True
    return first
