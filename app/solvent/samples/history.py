"""A simulated loan history, a row per loan and month, whose true hazards are known."""

import numpy as np
import polars as pl

from solvent.samples.portfolio import Simulated, ids
from solvent.values import Floats

MONTHS = 96
_FIRST_YEAR, _LOST_EACH_MONTH = 2017, 0.002
UNEMPLOYMENT = (
    6 + 2.4 * np.sin(np.arange(MONTHS + 12) / 7.5) + 0.5 * np.sin(np.arange(MONTHS + 12) / 2.9)
).round(2)
"""By month, and for a year beyond the last."""


def true_hazards(loans: pl.DataFrame, ahead: int, unemployment: float) -> tuple[Floats, Floats]:
    """The chances of default, and failing that of repayment, in the month that far ahead."""
    age = loans["months_on_book"].to_numpy() + ahead - 1
    ltv, score = loans["ltv"].to_numpy(), loans["bureau_score"].to_numpy()
    risk = (
        (680 - score) / 70
        + 1.5 * (ltv - 0.75)
        + 4 * np.maximum(ltv - 0.9, 0)
        + 0.4 * (loans["channel"] == "broker").to_numpy()
    )
    seasoning = 1.2 * np.minimum(age / 18, 1) - 0.5 * np.clip((age - 24) / 48, 0, 1)
    default = -6.9 + risk + seasoning + 0.25 * (unemployment - 6)
    repayment = -4.9 - 0.4 * risk + 0.7 * np.minimum(age / 24, 1) - 0.1 * (unemployment - 6)
    return 1 / (1 + np.exp(-default)), 1 / (1 + np.exp(-repayment))


def true_pd(loans: pl.DataFrame, unemployment: Floats) -> Floats:
    """Of a default along this path, before each loan matures."""
    alive, pd = np.ones(loans.height), np.zeros(loans.height)
    for ahead, rate in enumerate(unemployment.tolist(), 1):
        default, repayment = true_hazards(loans, ahead, rate)
        pd += alive * default * (ahead <= loans["months_left"].to_numpy())
        alive *= (1 - default) * (1 - repayment)
    return pd


def new_loans(count: int, random: np.random.Generator) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "loan_id": ids("L", count),
            "months_on_book": np.zeros(count, int),
            "months_left": random.choice([36, 60, 84, 120], count),
            "bureau_score": random.normal(680, 55, count).round().astype(int),
            "ltv": (0.3 + 0.8 * random.beta(5, 3, count)).round(2),
            "channel": pl.Series(["branch", "broker", "online"]).gather(random.choice(3, count)),
        }
    )


def loans(rows: int = 150_000, seed: int = 0) -> Simulated:
    """About this many rows. Some loans are older than the file, and some are lost from sight."""
    random = np.random.default_rng(seed)
    book = new_loans(max(rows // 28, 1), random)
    made = random.integers(-30, MONTHS - 1, book.height)
    book = book.with_columns(
        pl.col("months_on_book") - np.minimum(made, 0),
        pl.col("months_left") + np.minimum(made, 0),
        enters=np.maximum(made, 0),
    )
    months, open_, truth = [], book.clear().drop("enters"), []
    for month in range(MONTHS):
        default, repayment = true_hazards(open_, 1, UNEMPLOYMENT[month])
        draws = random.random((3, open_.height))
        defaulted = draws[0] < default
        repaid = ~defaulted & ((draws[1] < repayment) | (open_["months_left"] == 1).to_numpy())
        aged = open_.with_columns(
            pl.col("months_on_book") + 1,
            pl.col("months_left") - 1,
            default=defaulted.astype(int),
            repaid=repaid.astype(int),
        ).filter(draws[2] > _LOST_EACH_MONTH)
        entering = (
            book.filter(enters=month)
            .drop("enters")
            .with_columns(default=pl.lit(0, pl.Int64), repaid=pl.lit(0, pl.Int64))
        )
        seen = pl.concat([aged, entering])
        label = f"{_FIRST_YEAR + month // 12}-{month % 12 + 1:02}"
        months.append(seen.with_columns(month=pl.lit(label), unemployment=UNEMPLOYMENT[month]))
        truth.append(true_pd(seen, UNEMPLOYMENT[month + 1 : month + 13]))
        open_ = seen.filter(default=0, repaid=0).drop("default", "repaid")
    frame = pl.concat(months).select(
        "loan_id", "month", pl.exclude("loan_id", "month", "default", "repaid"), "repaid", "default"
    )
    return Simulated(frame, np.concatenate(truth))


def loan_book(rows: int = 1200, seed: int = 1) -> pl.DataFrame:
    """Open loans at one date, with what a provision needs beside the model's fields."""
    random = np.random.default_rng(seed)
    book = new_loans(rows, random)
    age = (random.random(rows) * 0.8 * book["months_left"].to_numpy()).astype(int)
    return book.with_columns(
        pl.col("months_on_book") + age,
        pl.col("months_left") - age,
        pl.col("bureau_score") + random.normal(-5, 45, rows).round().astype(int),
        unemployment=UNEMPLOYMENT[MONTHS - 1],
        bureau_score_at_origination="bureau_score",
        balance=random.lognormal(10.5, 0.6, rows).round(-2),
        interest_rate=random.uniform(0.03, 0.08, rows).round(4),
        days_past_due=random.choice([0, 15, 45, 120], rows, p=[0.94, 0.03, 0.02, 0.01]),
    )
