"""SMOTE: new rows of a class, each between one of its rows and a near neighbour."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from solvent.fields.encoder import Encoder
from solvent.training import encoding
from solvent.training.sample import Sample
from solvent.values import Floats

_NEIGHBOURS = 5


def synthesise(sample: Sample, label: int, count: int, seed: int) -> Sample:
    """`count` rows with this label, each with the weight and group of the row that it came from.

    Numbers are interpolated. A category, a gap or a special code comes from the nearer parent.
    """
    rare, random = sample.rows(sample.y == label), np.random.default_rng(seed)
    at = np.resize(random.permutation(len(rare)), count)
    made = rare.rows(at)
    if len(rare) < 2:
        return made
    search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(rare) - 1))
    near = search.fit(Encoder.of(encoding.scaled(sample))(rare.x)).kneighbors()[1]
    partners, share = near[at, random.integers(near.shape[1], size=count)], random.random(count)
    for j, field in enumerate(sample.fields):
        own, other = rare.x[at, j], rare.x[partners, j]
        made.x[:, j] = np.where(share < 0.5, own, other)
        if field.kind == "number":
            both = field.ordinary(own) & field.ordinary(other)
            between = (own + share * (other - own))[both]
            made.x[both, j] = _nearest(np.unique(sample.ordinary(j)), between)
    return made


def _nearest(seen: Floats, values: Floats) -> Floats:
    """A tree would learn that only defaults have 2.4 children, so keep to values that occur."""
    return seen[np.searchsorted((seen[1:] + seen[:-1]) / 2, values)]
