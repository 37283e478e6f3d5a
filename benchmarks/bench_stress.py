"""Scenarios against plain scoring, Relief against skrebate, and the stress SVM's training time."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.figures import Figure, seconds
from solvent.fields.schema import Field
from solvent.resources import resource
from solvent.samples import SAMPLES
from solvent.scoring.results import score_frame
from solvent.stress.plan import Plan, Scenario
from solvent.stress.portfolio import Portfolio
from solvent.stress.results import document
from solvent.stress.scenarios import StressTest
from solvent.training.data.dataset import prepare
from solvent.training.hyperplane import fit_hyperplane
from solvent.training.pipeline import train
from solvent.training.recipe import Recipe
from solvent.training.sample import Sample
from solvent.training.selectors.relief import relief_weights


def run(size: float = 1.0) -> Iterator[Figure]:
    for name in ("mortgage", "bank"):
        yield _scenarios(name, int(100_000 * size))
    if find_spec("skrebate"):
        yield from _relief(int(2000 * size))
    yield _svm(int(1_000_000 * size))


def _scenarios(name: str, count: int) -> Figure:
    scorer = train(Recipe.load(resource("models") / f"{name}.toml")).scorer
    frame = (
        SAMPLES[name](rows=2 * count, seed=1).frame.head(count).select(scorer.schema.input_names)
    )
    first, second, *_ = (field.name for field in scorer.schema.inputs if field.direction)
    shocks = [
        Scenario(name=str(k), scale={first: 1 - k / 20, second: 1 + k / 10}) for k in range(9)
    ]
    plan = Plan(scenarios=(*shocks, Scenario(name="uniform", uniform=0.5)))
    tenfold = pl.concat([frame] * 10, rechunk=True)
    return Figure.ratio(
        f"{count:,} entities × 10 scenarios, {name} (s)",
        seconds(lambda: document(StressTest.run(Portfolio.of_frame(scorer, frame, plan), plan))),
        f"scoring {10 * count:,} rows",
        seconds(lambda: score_frame(scorer, tenfold, explain=False)),
        at_most=1.5,
    )


def _relief(rows: int) -> Iterator[Figure]:
    from skrebate import ReliefF

    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 72))
    y = (random.logistic(size=rows) < x[:, :5].sum(axis=1)).astype(float)
    sample = Sample(
        tuple(Field(name=str(j)) for j in range(72)), x, y, np.ones(rows), np.arange(rows)
    )
    peer = ReliefF(n_neighbors=10)
    theirs, ours = (
        seconds(lambda: peer.fit(x.copy(), y), 1),
        seconds(lambda: relief_weights(sample, 10)),
    )
    yield Figure.ratio(
        "Relief, 72 fields (rows/s)", rows / ours, "skrebate", rows / theirs, at_least=5
    )
    gap = float(np.abs(relief_weights(sample, 10) - peer.feature_importances_).max())
    yield Figure("Relief, largest difference from skrebate", gap, goal="< 1e-9", met=gap < 1e-9)


def _svm(rows: int) -> Figure:
    """Against the quickest learner, where the SVM's share of the time is largest."""
    recipe = Recipe.load(resource("models") / "mortgage.toml").updated(
        {"model": {"learners": ["logistic"], "settings": {}}, "split": {"holdout": 0}}
    )
    with TemporaryDirectory() as folder:
        file = Path(folder) / "loans.parquet"
        SAMPLES["mortgage"](rows=rows).frame.write_parquet(file)
        recipe = recipe.updated({"data": {"sample": None, "file": file}})
        whole, sample = seconds(lambda: train(recipe), 1), prepare(recipe).train
    svm = seconds(lambda: fit_hyperplane(sample).boundary(sample, sample.weight))
    return Figure.ratio(
        f"Stress SVM, {rows:,} rows (s)", svm, "all of a logistic training", whole, at_most=0.5
    )
