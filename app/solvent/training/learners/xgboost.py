"""XGBoost's gradient-boosted trees."""

import json
from collections.abc import Iterator

import numpy as np
import pydantic
import xgboost as xgb

from solvent.scoring.forms.trees import Tree
from solvent.training.learners.boosting import Booster, BoostingSettings
from solvent.training.learners.contract import Learner
from solvent.training.sample import Sample
from solvent.values import Floats


class XgboostSettings(BoostingSettings):
    max_depth: int = pydantic.Field(4, ge=1, le=16)
    learning_rate: float = pydantic.Field(0.05, ge=1e-4, le=1)
    min_child_weight: float = pydantic.Field(1.0, ge=0, le=1e9)
    reg_lambda: float = pydantic.Field(3.0, ge=0, le=1e9)
    subsample: float = pydantic.Field(0.8, ge=0.01, le=1)
    colsample_bytree: float = pydantic.Field(1.0, ge=0.01, le=1)
    colsample_bynode: float = pydantic.Field(0.5, ge=0.01, le=1)
    max_bin: int = pydantic.Field(256, ge=2, le=4096)


class _XGBoost(Booster[XgboostSettings]):
    def start(self, z: Floats, sample: Sample, held: Floats | None) -> None:
        parameters = self.settings.model_dump(exclude={*BoostingSettings.model_fields}) | {
            "objective": "binary:logistic",
            "base_score": sample.rate,
            "seed": self.seed,
            # Folds run side by side instead, and the model is the same on any number of cores.
            "nthread": 1,
        }
        if any(self.signs):
            parameters["monotone_constraints"] = tuple(self.signs)
        weight = None if np.ptp(sample.weight) == 0 and sample.weight[0] == 1 else sample.weight
        bins = self.settings.max_bin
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


LEARNER = Learner(_XGBoost.fit, XgboostSettings, tune=_XGBoost.tune, monotone=True)
