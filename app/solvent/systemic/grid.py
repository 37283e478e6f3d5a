"""Variables of several economies, on one calendar."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from solvent.errors import InputError, suggestion
from solvent.fields.history import Panel, derive
from solvent.fields.periods import Frequency, period_label, periods_per_year, read_periods
from solvent.fields.schema import Derivation, Field, fold
from solvent.systemic.countries import match
from solvent.systemic.results import Series
from solvent.training.data.inference import derived_fields
from solvent.training.recipe import History
from solvent.values import Bools, Floats


@dataclass(frozen=True)
class Grid:
    """Each column has a row per economy and a place per period, with NaN for a gap."""

    economies: tuple[str, ...]
    """Empty for a table whose one row holds for all economies."""
    periods: range
    frequency: Frequency
    columns: Mapping[str, Floats] = field(default_factory=dict)
    derived: Mapping[str, Derivation] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.economies) or 1, len(self.periods)

    @property
    def per_year(self) -> int:
        return periods_per_year(self.frequency)

    @property
    def labels(self) -> list[str]:
        return [period_label(period, self.frequency) for period in self.periods]

    @property
    def panel(self) -> Panel:
        """For columns that have been flattened."""
        economies, periods = np.indices(self.shape).reshape(2, -1)
        return Panel(economies, periods)

    def find(self, name: str) -> str | None:
        """The grid's own spelling of a column."""
        return next((known for known in self.columns if fold(known) == fold(name)), None)

    def require(self, name: str) -> str:
        if (found := self.find(name)) is None:
            hint = suggestion(name, self.columns)
            raise InputError(f"The data has no column of numbers called '{name}'. {hint}")
        return found

    def __getitem__(self, name: str) -> Floats:
        return self.columns[self.require(name)]

    def spans(self, periods: Sequence[str], key: str) -> list[range]:
        """The places of each period, which may lie outside the grid, or be a longer one than its.

        `key` is for messages.
        """
        years = all(re.fullmatch(r"\d{4}(\.0+)?", period.strip()) for period in periods)
        length = self.per_year if years else 1
        numbers, _ = read_periods(periods, key, "year" if years else self.frequency)
        starts = (number * length - self.periods.start for number in numbers)
        return [range(start, start + length) for start in starts]

    def span(self, period: str, key: str) -> range:
        return self.spans([period], key)[0]

    def refined(self, frequency: Frequency) -> "Grid":
        """At a finer frequency. A value holds from its period's end until the next one's."""
        times = periods_per_year(frequency) // self.per_year
        start = (self.periods.start + 1) * times - 1
        columns = {name: values.repeat(times, axis=1) for name, values in self.columns.items()}
        periods = range(start, start + len(self.periods) * times)
        return replace(self, periods=periods, frequency=frequency, columns=columns)

    def adding(self, columns: Mapping[str, Floats]) -> "Grid":
        if twice := [name for name in columns if self.find(name)]:
            raise InputError(
                f"Two columns are called '{twice[0]}'. Rename one, in its file or under "
                "`columns` in a recipe."
            )
        return replace(self, columns={**self.columns, **columns})

    def aligned(self, economies: tuple[str, ...], periods: range) -> "Grid":
        """The same variables, for these economies and periods."""
        known = match(economies, self.economies) if self.economies else dict.fromkeys(economies, 0)
        rows = np.array([known.get(name, -1) for name in economies])
        places = np.array(periods) - self.periods.start
        inside = (rows >= 0)[:, None] & (places >= 0) & (places < len(self.periods))
        at = np.ix_(rows, places.clip(0, len(self.periods) - 1))
        columns = {name: np.where(inside, v[at], np.nan) for name, v in self.columns.items()}
        return replace(self, economies=economies, periods=periods, columns=columns)

    def with_history(self, names: Sequence[str], history: History) -> "Grid":
        """With the lags, changes and moving averages of these columns."""
        inputs = [Field(name=name) for name in names]
        fields = [
            f for f in derived_fields(inputs, history) if f.derived and f.name not in self.derived
        ]
        if not fields:
            return self
        x = derive(inputs, fields, np.column_stack([self[n].ravel() for n in names]), self.panel)
        grown = self.adding({f.name: x[:, j].reshape(self.shape) for j, f in enumerate(fields)})
        rules = {f.name: f.derived for f in fields if f.derived}
        return replace(grown, derived={**self.derived, **rules})

    def table(
        self, columns: Mapping[str, Floats], where: Bools, economy: str, time: str
    ) -> pl.DataFrame:
        """These cells in long form, economy by economy."""
        rows, places = np.nonzero(where)
        return pl.DataFrame(
            [
                pl.Series(economy, self.economies).gather(rows),
                pl.Series(time, self.labels).gather(places),
                *(pl.Series(name, v[where], nan_to_null=True) for name, v in columns.items()),
            ]
        )

    def series(self, values: Floats) -> Series:
        """For each economy that has a value."""
        return {
            economy: [None if np.isnan(value) else value for value in row.tolist()]
            for economy, row in zip(self.economies, values, strict=True)
            if not np.isnan(row).all()
        }


def last_known(known: Bools) -> np.ndarray:
    """The place of each row's last true cell, or -1."""
    return np.asarray(np.where(known, np.arange(known.shape[1]), -1).max(axis=1))


def listed(names: Sequence[str]) -> str:
    """Names such as "Korea, Rep." are parted by semicolons."""
    shown, more = names[:8], f" and {len(names) - 8} more" if len(names) > 8 else ""
    return ("; " if any("," in name for name in shown) else ", ").join(shown) + more
