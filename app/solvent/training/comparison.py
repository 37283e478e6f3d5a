"""The candidates of a comparison, and the rows that they all meet on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from solvent.errors import InputError
from solvent.training.candidate import Candidate, fit_candidate
from solvent.training.data.dataset import Dataset
from solvent.training.data.splits import FEWEST, Fold, enough, make_folds, require_defaults
from solvent.training.learners import LEARNERS
from solvent.training.members import check_names
from solvent.training.recipe import ModelSpec, Recipe
from solvent.values import Bools, Ints


@dataclass(frozen=True)
class Variations:
    """What to vary. Whatever is empty stays as the recipe has it; `a+b` is a pool or a chain."""

    learners: Sequence[str] = ()
    selectors: Sequence[str] = ()
    balancings: Sequence[str] = ()
    segments: Sequence[str] = ()
    holdouts: Sequence[float] = ()

    def models(self, recipe: Recipe) -> dict[str, ModelSpec]:
        """Every combination, named by its learner and by whatever else varies."""
        own, models = recipe.model, {}
        choices = (
            self.learners or ("+".join(own.learners),),
            self.selectors or ("+".join(own.selectors) or "none",),
            self.balancings or (own.balancing,),
        )
        for chosen in product(*choices):
            learner, selector, balancing = chosen
            change = {
                "learners": learner.split("+"),
                "selectors": [name for name in selector.split("+") if name != "none"],
                "balancing": balancing,
            }
            model = recipe.updated({"model": change}).model
            check_names(model)
            varied = [chosen[k] for k in (1, 2) if len({*choices[k]}) > 1]
            models["/".join([learner, *varied])] = model
        return models

    def recipes(self, recipe: Recipe) -> list[Recipe]:
        """One for each split ratio."""
        if self.holdouts and recipe.split.test_from:
            raise InputError("Give either test_from or --holdout: each decides the test set.")
        recipe = recipe.updated({"data": {"segments": self.segments}}) if self.segments else recipe
        holdouts = dict.fromkeys(self.holdouts or (recipe.split.holdout,))
        return [recipe.updated({"split": {"holdout": holdout}}) for holdout in holdouts]


@dataclass(frozen=True)
class SharedSplit:
    """A split, with the folds that every candidate gets."""

    dataset: Dataset

    @cached_property
    def folds(self) -> list[Fold]:
        rows, recipe = self.dataset.train, self.dataset.recipe
        return make_folds(rows.y, rows.groups, recipe.split.folds, recipe.seed)

    def fit(self, model: ModelSpec) -> Candidate:
        dataset = replace(self.dataset, recipe=self.dataset.recipe.replace(model=model))
        if self.frees_directions(model):
            fields = tuple(f if f.macro else f.replace(direction=0) for f in dataset.train.fields)
            dataset = replace(dataset, train=replace(dataset.train, fields=fields))
        return fit_candidate(dataset, self.folds)

    def frees_directions(self, model: ModelSpec) -> bool:
        """A learner that cannot hold directions may be compared without them, but never served."""
        unable = any(name in LEARNERS and not LEARNERS[name].monotone for name in model.learners)
        return unable and any(f.direction and not f.macro for f in self.dataset.train.fields)

    def segment(self, inside: Bools) -> tuple["SharedSplit", Ints]:
        """The same split within a segment, and which of this split's rows it is judged on.

        `inside` covers the training rows and then the test rows.
        """
        whole, count = self.dataset, len(self.dataset.train)
        train, recipe, split = whole.train.rows(inside[:count]), whole.recipe, whole.split
        require_defaults(train.y, "its training set")
        test, judged = None, np.flatnonzero(inside[:count])
        if whole.test is not None:
            rows = whole.test.rows(inside[count:])
            if enough(rows.y):
                test, judged = rows, count + np.flatnonzero(inside[count:])
            else:
                split = f"its training rows, out of fold, since under {FEWEST} of a class test it"
        if rate := recipe.data.population_default_rate:
            own = np.average(train.y, weights=whole.train.weights_at(rate)[inside[:count]])
            recipe = recipe.updated({"data": {"population_default_rate": float(own)}})
        train = replace(train, weight=train.weights_at(None))
        context = whole.context.filter(inside)
        part = replace(whole, recipe=recipe, train=train, test=test, context=context, split=split)
        return SharedSplit(part), judged
