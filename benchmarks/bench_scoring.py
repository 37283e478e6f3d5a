"""Rows per second in a batch, on one core, on the trees that `auto` trains."""

from collections import defaultdict
from collections.abc import Iterator
from importlib.util import find_spec

import numpy as np
import pandas as pd
import xgboost as xgb
from threadpoolctl import threadpool_limits

from benchmarks.figures import Figure, seconds
from benchmarks.models import Subject, subject
from benchmarks.sets import SETS
from solvent.batch.parts import part_rows
from solvent.fields.rows import check

ROWS, SLOW_ROWS = 100_000, 2_000


def run() -> Iterator[Figure]:
    for name in ("HMEQ", "Credit card", "Polish", "5 fields", "500 fields", "categories and gaps"):
        model = subject(name)
        with threadpool_limits(1):
            yield from _compare(name, model)


def _compare(name: str, model: Subject) -> Iterator[Figure]:
    scorer, booster = model.trained.scorer, model.booster
    at = np.random.default_rng(0).integers(len(model.x), size=ROWS)
    z = model.z[at]
    size = part_rows(scorer.schema)  # as a file is cut
    parts = [
        check(scorer.schema, model.x[at[k:][:size]], defaultdict(list))
        for k in range(0, ROWS, size)
    ]

    def rate(work, rows=ROWS, repeats=3):
        return rows / seconds(work, repeats)

    ours = rate(lambda: [scorer.score(rows).pd for rows in parts], repeats=2)
    few = xgb.DMatrix(z[:SLOW_ROWS], nthread=1)
    theirs = rate(lambda: booster.predict(few, pred_contribs=True), SLOW_ROWS, 1)
    yield Figure.ratio(f"{name}: explained", ours, "XGBoost `pred_contribs`", theirs, at_least=20)
    if name in SETS and find_spec("woodelf"):
        theirs = rate(lambda: _woodelf(model, z), repeats=1)
        yield Figure.ratio(f"{name}: explained", ours, "Woodelf", theirs, at_least=3)

    ours = rate(lambda: [scorer.pd(rows.values) for rows in parts])
    theirs = rate(lambda: booster.inplace_predict(z))
    yield Figure.ratio(f"{name}: PD only", ours, "XGBoost `inplace_predict`", theirs, at_least=2)


def _woodelf(model: Subject, z: np.ndarray) -> np.ndarray:
    from woodelf import WoodelfExplainer

    names = [f"f{j}" for j in range(z.shape[1])]
    reference = pd.DataFrame(model.trees.columns(model.trained.bundle.reference), columns=names)
    explainer = WoodelfExplainer(model.booster, reference)
    return explainer.shap_values(pd.DataFrame(z, columns=names), verbose=False)
