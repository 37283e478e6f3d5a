"""A random forest."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from solvent.fields.encoder import Encoder
from solvent.training import encoding
from solvent.training.learners import tree
from solvent.training.learners.contract import Fitted, Learner, Settings
from solvent.training.sample import Sample

_DOUBT = 0.02


def fit(sample: Sample, settings: Settings, seed: int) -> Fitted:
    encoder = Encoder.of(encoding.for_trees(sample))
    model = RandomForestClassifier(
        n_estimators=settings["trees"],
        max_depth=settings["max_depth"],
        min_samples_leaf=settings["min_samples_leaf"],
        max_samples=min(settings["most_rows"], len(sample)),
        random_state=seed,
    )
    model.fit(encoder(sample.x), sample.y, sample.weight)
    return tree.compiled(model, encoder, sample, _DOUBT)


LEARNER = Learner(
    fit,
    # Depth and rows per tree bound the time to fit and to explain, whatever the size of the file.
    defaults={"trees": 100, "max_depth": 16, "min_samples_leaf": 5, "most_rows": 20_000},
    grid={"min_samples_leaf": (1, 5, 25)},
    limits={**tree.LEARNER.limits, "trees": (1, 10_000), "most_rows": (50, np.inf)},
)
