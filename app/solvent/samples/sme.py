"""Simulated small firms."""

import numpy as np
import polars as pl

from solvent.samples.portfolio import Simulated, ids, with_gaps, with_outcomes


def sme(rows: int = 10_000, seed: int = 0) -> Simulated:
    random = np.random.default_rng(seed)
    health = random.normal(size=rows)

    def ratio(centre: float, spread: float, loading: float) -> np.ndarray:
        noise = np.sqrt(1 - loading**2) * random.normal(size=rows)
        return np.asarray(centre + spread * (loading * health + noise))

    equity = ratio(0.28, 0.17, 0.6).clip(-0.4, 0.95).round(3)
    roa = ratio(0.035, 0.06, 0.6).round(3)
    current = np.exp(ratio(0.3, 0.45, 0.5)).round(2)
    cover = np.exp(ratio(1.2, 0.9, 0.6)).round(1)
    growth = ratio(0.03, 0.16, 0.25).round(3)
    receivable_days = np.exp(ratio(4.2, 0.45, -0.2)).round()
    employees = np.ceil(random.lognormal(2.2, 1.0, rows)).clip(1, 249)
    age = np.ceil(random.gamma(2, 7, rows))
    region = random.choice(3, rows, p=[0.5, 0.22, 0.28])
    legal_form = random.choice(4, rows, p=[0.6, 0.1, 0.2, 0.1])
    no_debt = random.random(rows) < 0.08
    log_odds = (
        -3.5
        - 2.6 * (equity - 0.28)
        + 0.8 * (equity < 0)
        - 7.0 * (roa - 0.035)
        - 0.6 * np.log(current / 1.35)
        + np.where(no_debt, -0.4, -0.35 * np.log(np.maximum(cover, 0.1) / 3.3))
        + 3.0 * np.maximum(-growth, 0)
        + 0.004 * (receivable_days - 70)
        - 0.18 * np.log(employees / 9)
        + 0.7 * np.exp(-age / 5)
        + np.array([-0.15, 0.05, 0.35])[region]
        + np.array([0.0, -0.3, 0.15, -0.1])[legal_form]
    )
    frame = pl.DataFrame(
        {
            "firm_id": ids("F", rows),
            "equity_ratio": equity,
            "return_on_assets": roa,
            "current_ratio": current,
            "interest_cover": with_gaps(cover, no_debt),
            "sales_growth": growth,
            "receivable_days": receivable_days.astype(int),
            "employees": employees.astype(int),
            "firm_age": age.astype(int),
            "region": pl.Series(["north", "centre", "south"]).gather(region),
            "legal_form": pl.Series(
                ["limited", "joint_stock", "partnership", "cooperative"]
            ).gather(legal_form),
        }
    )
    return with_outcomes(frame, log_odds, random)
