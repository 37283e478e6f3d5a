"""XGBoost's gradient-boosted trees."""

import json
from collections.abc import Iterator

import numpy as np
import xgboost as xgb

from solvent.scoring.forms.trees import Tree
from solvent.training.learners.boosting import DEFAULTS, Booster
from solvent.training.sample import Sample
from solvent.values import Floats


class _XGBoost(Booster):
    def start(self, z: Floats, sample: Sample, held: Floats | None) -> None:
        parameters = {key: value for key, value in self.settings.items() if key not in DEFAULTS} | {
            "objective": "binary:logistic",
            "base_score": sample.rate,
            "seed": self.seed,
            # Folds run side by side instead, and the model is the same on any number of cores.
            "nthread": 1,
        }
        if any(self.signs):
            parameters["monotone_constraints"] = tuple(self.signs)
        weight = None if np.ptp(sample.weight) == 0 and sample.weight[0] == 1 else sample.weight
        bins = self.settings["max_bin"]
        self._rows = xgb.QuantileDMatrix(z, sample.y, weight=weight, max_bin=bins, nthread=1)
        self._held = [] if held is None else [xgb.DMatrix(held, nthread=1)]
        self._booster, self._rounds = xgb.Booster(parameters, [self._rows, *self._held]), 0

    def grow(self, rounds: int) -> None:
        for _ in range(rounds):
            self._booster.update(self._rows, self._rounds)
            self._rounds += 1

    def held_margin(self) -> Floats:
        margin = self._booster.predict(self._held[0], output_margin=True, validate_features=False)
        return np.asarray(margin, float)

    def trees(self, rounds: int) -> Iterator[Tree]:
        return _trees(self._booster[:rounds])

    def margin(self, z: Floats, rounds: int) -> Floats:
        margin = self._booster.inplace_predict(
            z, iteration_range=(0, rounds), predict_type="margin"
        )
        return np.asarray(margin, float)


def _trees(booster: xgb.Booster) -> Iterator[Tree]:
    model = json.loads(booster.save_raw("json"))  # not strict JSON: a split can be at -Infinity
    for tree in model["learner"]["gradient_booster"]["model"]["trees"]:
        numbers = np.array(tree["split_conditions"], np.float32)  # a leaf keeps its value here
        children = tree["left_children"], tree["right_children"]
        yield Tree(*children, tree["split_indices"], numbers, tree["default_left"], numbers)


LEARNER = _XGBoost.learner(
    defaults={
        "max_depth": 4,
        "learning_rate": 0.05,
        "min_child_weight": 1.0,
        "reg_lambda": 3.0,
        "subsample": 0.8,
        "colsample_bytree": 1.0,
        "colsample_bynode": 0.5,
        "max_bin": 256,
    },
    limits={
        "max_depth": (1, 16),
        "min_child_weight": (0, 1e9),
        "reg_lambda": (0, 1e9),
        "subsample": (0.01, 1),
        "colsample_bytree": (0.01, 1),
        "colsample_bynode": (0.01, 1),
        "max_bin": (2, 4096),
    },
)
