"""A history taken one period at a time, which is where the economy's effect shows in full."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from solvent.training.sample import Sample
from solvent.values import Floats, Ints


@dataclass(frozen=True)
class NextPeriods:
    """Each row at risk, labelled by whether the very next period brings a default."""

    sample: Sample
    """Its groups are the entities."""
    periods: Ints
    horizon: int

    def for_training(self, last: int, entities: Ints | None) -> "NextPeriods | None":
        """What the labels of the training rows cover: these entities, up to `last`'s horizon.

        The macro fields take the next period's values, since its defaults go with those.
        """
        rows, x = self.sample, self.sample.x.copy()
        for j, field in enumerate(rows.fields):
            if field.macro:
                known = field.ordinary(x[:, j])
                x[known, j] += _moves(x[known, j], self.periods[known])
        kept = ~np.isnan(rows.y) & (rows.weight > 0) & (self.periods < last + self.horizon)
        if entities is not None:
            kept &= np.isin(rows.groups, entities)
        if len(np.unique(rows.y[kept])) < 2:
            return None
        rows = replace(rows, x=x).rows(kept)
        rows = replace(rows, weight=rows.weights_at(None))
        return replace(self, sample=rows, periods=self.periods[kept])


def _moves(values: Floats, periods: Ints) -> Floats:
    """For each row, how the median changes by the next period. A loan may have no row there."""
    levels = pl.DataFrame({"period": periods, "value": values}).group_by("period").median()
    now, then = (
        pl.Series(at).replace_strict(levels["period"], levels["value"], default=None)
        for at in (periods, periods + 1)
    )
    return (then - now).fill_null(0.0).to_numpy()
