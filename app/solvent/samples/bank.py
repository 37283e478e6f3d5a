"""A simulated panel of banks. `default` is a failure in the next year, and ends a bank's rows."""

import numpy as np
import polars as pl

from solvent.samples.portfolio import Simulated, ids, with_outcomes

_YEARS = np.arange(2013, 2025)


def bank(rows: int = 9_000, seed: int = 0) -> Simulated:
    """`rows` counts bank-years before the failed banks leave."""
    random = np.random.default_rng(seed)
    shape = (rows // len(_YEARS), len(_YEARS))

    def persistent() -> np.ndarray:
        path = random.normal(size=shape)
        for year in range(1, shape[1]):
            path[:, year] = 0.75 * path[:, year - 1] + 0.66 * path[:, year]
        return path

    health = persistent()

    def ratio(loading: float) -> np.ndarray:
        return np.asarray(loading * health + np.sqrt(1 - loading**2) * persistent()).ravel()

    columns = {
        "tier1_capital": (12 + 2.8 * ratio(0.6)).clip(0.5),
        "provisions": np.exp(-0.2 + 0.55 * ratio(-0.6)),
        "bad_loans": np.exp(1.2 + 0.55 * ratio(-0.6)),
        "return_on_assets": 0.8 + 0.6 * ratio(0.6),
        "liquid_assets": (24 + 6 * ratio(0.2)).clip(2),
        "cost_to_income": 58 + 9 * ratio(-0.3),
        "loan_growth": 6 + 7 * ratio(0.0),
    }
    columns = {name: values.round(2) for name, values in columns.items()}
    log_odds = (
        -5.6
        - 0.5 * (columns["tier1_capital"] - 12)
        + 0.9 * (columns["provisions"] - 0.9)
        + 0.15 * (columns["bad_loans"] - 3.5)
        - 0.7 * (columns["return_on_assets"] - 0.8)
        - 0.04 * (columns["liquid_assets"] - 24)
    )
    keys = {
        "bank_id": ids("B", shape[0]).gather(np.repeat(np.arange(shape[0]), shape[1])),
        "year": np.tile(_YEARS, shape[0]),
    }
    frame, pd = with_outcomes(pl.DataFrame(keys | columns), log_odds, random)
    failed = frame["default"].to_numpy().reshape(shape)
    alive = (failed.cumsum(axis=1) - failed == 0).ravel()
    return Simulated(frame.filter(alive), pd[alive])
