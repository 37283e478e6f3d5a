"""Drop the field that a random forest uses least, refit, and keep the subset that scored best."""

import numpy as np
import pydantic
from sklearn.tree import DecisionTreeClassifier

from solvent.fields.encoder import Encoder
from solvent.stats.auc import auc
from solvent.training import encoding
from solvent.training.sample import Sample
from solvent.training.selectors.contract import Selector, batch_size
from solvent.training.settings import Hyperparameters
from solvent.values import Bools, Floats, Singles


class ForestEliminationSettings(Hyperparameters):
    trees: int = pydantic.Field(40, ge=5)
    rows: int = pydantic.Field(1000, ge=50)


def choose(sample: Sample, settings: ForestEliminationSettings, seed: int) -> list[int]:
    encoder, width = Encoder.of(encoding.scaled(sample)), len(sample.fields)
    z, weight = encoder(sample.x).astype(np.float32), sample.weights_at(0.5)
    # Each tree takes half of the entities, and the same half for every subset of fields.
    _, groups = np.unique(sample.groups, return_inverse=True)
    bags = np.random.default_rng(seed).random((settings.trees, groups.max() + 1)) < 0.5
    kept, best, most = np.unique(encoder.fields), [0], -np.inf
    while len(kept):
        used = np.isin(encoder.fields, kept)
        votes, decrease = _forest(z[:, used], sample.y, weight, bags[:, groups], seed)
        if (score := auc(sample.y, votes, weight).value) >= most:
            best, most = kept.tolist(), score
        importance = np.bincount(encoder.fields[used], decrease, width)[kept]
        kept = kept[np.sort(np.argsort(importance, kind="stable")[batch_size(len(kept)) :])]
    return best


def _forest(z: Singles, y: Floats, weight: Floats, bags: Bools, seed: int) -> tuple[Floats, Floats]:
    """Each row's mean vote from the trees that never saw it, and each column's Gini decrease."""
    votes, decrease, random = np.zeros(len(y)), np.zeros(z.shape[1]), np.random.RandomState(seed)
    for bag in bags:
        tree = DecisionTreeClassifier(max_features="sqrt", min_samples_leaf=5, random_state=random)
        tree.fit(z, y, weight * bag if bag.any() else weight, check_input=False)
        votes[~bag] += tree.predict_proba(np.ascontiguousarray(z[~bag]), check_input=False)[:, 1]
        decrease += tree.feature_importances_
    return votes / np.maximum((~bags).sum(axis=0), 1), decrease


SELECTOR = Selector(choose, ForestEliminationSettings)
