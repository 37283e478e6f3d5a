"""A class-balanced linear SVM with an L1 penalty, which sets weak fields' weights to zero."""

import numpy as np

from solvent.fields.encoder import Encoder
from solvent.training import encoding
from solvent.training.learners.contract import Settings
from solvent.training.linear import fit_sparse
from solvent.training.sample import Sample
from solvent.training.selectors.contract import Selector, above

_NEAR_ZERO = 1e-3


def choose(sample: Sample, settings: Settings, seed: int) -> list[int]:
    encoder, weight = Encoder.of(encoding.scaled(sample)), sample.weights_at(0.5)
    # The pull of a useless column grows like this, so one setting suits samples of any size.
    penalty = settings["penalty"] * float(np.linalg.norm(weight))
    weights, _ = fit_sparse(encoder(sample.x), sample.y, weight, penalty, loss="squared_hinge")
    return above(encoder.by_field(np.abs(weights), len(sample.fields)), _NEAR_ZERO)


SELECTOR = Selector(choose, defaults={"penalty": 3.0, "rows": 5000})
