"""Gradient-boosted trees, with one number of rounds chosen across all the folds."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
import xgboost as xgb

from solvent.fields.curves import Encoder
from solvent.scoring.forms.composite import Sum
from solvent.scoring.forms.trees import Tree, Trees
from solvent.stats.odds import log_loss
from solvent.training import encoding
from solvent.training.learners.contract import Fitted, Learner, Settings, Trial
from solvent.training.parallel import each
from solvent.training.sample import Sample
from solvent.values import Floats

_STEP, _PATIENCE = 10, 3
_OWN = ("rounds", "early_stopping")


class _Boosting:
    def __init__(self, sample: Sample, settings: Settings, seed: int, held: Sample | None = None):
        curves = encoding.for_trees(sample)
        self.sample, self.encoder, self.held = sample, Encoder.of(curves), held
        parameters = {key: value for key, value in settings.items() if key not in _OWN} | {
            "objective": "binary:logistic",
            "base_score": sample.rate,
            "seed": seed,
            # Folds run side by side instead, and the model is the same on any number of cores.
            "nthread": 1,
        }
        if any(signs := encoding.directions(sample, curves)):
            parameters["monotone_constraints"] = tuple(signs)
        self.rows = xgb.QuantileDMatrix(
            self.encoder(sample.x),
            sample.y,
            weight=sample.weight,
            max_bin=settings["max_bin"],
            nthread=1,
        )
        self.held_rows = [xgb.DMatrix(self.encoder(held.x), nthread=1)] if held else []
        self.booster = xgb.Booster(parameters, [self.rows, *self.held_rows])
        self.rounds = 0

    def grow(self, rounds: int) -> None:
        for _ in range(rounds):
            self.booster.update(self.rows, self.rounds)
            self.rounds += 1

    def held_loss(self, rounds: int) -> float:
        """Grow, and return the total loss on the held-out rows with balancing undone."""
        assert self.held is not None
        self.grow(rounds)
        margin = self.booster.predict(
            self.held_rows[0], output_margin=True, validate_features=False
        )
        y, weight = self.held.y, self.held.weight
        return log_loss(y, margin.astype(float) - self.sample.tilt, weight) * float(weight.sum())

    def fitted(self, rounds: int) -> Fitted:
        booster, encoder = self.booster[:rounds], self.encoder
        trees = Trees.of(encoder, _trees(booster))
        prior = float(np.log(self.sample.rate / (1 - self.sample.rate)))
        splits = np.bincount(trees.column[trees.right > 0], minlength=len(encoder.fields))

        def predict(x: Floats) -> Floats:
            return np.asarray(booster.inplace_predict(encoder(x), predict_type="margin"), float)

        return Fitted(
            form=Sum(parts=(trees,), weights=(1.0,), intercept=prior),
            predict=predict,
            importance=encoder.by_field(splits, len(self.sample.fields)),
        )


def _trees(booster: xgb.Booster) -> Iterator[Tree]:
    model = json.loads(booster.save_raw("json"))  # not strict JSON: a split can be at -Infinity
    for tree in model["learner"]["gradient_booster"]["model"]["trees"]:
        numbers = np.array(tree["split_conditions"], np.float32)  # a leaf keeps its value here
        children = tree["left_children"], tree["right_children"]
        yield Tree(*children, tree["split_indices"], numbers, tree["default_left"], numbers)


def fit(sample: Sample, settings: Settings, seed: int) -> Fitted:
    boosting = _Boosting(sample, settings, seed)
    boosting.grow(settings["rounds"])
    return boosting.fitted(settings["rounds"])


def tune(trials: Sequence[Trial], settings: Settings, seed: int) -> tuple[Settings, list[Fitted]]:
    """Stopping each fold on its own rows would flatter its out-of-fold scores."""
    folds = each(
        lambda k: _Boosting(trials[k][0], settings, seed + k, trials[k][1]), range(len(trials))
    )
    best, least = 0, np.inf
    while (done := folds[0].rounds) < min(settings["rounds"], best + _PATIENCE * _STEP):
        step = min(_STEP, settings["rounds"] - done)
        loss = sum(each(lambda fold: fold.held_loss(step), folds))  # noqa: B023 (used at once)
        if loss < least or not settings["early_stopping"]:
            best, least = done + step, loss
    return {**settings, "rounds": best}, each(lambda fold: fold.fitted(best), folds)


LEARNER = Learner(
    fit,
    defaults={
        "rounds": 1000,
        "early_stopping": True,
        "max_depth": 4,
        "learning_rate": 0.05,
        "min_child_weight": 1.0,
        "reg_lambda": 3.0,
        "subsample": 0.8,
        "colsample_bytree": 1.0,
        "colsample_bynode": 0.5,
        "max_bin": 256,
    },
    tune=tune,
    monotone=True,
)
