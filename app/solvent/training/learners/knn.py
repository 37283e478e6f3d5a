"""k nearest neighbours. Rows vote with their weights, and all that tie for last place vote."""

import numpy as np
from scipy.spatial.distance import cdist

from solvent.fields.encoder import Encoder
from solvent.scoring.forms.distances import TIE, Neighbours
from solvent.scoring.forms.sampled import draw_orders
from solvent.training import encoding
from solvent.training.learners.contract import Fitted, Learner, Settings
from solvent.training.learners.sensitivity import sensitivity
from solvent.training.sample import Sample
from solvent.values import Floats


def fit(sample: Sample, settings: Settings, seed: int) -> Fitted:
    encoder = Encoder.of(encoding.scaled(sample))
    sample = sample.thinned(settings["most_rows"], seed)
    points, count = encoder(sample.x), min(settings["neighbours"], len(sample))
    votes = sample.weight[:, None] * np.column_stack([1 - sample.y, sample.y])
    prior = votes.mean(axis=0)

    def predict(x: Floats) -> Floats:
        distances = cdist(encoder(x), points, "sqeuclidean")
        reach = np.partition(distances, count - 1, axis=1)[:, count - 1, None]
        good, bad = ((distances <= reach + TIE) @ votes + prior).T
        return np.asarray(np.log(bad / good))

    orders = draw_orders(len(sample.fields), seed)
    form = Neighbours.to(
        points, columns=encoder, orders=orders, count=count, votes=votes, prior=prior
    )
    return Fitted(form, predict, lambda: sensitivity(form, sample, seed))


LEARNER = Learner(
    fit,
    defaults={"neighbours": 13, "most_rows": 2000},
    grid={"neighbours": (5, 13, 35, 101)},
    limits={"neighbours": (1, np.inf), "most_rows": (50, np.inf)},
)
