"""The public data sets, split once for every tool."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from solvent.fields.frames import from_frame
from solvent.tables.reading import read_table
from solvent.training.data import labels
from solvent.training.data.dataset import Dataset, prepare
from solvent.training.data.source import TrainingTable
from solvent.training.data.splits import make_folds
from solvent.training.recipe import Recipe
from solvent.values import parse

DATA = Path(os.environ.get("SOLVENT_DATA", Path(__file__).parents[2] / "shared" / "data"))
# The peers hold no field out and none to a direction, so Solvent keeps those that it would.
SETS = {
    "German": {"file": "german.data", "target": "column_21", "positive": "2"},
    "HMEQ": {"file": "hmeq.csv", "target": "Default"},
    "Credit card": {
        "file": "credit_card.csv",
        "target": "default_payment_next_month",
        "keep": ["SEX", "MARRIAGE", "AGE"],
    },
    "Give Me Some Credit": {
        "file": "give_me_some_credit.csv.gz",
        "target": "SeriousDlqin2yrs",
        "keep": ["age"],
    },
    "Polish": {"file": "polish_5year.arff", "target": "class"},
    "US banks": {
        "file": "us_banks_panel.csv.gz",
        "target": "fails_next_year",
        "id": "fdic",
        "time": "year",
        "ignore": ["name", "fail_year"],
        "filter": "year BETWEEN 1984 AND 1992",
    },
    "Lending Club": {
        "file": "lending_club_2007.csv.gz",
        "target": "loan_status",
        "positive": "Charged Off",
    },
    "Firm distress": {
        "file": "firm_distress.csv.gz",
        "target": "Financial Distress",
        "id": "Company",
        "ignore": ["Time"],
    },
}


def recipe_of(name: str, **sections: dict) -> Recipe:
    data = SETS[name] | {"file": DATA / SETS[name]["file"]}
    return parse(Recipe, {"name": name.replace(" ", "_"), "data": data} | sections)


@dataclass(frozen=True)
class Trial:
    dataset: Dataset
    x: np.ndarray
    """The test rows."""
    y: np.ndarray

    def for_peers(self, x: np.ndarray) -> pd.DataFrame:
        """The same fields, with categories typed as such, and a gap in one as a category."""
        columns = {}
        for j, field in enumerate(self.dataset.schema.fields):
            columns[f"x{j}"] = x[:, j]
            if field.kind == "category":
                levels = [*field.categories, "(missing)"]
                codes = np.nan_to_num(x[:, j], nan=len(field.categories)).astype(int)
                columns[f"x{j}"] = pd.Categorical.from_codes(codes, levels)
        return pd.DataFrame(columns)


def trials(name: str, folds: int = 5) -> Iterator[Trial]:
    """Stratified folds that keep firms whole. The banks train on 1984–88 and test on 1989–92."""
    if "time" in SETS[name]:
        dataset = prepare(recipe_of(name, split={"test_from": 1989}))
        yield Trial(dataset, dataset.test.x, dataset.test.y)
        return
    recipe = recipe_of(name, split={"holdout": 0})
    frame = read_table(recipe.data.file)
    y, *_ = labels.read_target(frame[recipe.data.target], recipe.data.positive)
    groups = frame[recipe.data.id].rank("dense").to_numpy() if recipe.data.id else np.arange(len(y))
    for fit, held in make_folds(y, groups.astype(np.int64), folds, seed=2027):
        dataset = prepare(recipe, TrainingTable(frame[fit], ""))
        yield Trial(dataset, from_frame(dataset.schema, frame[held]).values, y[held])
