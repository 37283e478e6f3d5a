"""Simulated home loans."""

import numpy as np
import polars as pl

from solvent.samples.portfolio import Simulated, ids, with_gaps, with_outcomes


def mortgage(rows: int = 12_000, seed: int = 0) -> Simulated:
    random = np.random.default_rng(seed)
    age = random.triangular(21, 36, 70, rows).round()
    income = random.lognormal(10.6 + 0.006 * (age - 40), 0.45).round(-2)
    ltv = (0.25 + 0.85 * random.beta(5, 3, rows)).round(3)
    rate = (1.5 + 2 * ltv + random.gamma(2, 0.6, rows)).round(2)
    maturity = random.choice([10, 15, 20, 25, 30], rows, p=[0.05, 0.15, 0.3, 0.3, 0.2])
    dsti = random.lognormal(-1.25 + 0.07 * (rate - 4) - 0.008 * (maturity - 22), 0.36)
    dsti = dsti.clip(0.03, 1.2).round(3)
    gdp_growth = random.normal(1.5, 2.2, rows).round(1)
    arrears = random.poisson(0.25 * random.gamma(0.7, 1 / 0.7, rows))
    region = random.choice(4, rows, p=[0.3, 0.25, 0.2, 0.25])
    employment = random.choice(4, rows, p=[0.62, 0.18, 0.12, 0.08])
    undeclared = random.random(rows) < 0.06
    log_odds = (
        -3.9
        + 3.0 * (dsti - 0.3)
        + 4.0 * np.maximum(dsti - 0.45, 0)
        + 1.2 * (ltv - 0.75)
        + 9.0 * np.maximum(ltv - 0.8, 0) * (dsti > 0.35)
        + 0.2 * (rate - 4)
        + 0.012 * (maturity - 22)
        + 0.0009 * (age - 45) ** 2
        + np.where(undeclared, 0.4, -0.5 * np.log(income / 40_000))
        - 0.16 * (gdp_growth - 1.5)
        + 0.75 * np.minimum(arrears, 3)
        + np.array([0.0, 0.35, 0.15, -0.15])[region]
        + np.array([0.0, 0.45, 0.7, -0.2])[employment]
    )
    frame = pl.DataFrame(
        {
            "loan_id": ids("", rows),
            "dsti": dsti,
            "ltv": ltv,
            "income": with_gaps(income, undeclared),
            "age": age.astype(int),
            "rate": rate,
            "maturity": maturity,
            "gdp_growth": gdp_growth,
            "arrears": arrears,
            "region": pl.Series(["north", "south", "east", "west"]).gather(region),
            "employment": pl.Series(["permanent", "self_employed", "temporary", "retired"]).gather(
                employment
            ),
            "sex": pl.Series(["female", "male"]).gather(random.choice(2, rows)),
        }
    )
    return with_outcomes(frame, log_odds, random)
