"""Simulated economies, whose firms' PDs switch between a calm and a distressed regime."""

from typing import NamedTuple

import numpy as np
import polars as pl

from solvent.samples.portfolio import ids, with_gaps
from solvent.values import Floats

MEAN_RATIO, VOLATILITY_RATIO, PERSISTENCE = 3.7, 5.9, 0.8
DISTRESS_SHARE, STAY_DISTRESSED = 0.18, 7 / 8
ONSET = (1 - STAY_DISTRESSED) * DISTRESS_SHARE / (1 - DISTRESS_SHARE)
_FIRST_YEAR, _FIRMS = 2000, 24


class Switching(NamedTuple):
    """A row per economy and a column per period."""

    rates: Floats
    distress: Floats
    mean: Floats
    """Each economy's, in calm periods."""


class Economies(NamedTuple):
    firms: pl.DataFrame
    macro: pl.DataFrame
    distress: Floats


def switching(
    economies: int = 66,
    periods: int = 108,
    noise: float = 0.1,
    seed: int = 0,
    onset: Floats | float = ONSET,
) -> Switching:
    """The regime model, at the ratios that Hacibedel and Qu found. Rates can come out negative.

    `noise` is σ/μ, and `onset` the chance that distress starts after a calm period.
    """
    random, shape = np.random.default_rng(seed), (economies, periods)
    luck, chance = random.random(shape), np.broadcast_to(onset, shape)
    distress = (luck < DISTRESS_SHARE).astype(float)
    for t in range(1, periods):
        distress[:, t] = luck[:, t] < np.where(
            distress[:, t - 1], STAY_DISTRESSED, chance[:, t - 1]
        )
    shocks = noise * (1 + (VOLATILITY_RATIO - 1) * distress) * random.normal(size=shape)
    mean = 0.004 * np.exp(0.7 * random.normal(size=economies))
    level = 1 + (MEAN_RATIO - 1) * distress + _persistent(shocks, PERSISTENCE)
    return Switching(mean[:, None] * level, distress, mean)


def economies(count: int = 24, years: int = 25, seed: int = 0) -> Economies:
    """Distress follows dear money, credit booms, dear shares and indebted firms."""
    random, shape = np.random.default_rng([seed, 1]), (count, 4 * years)

    def cycle(rows: int = count) -> Floats:
        return _persistent(0.44 * random.normal(size=(rows, shape[1])), 0.9)

    world_rate, dollar = cycle(1), cycle(1)
    credit, shares, debt, cash, prices = (cycle() for _ in range(5))
    pressure = 0.7 * world_rate + 0.7 * credit + 0.4 * shares + 0.7 * debt - 0.3 * cash
    pressure += 0.8 * ((credit > 0.5) & (world_rate > 0))
    rates, distress, mean = switching(*shape, 0.1, seed, 1 / (1 + np.exp(3.9 - pressure)))
    emerging = (np.arange(count) >= count // 2)[:, None]
    banking = distress * (cycle() > 0.5)
    growth = 2 + 2 * emerging - (1.5 + emerging) * distress - 2 * banking

    quarters = [f"{_FIRST_YEAR + t // 4}Q{t % 4 + 1}" for t in range(shape[1])]
    keys = pl.DataFrame({"economy": [f"E{k + 1:02}" for k in range(count)]}).join(
        pl.DataFrame({"quarter": quarters}), how="cross", maintain_order="left_right"
    )
    columns = {
        "world_interest_rate": 2.5 + 1.5 * world_rate,
        "dollar_appreciation": 5 * dollar,
        "credit_gap": 6 * credit,
        "inflation": 2 + 2 * emerging + 1.5 * prices,
        "gdp_growth": growth + 1.5 * random.normal(size=shape),
        "price_to_earnings": 16 + 3.5 * shares,
        "banking_crisis": banking,
    }
    macro = keys.with_columns(
        pl.Series("income_group", np.where(emerging, "emerging", "advanced").repeat(shape[1])),
        *(pl.Series(n, np.broadcast_to(v, shape).ravel().round(2)) for n, v in columns.items()),
    )

    def by_firm(common: Floats | float, spread: float) -> Floats:
        lasting = spread * random.normal(size=(count, 1, _FIRMS))
        passing = spread / 10 * random.normal(size=(*shape, _FIRMS))
        return np.asarray(np.asarray(common)[..., None] + lasting + passing).ravel()

    cell = np.arange(keys.height).repeat(_FIRMS)
    firm = cell // shape[1] * _FIRMS + np.arange(len(cell)) % _FIRMS
    firms = keys[cell].with_columns(
        firm=ids("F", count * _FIRMS).gather(firm),
        sector=pl.Series(["industry", "services", "property"]).gather(firm % 3),
        pd=np.exp(by_firm(np.log(rates.clip(mean[:, None] / 10)), 0.4)).round(6),
        capital=with_gaps(np.exp(by_firm(6.0, 0.8)).round(1), random.random(len(cell)) < 0.05),
        debt_to_assets=by_firm(0.4 + 0.05 * debt, 0.06).round(3),
        cash_to_assets=np.exp(by_firm(-2.2 + 0.2 * cash, 0.3)).round(3),
    )
    return Economies(firms, macro, distress)


def _persistent(shocks: Floats, persistence: float) -> Floats:
    path = shocks.copy()
    path[:, 0] /= np.sqrt(1 - persistence**2)
    for t in range(1, path.shape[1]):
        path[:, t] += persistence * path[:, t - 1]
    return path
