"""A single classification tree, and the form of any of scikit-learn's trees."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import pydantic
from sklearn.tree import DecisionTreeClassifier

from solvent.fields.encoder import Encoder
from solvent.scoring.forms.composite import Link
from solvent.scoring.forms.tree_walk import MAX_DEPTH
from solvent.scoring.forms.trees import Tree, Trees
from solvent.stats.odds import logit
from solvent.training import encoding
from solvent.training.learners.contract import Fitted, Learner
from solvent.training.sample import Sample
from solvent.training.settings import Hyperparameters, Tried
from solvent.values import Floats, Singles

_CLIP = 1e-9


class TreeSettings(Hyperparameters):
    max_depth: Annotated[int, Tried(4, 7, 12)] = pydantic.Field(8, ge=1, le=MAX_DEPTH)
    min_samples_leaf: Annotated[int, Tried(5, 17, 60, 200)] = pydantic.Field(17, ge=1)
    min_samples_split: int = pydantic.Field(2, ge=2)


def grown(model: Any, sample: Sample, doubt: float) -> Fitted:
    """Fit a tree or a forest. Importance is the decrease in Gini impurity.

    Probabilities move the share `doubt` of the way to the default rate: a leaf with no defaults is
    no proof that there will be none.
    """
    encoder = Encoder.of(encoding.for_trees(sample))
    model.fit(encoder(sample.x), sample.y, sample.weight)
    trees: Sequence[Any] = getattr(model, "estimators_", [model])
    prior = doubt * sample.rate

    def converted(tree: Any) -> Tree:
        value = ((1 - doubt) * tree.value[:, 0, 1] + prior) / len(trees)
        children, missing_left = (tree.children_left, tree.children_right), tree.missing_go_to_left
        return Tree(*children, tree.feature, _first_above(tree.threshold), missing_left, value)

    def predict(x: Floats) -> Floats:
        return logit((1 - doubt) * model.predict_proba(encoder(x))[:, 1] + prior, _CLIP)

    inner = Trees.of(encoder, [converted(tree.tree_) for tree in trees])
    importance = encoder.by_field(model.feature_importances_, len(sample.fields))
    return Fitted(Link(inner=inner, function="logit", clip=_CLIP), predict, importance)


def _first_above(thresholds: Floats) -> Singles:
    """For a single-precision `x`, `x <= threshold` is `x <` this."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, nearest, np.nextafter(nearest, np.float32(np.inf)))


def fit(sample: Sample, settings: TreeSettings, seed: int) -> Fitted:
    model = DecisionTreeClassifier(
        max_depth=settings.max_depth,
        min_samples_leaf=settings.min_samples_leaf,
        min_samples_split=settings.min_samples_split,
        random_state=seed,
    )
    return grown(model, sample, 1 / (settings.min_samples_leaf + 2))


LEARNER = Learner(fit, TreeSettings)
