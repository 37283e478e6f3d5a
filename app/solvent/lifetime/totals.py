"""A portfolio's totals by stage, segment and scenario. They add up over the parts of a file."""

from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import polars as pl

from solvent.lifetime.plan import LifetimePlan
from solvent.notes import Note
from solvent.values import Bools, Floats

_KEYS = ("by", "value")
_OWN = ("all", "stage", "scenario")


@dataclass(frozen=True)
class LossTotals:
    sums: pl.DataFrame
    """For all the loans, each stage and each segment: their count, and each figure's sum."""
    marginal: list[Floats]
    """By scenario, the sum of the loans' marginal PDs in each period."""
    refused: int
    ids: tuple[np.ndarray, ...] = ()
    """For each part, the hashes of its loans' ids."""

    @classmethod
    def of(
        cls, figures: pl.DataFrame, segments: pl.DataFrame, usable: Bools, marginal: list[Floats]
    ) -> "LossTotals":
        groups = [("all", pl.repeat("all", figures.height, eager=True))]
        if "stage" in figures:
            groups.append(("stage", figures["stage"].cast(pl.String)))
        for column in segments:
            # A book often has a `stage` of its own: the one that was last reported.
            by = f"{column.name} (in the file)" if column.name in _OWN else column.name
            groups.append((by, column.fill_null("(missing)")))
        numbers = figures.select(pl.col(pl.Float64), loans=pl.lit(1, pl.Int64))
        parts = [
            numbers.with_columns(by=pl.lit(by), value=values).filter(usable)
            for by, values in groups
        ]
        return cls(_summed(parts), marginal, int((~usable).sum()))

    def __add__(self, other: "LossTotals") -> "LossTotals":
        marginal = [
            np.array([a + b for a, b in zip_longest(ours, theirs, fillvalue=0.0)])
            for ours, theirs in zip(self.marginal, other.marginal, strict=True)
        ]
        sums, refused = _summed([self.sums, other.sums]), self.refused + other.refused
        return LossTotals(sums, marginal, refused, self.ids + other.ids)

    @property
    def notes(self) -> list[Note]:
        ids = pl.Series(np.concatenate(self.ids) if self.ids else [])
        repeated = len(ids) - ids.n_unique()
        text = f"Rows that repeat an id, and are counted again: {repeated:,}."
        return [Note("repeated_ids", text)] if repeated else []

    @property
    def loans(self) -> int:
        return int(self.sums.filter(by="all")["loans"].sum())

    def table(self, plan: LifetimePlan) -> pl.DataFrame:
        """Mean PDs and, given exposures, their sum, the expected loss and its share of them."""
        figures = [
            name for name in ("pd_12m", "pd_lifetime", "exposure", "ecl") if name in self.sums
        ]
        whole = self.sums.filter(by="all")
        scenarios = [
            whole.with_columns(
                *(
                    pl.lit(whole[f"{s.name}:{name}"]).alias(name)
                    for name in figures
                    if name != "exposure"
                ),
                by=pl.lit("scenario"),
                value=pl.lit(s.name),
            )
            for s in plan.scenarios
            if len(plan.scenarios) > 1
        ]
        place = pl.col("by").replace_strict({"all": 0, "stage": 1}, default=2)
        table = pl.concat([self.sums.sort(place, *_KEYS), *scenarios]).select(
            *_KEYS, "loans", *figures
        )
        table = table.with_columns(pl.col("pd_12m", "pd_lifetime") / pl.col("loans"))
        if "ecl" in table:
            table = table.with_columns(coverage=(pl.col("ecl") / pl.col("exposure")).fill_nan(None))
        return table


def _summed(parts: list[pl.DataFrame]) -> pl.DataFrame:
    whole = pl.concat(parts, how="diagonal")
    return whole.group_by(_KEYS, maintain_order=True).sum()
