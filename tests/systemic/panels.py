"""Small panels and recipes for the systemic tests."""

from functools import cache

import numpy as np
import polars as pl

from solvent.samples.economies import economies
from solvent.systemic.recipe import SystemicRecipe
from solvent.systemic.study import load_study
from solvent.values import parse

QUICK = {
    "learners": ["lasso", "xgboost"],
    "settings": {"lasso": {"penalty": 2.0}, "xgboost": {"rounds": 30, "learning_rate": 0.1}},
}


@cache
def small_sample():
    return economies(count=16, years=18)


def small_panel():
    firms, macro, _ = small_sample()
    rates = firms.group_by("economy", "quarter").agg(rate=pl.mean("pd").round(9))
    return macro.join(rates, on=["economy", "quarter"], maintain_order="left")


def long(rates, **columns):
    """Arrays with a row per economy, as a yearly table from 1950."""
    rows, years = np.indices(rates.shape).reshape(2, -1)
    values = {name: np.ravel(v) for name, v in ({"rate": rates} | columns).items()}
    keys = {"economy": [f"E{k:02}" for k in rows], "year": 1950 + years}
    return pl.DataFrame(keys | values, nan_to_null=True)


def recipe_of(folder, table, panel=None, **sections):
    """A recipe on one table, which is a frame or the text of a file."""
    path = folder / "panel.csv"
    path.write_text(table if isinstance(table, str) else table.write_csv())
    panel = {"file": path} | ({"economy": "economy", "time": "year"} if panel is None else panel)
    document = {"name": "small", "panels": [panel], "distress": {"rate": "rate"}}
    return parse(SystemicRecipe, document | sections)


def study_of(folder, table, panel=None, **sections):
    return load_study(recipe_of(folder, table, panel, **sections))


def quick_recipe(folder, frame, **sections):
    defaults = {
        "model": QUICK,
        "distress": {"rate": "rate", "least_years": 8, "draws": 300},
        "warning": {"backtest_from": "2012Q1"},
        "history": {"fields": ["credit_gap"], "lags": 1, "changes": [1], "means": [4]},
        "impact": {"outcomes": ["gdp_growth"], "banking_crisis": "banking_crisis"},
        "predictor_groups": {"World": ["world_interest_rate", "dollar_appreciation"]},
    }
    panel = {"economy": "economy", "time": "quarter", "group": "income_group"}
    return recipe_of(folder, frame, panel, **defaults | sections)
