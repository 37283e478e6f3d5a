"""Rows per second on one core: a model at its library's defaults, in Solvent and at home."""

from collections import defaultdict
from collections.abc import Iterator

import catboost
import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import shap
import xgboost as xgb
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

from benchmarks import simulated
from benchmarks.figures import Figure, seconds
from benchmarks.sets import trials
from solvent.batch.parts import part_rows
from solvent.exchange.imports.pipeline import ImportOptions, import_model, recipe_for
from solvent.exchange.imports.sources import ModelFile
from solvent.fields.encoder import Encoder
from solvent.fields.frames import from_frame
from solvent.fields.rows import Rows, check
from solvent.scoring.scorer import Scorer
from solvent.tables.memory import from_memory
from solvent.tables.options import ReadOptions
from solvent.training import encoding
from solvent.training.data.source import TrainingTable
from solvent.training.learners import forest, tree
from solvent.training.sample import Sample

SETS = ("HMEQ", "Credit card", "Polish")
ROWS, SLOW_ROWS = 50_000, 2_000


def run() -> Iterator[Figure]:
    for name in SETS:
        sample = next(trials(name)).dataset.train
        with threadpool_limits(1):
            for library in (_xgboost, _lightgbm, _catboost):
                yield from _compare(name, sample, library)
            yield _forest(name, sample)
    with threadpool_limits(1):
        yield _categories()


def _compare(name: str, sample: Sample, library) -> Iterator[Figure]:
    """Categories are given as numbers, which is each library's quickest input."""
    x = sample.x[np.random.default_rng(0).integers(len(sample), size=ROWS)]
    title, model, predict, explain, goal = library(sample, x)
    scorer = _imported(model, pd.DataFrame(sample.x).add_prefix("x").assign(default=sample.y))
    parts = _parts(scorer, x)

    ours = ROWS / seconds(lambda: [scorer.pd(rows.values) for rows in parts])
    yield Figure.ratio(f"{name}: PD only", ours, title, ROWS / seconds(predict), at_least=goal)
    ours = ROWS / seconds(lambda: [scorer.score(rows).pd for rows in parts], 2)
    theirs = SLOW_ROWS / seconds(explain, 1)
    yield Figure.ratio(f"{name}: explained", ours, f"{title}'s SHAP", theirs, at_least=10)


def _categories() -> Figure:
    """XGBoost's own splits on sets of categories, each of which becomes a column of ours."""
    frame = simulated.table(**simulated.SHAPES["categories and gaps"])
    typed = frame.drop("default").cast({pl.String: pl.Categorical}).to_pandas()
    model = xgb.XGBClassifier(n_jobs=1, enable_categorical=True).fit(typed, frame["default"])
    scorer = _imported(booster := model.get_booster(), frame)
    parts = _parts(scorer, from_frame(scorer.schema, frame).values)
    ours = len(frame) / seconds(lambda: [scorer.pd(rows.values) for rows in parts])
    theirs = len(frame) / seconds(lambda: booster.inplace_predict(typed))
    return Figure.ratio("Categories and gaps: PD only", ours, "XGBoost", theirs, at_least=2)


def _imported(model: object, frame: pd.DataFrame | pl.DataFrame) -> Scorer:
    recipe = recipe_for(None, {"name": "own", "target": "default"}, ReadOptions())
    table = TrainingTable.of(from_memory(frame))
    return import_model(ModelFile.of(model), recipe, ImportOptions(), table=table).scorer


def _parts(scorer: Scorer, x: np.ndarray) -> list[Rows]:
    size = part_rows(scorer.schema)  # as a file is cut
    starts = range(0, len(x), size)
    return [check(scorer.schema, x[k:][:size].copy(), defaultdict(list)) for k in starts]


def _xgboost(sample: Sample, x: np.ndarray) -> tuple:
    booster = xgb.XGBClassifier(n_jobs=1).fit(sample.x, sample.y).get_booster()
    singles, few = x.astype(np.float32), xgb.DMatrix(x[:SLOW_ROWS], nthread=1)
    return (
        "XGBoost",
        booster,
        lambda: booster.inplace_predict(singles),
        lambda: booster.predict(few, pred_contribs=True),
        2,
    )


def _lightgbm(sample: Sample, x: np.ndarray) -> tuple:
    booster = lgb.LGBMClassifier(n_jobs=1, verbose=-1).fit(sample.x, sample.y).booster_
    return (
        "LightGBM",
        booster,
        lambda: booster.predict(x, num_threads=1),
        lambda: booster.predict(x[:SLOW_ROWS], pred_contrib=True, num_threads=1),
        2,
    )


def _catboost(sample: Sample, x: np.ndarray) -> tuple:
    model = catboost.CatBoostClassifier(verbose=0, allow_writing_files=False).fit(
        sample.x, sample.y
    )
    rows, few = catboost.Pool(x), catboost.Pool(x[:SLOW_ROWS])
    return (
        "CatBoost",
        model,
        lambda: model.predict_proba(rows, thread_count=1),
        lambda: model.get_feature_importance(few, type="ShapValues", thread_count=1),
        1,
    )


def _forest(name: str, sample: Sample) -> Figure:
    """The `forest` learner's defaults, against the same 64 reference rows."""
    settings, z = forest.ForestSettings(), Encoder.of(encoding.for_trees(sample))(sample.x)
    model = RandomForestClassifier(
        settings.trees,
        max_depth=settings.max_depth,
        min_samples_leaf=settings.min_samples_leaf,
        max_samples=min(settings.most_rows, len(sample)),
        random_state=0,
    )
    explain = tree.grown(model, sample, 0.0).form.explainer(sample.x[:64])
    rows, explainer = sample.x[-SLOW_ROWS:], shap.TreeExplainer(model, z[:64])
    ours = len(rows) / seconds(lambda: explain(rows), 2)
    theirs = 30 / seconds(lambda: explainer.shap_values(z[-30:], check_additivity=False), 1)
    return Figure.ratio(f"{name}: a forest, explained", ours, "`shap`", theirs, at_least=10)
