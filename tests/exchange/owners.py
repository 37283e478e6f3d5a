"""A lender's own data and models, and the way in for them."""

import numpy as np
import pandas as pd

from solvent.exchange.imports.pipeline import ImportOptions, import_model, recipe_for
from solvent.exchange.imports.sources import ModelFile
from solvent.fields.frames import from_frame
from solvent.tables.memory import from_memory
from solvent.tables.options import ReadOptions
from solvent.training.data.source import TrainingTable

JOBS = ["clerk", "007", "NA", "driver, own van", "it's me"]


def loans(rows=1500, seed=0, jobs=JOBS):
    """Simulated, with gaps, zeros, a name with a space, and categories of text and of numbers."""
    random = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "debt ratio": random.normal(size=rows),
            "arrears": random.poisson(1.0, rows).astype(float),
            "income": random.normal(size=rows).round(1),
            "job": pd.Categorical(random.choice(jobs, rows)),
            "branch": pd.Categorical(random.choice([10, 20, 70], rows)),
        }
    )
    log_odds = x["debt ratio"] + x.arrears * (x.income < 0) + x.job.cat.codes % 3 - 2.5
    for name in ("income", "job"):
        x.loc[random.random(rows) < 0.1, name] = np.nan
    log_odds += x.income.isna().astype(int) + (x.branch == 20)
    return x, pd.Series(random.logistic(size=rows) < log_odds, name="default").astype(int)


def imported(model, x, y, given=None, **options):
    file = model if isinstance(model, ModelFile) else ModelFile.of(model)
    recipe = recipe_for(None, {"name": "own", "target": "default", **(given or {})}, ReadOptions())
    table = TrainingTable.of(from_memory(x.assign(default=y)))
    return import_model(file, recipe, ImportOptions(**options), table=table)


def scored(trained, x):
    return trained.scorer.score(from_frame(trained.scorer.schema, from_memory(x)))


def on_and_beside(x, cuts):
    """Rows with a number put on a split, and on its neighbours in both precisions."""
    rows = []
    for k, (name, cut) in enumerate(cuts):
        for exact in (np.float32(cut), np.float64(cut)) if abs(cut) < 1e30 else ():
            for value in (np.nextafter(exact, -np.inf), exact, np.nextafter(exact, np.inf)):
                if not 0 < abs(value) < 1e-37:
                    rows.append((k % len(x), name, float(value)))
    edges = x.iloc[[k for k, _, _ in rows]].reset_index(drop=True)
    for name in {name for _, name, _ in rows}:
        at = [i for i, row in enumerate(rows) if row[1] == name]
        edges[name] = edges[name].astype(float)
        edges.loc[at, name] = [rows[i][2] for i in at]
    return pd.concat([x, edges], ignore_index=True)
