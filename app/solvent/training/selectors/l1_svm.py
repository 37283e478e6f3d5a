"""A class-balanced linear SVM with an L1 penalty, which sets weak fields' weights to zero."""

import numpy as np
import pydantic

from solvent.fields.encoder import Encoder
from solvent.training import encoding
from solvent.training.linear import fit_sparse
from solvent.training.sample import Sample
from solvent.training.selectors.contract import Selector, above
from solvent.training.settings import Hyperparameters

_NEAR_ZERO = 1e-3


class L1SvmSettings(Hyperparameters):
    penalty: float = pydantic.Field(3.0, ge=0)
    rows: int = pydantic.Field(5000, ge=50)


def choose(sample: Sample, settings: L1SvmSettings, seed: int) -> list[int]:
    encoder, weight = Encoder.of(encoding.scaled(sample)), sample.weights_at(0.5)
    # The pull of a useless column grows like this, so one setting suits samples of any size.
    penalty = settings.penalty * float(np.linalg.norm(weight))
    weights, _ = fit_sparse(encoder(sample.x), sample.y, weight, penalty, loss="squared_hinge")
    return above(encoder.by_field(np.abs(weights), len(sample.fields)), _NEAR_ZERO)


SELECTOR = Selector(choose, L1SvmSettings)
