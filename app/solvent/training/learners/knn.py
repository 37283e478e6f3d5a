"""k nearest neighbours. Rows vote with their weights, and all that tie for last place vote."""

from typing import Annotated

import numpy as np
import pydantic
from scipy.spatial.distance import cdist

from solvent.fields.encoder import Encoder
from solvent.scoring.forms.distances import Neighbours
from solvent.scoring.forms.neighbours import TIE
from solvent.scoring.forms.sampled import draw_orders
from solvent.training import encoding
from solvent.training.learners.contract import Fitted, Learner
from solvent.training.learners.sensitivity import sensitivity
from solvent.training.sample import Sample
from solvent.training.settings import Hyperparameters, Tried
from solvent.values import Floats


class KnnSettings(Hyperparameters):
    neighbours: Annotated[int, Tried(5, 13, 35, 101)] = pydantic.Field(13, ge=1)
    most_rows: int = pydantic.Field(2000, ge=50)


def fit(sample: Sample, settings: KnnSettings, seed: int) -> Fitted:
    encoder = Encoder.of(encoding.scaled(sample))
    sample = sample.thinned(settings.most_rows, seed)
    points, count = encoder(sample.x), min(settings.neighbours, len(sample))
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


LEARNER = Learner(fit, KnnSettings)
