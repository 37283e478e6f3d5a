"""A random forest."""

from typing import Annotated

import pydantic
from sklearn.ensemble import RandomForestClassifier

from solvent.scoring.forms.tree_walk import MAX_DEPTH
from solvent.training.learners import tree
from solvent.training.learners.contract import Fitted, Learner
from solvent.training.sample import Sample
from solvent.training.settings import Hyperparameters, Tried

_DOUBT = 0.02


class ForestSettings(Hyperparameters):
    """Depth and rows per tree bound the time to fit and to explain, whatever the file's size."""

    trees: int = pydantic.Field(100, ge=1, le=10_000)
    max_depth: int = pydantic.Field(16, ge=1, le=MAX_DEPTH)
    min_samples_leaf: Annotated[int, Tried(1, 5, 25)] = pydantic.Field(5, ge=1)
    most_rows: int = pydantic.Field(20_000, ge=50)


def fit(sample: Sample, settings: ForestSettings, seed: int) -> Fitted:
    model = RandomForestClassifier(
        n_estimators=settings.trees,
        max_depth=settings.max_depth,
        min_samples_leaf=settings.min_samples_leaf,
        max_samples=min(settings.most_rows, len(sample)),
        random_state=seed,
    )
    return tree.grown(model, sample, _DOUBT)


LEARNER = Learner(fit, ForestSettings)
