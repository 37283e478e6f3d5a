"""Expected loss for a book, against expanding it to loan-periods in pandas and calling XGBoost."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
import xgboost as xgb

from benchmarks.figures import Figure, seconds
from solvent import Model
from solvent.lifecycle.training import register_lifetime
from solvent.lifetime.plan import LifetimePlan
from solvent.lifetime.training import train_lifetime
from solvent.registry.catalogue import Catalogue
from solvent.resources import resource
from solvent.samples.history import loan_book, loans
from solvent.settings import Settings
from solvent.training.recipe import Recipe

LOANS, MONTHS, PEER_LOANS, ROUNDS = 100_000, 120, 10_000, 100
PLAN = resource("models") / "plans" / "loans_plan.toml"
FIELDS = ["months_on_book", "bureau_score", "ltv", "channel", "unemployment"]


def run() -> Iterator[Figure]:
    settings = {"xgboost": {"rounds": ROUNDS, "early_stopping": False, "max_depth": 4}}
    recipe = Recipe.load(resource("models") / "loans.toml")
    recipe = recipe.updated({"model": {"learners": ["xgboost"], "settings": settings}})
    book = loan_book(10 * LOANS).with_columns(months_left=MONTHS)
    with TemporaryDirectory() as scratch:
        catalogue = Catalogue(Settings(home=Path(scratch, "home")))
        register_lifetime(catalogue, train_lifetime(recipe))
        model, some = Model(catalogue, catalogue.load("loans", 1)), book.head(LOANS).to_pandas()
        ours = seconds(lambda: model.lifetime(some, PLAN))
        boosters = _boosters()
        theirs = seconds(lambda: _usual(boosters, some.head(PEER_LOANS)), 1) * LOANS / PEER_LOANS
        small, large = (_command(Path(scratch), book.head(n)) for n in (LOANS, 10 * LOANS))
    work = f"{LOANS:,} loans × {MONTHS} months × 3 scenarios"
    peer = f"pandas + XGBoost, timed on {PEER_LOANS:,} loans"
    yield Figure.ratio(f"{work}, from Python (s)", ours, peer, theirs, at_most=0.1)
    yield Figure.ratio("The same, `solvent lifetime` (s)", small[0], peer, theirs, at_most=0.1)
    yield Figure("The same (peak MB)", small[1], goal="< 1,000", met=small[1] < 1000)
    yield Figure.ratio("Ten times the loans (s)", large[0], f"{LOANS:,}", small[0], at_most=11)
    yield Figure("Ten times the loans (peak MB)", large[1], goal="< 1,000", met=large[1] < 1000)


def _command(folder: Path, book: pl.DataFrame) -> tuple[float, float]:
    """Seconds, and peak MB. A child inherits its parent's peak, so a small parent starts it."""
    book.write_parquet(folder / "book.parquet")
    command = [sys.executable, "-m", "solvent", "lifetime", "loans", folder / "book.parquet"]
    command += ["--plan", PLAN, "-o", folder / "out.parquet", "--version", "1"]
    measure = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, "
        "stdout=s.DEVNULL); print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    )
    env, start = os.environ | {"SOLVENT_HOME": str(folder / "home")}, time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", measure, *command], env=env)
    return time.perf_counter() - start, int(peak) / 1024


def _matrix(rows: pd.DataFrame) -> np.ndarray:
    codes = {"branch": 0, "broker": 1, "online": 2}
    return rows[FIELDS].assign(channel=rows["channel"].map(codes)).to_numpy(np.float32)


def _boosters() -> list[xgb.Booster]:
    """As many trees, as deep, for each hazard."""
    history = loans().frame.to_pandas()
    parameters = {"objective": "binary:logistic", "max_depth": 4, "learning_rate": 0.05}
    return [
        xgb.train(parameters, xgb.DMatrix(_matrix(history), history[event]), ROUNDS)
        for event in ("default", "repaid")
    ]


def _usual(boosters: list[xgb.Booster], book: pd.DataFrame) -> pd.Series:
    long = book.loc[book.index.repeat(MONTHS), [*FIELDS, "balance", "interest_rate"]]
    ahead = np.tile(np.arange(MONTHS), len(book))
    long["months_on_book"] += ahead
    x, total = _matrix(long), 0
    worth = long["balance"] * (1 + long["interest_rate"]) ** (-(ahead + 1) / 12)
    for scenario in LifetimePlan.of(PLAN).scenarios:
        x[:, -1] = np.resize(scenario.paths["unemployment"], MONTHS)[ahead]
        default, repaid = (booster.inplace_predict(x) for booster in boosters)
        stays = pd.Series((1 - default) * (1 - repaid), long.index)
        alive = stays.groupby(level=0).cumprod() / stays
        total += scenario.weight * (alive * default * worth).groupby(level=0).sum()
    return 0.35 * total
