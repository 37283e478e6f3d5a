"""Rows per second on one core: a model at its library's defaults, in Solvent and at home."""

from collections import defaultdict
from collections.abc import Iterator

import catboost
import lightgbm as lgb
import numpy as np
import pandas as pd
import shap
import xgboost as xgb
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

from benchmarks.figures import Figure, seconds
from benchmarks.sets import trials
from solvent.batch.parts import part_rows
from solvent.exchange.imports.pipeline import ImportOptions, import_model, recipe_for
from solvent.exchange.imports.sources import ModelFile
from solvent.fields.encoder import Encoder
from solvent.fields.rows import check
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


def _compare(name: str, sample: Sample, library) -> Iterator[Figure]:
    """Categories are given as numbers, which is each library's quickest input."""
    x = sample.x[np.random.default_rng(0).integers(len(sample), size=ROWS)]
    title, model, predict, explain, goal = library(sample, x)
    frame = pd.DataFrame(sample.x).add_prefix("x").assign(default=sample.y)
    recipe = recipe_for(None, {"name": "own", "target": "default"}, ReadOptions())
    table = TrainingTable.of(from_memory(frame))
    scorer = import_model(ModelFile.of(model), recipe, ImportOptions(), table=table).scorer
    size = part_rows(scorer.schema)  # as a file is cut
    parts = [
        check(scorer.schema, x[k:][:size].copy(), defaultdict(list)) for k in range(0, ROWS, size)
    ]

    ours = ROWS / seconds(lambda: [scorer.pd(rows.values) for rows in parts])
    yield Figure.ratio(f"{name}: PD only", ours, title, ROWS / seconds(predict), at_least=goal)
    ours = ROWS / seconds(lambda: [scorer.score(rows).pd for rows in parts], 2)
    theirs = SLOW_ROWS / seconds(explain, 1)
    yield Figure.ratio(f"{name}: explained", ours, f"{title}'s SHAP", theirs, at_least=10)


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
    settings, encoder = forest.ForestSettings(), Encoder.of(encoding.for_trees(sample))
    model = RandomForestClassifier(
        settings.trees,
        max_depth=settings.max_depth,
        min_samples_leaf=settings.min_samples_leaf,
        max_samples=min(settings.most_rows, len(sample)),
        random_state=0,
    ).fit(z := encoder(sample.x), sample.y)
    explain = tree.compiled(model, encoder, sample, 0.0).form.explainer(sample.x[:64])
    rows, explainer = sample.x[-SLOW_ROWS:], shap.TreeExplainer(model, z[:64])
    ours = len(rows) / seconds(lambda: explain(rows), 2)
    theirs = 30 / seconds(lambda: explainer.shap_values(z[-30:], check_additivity=False), 1)
    return Figure.ratio(f"{name}: a forest, explained", ours, "`shap`", theirs, at_least=10)
