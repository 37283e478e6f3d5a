"""The importance of fields in a model that has no weights or splits to read it from."""

import numpy as np

from solvent.scoring.forms.base import Form
from solvent.training.sample import Sample
from solvent.values import Floats

_ROWS = 200


def sensitivity(form: Form, sample: Sample, seed: int) -> Floats:
    """The mean change in the score when one field takes another row's value."""
    x = sample.x[np.random.default_rng(seed).permutation(len(sample))[:_ROWS]]
    score, others = form.value(x), np.roll(x, 1, axis=0)
    changed = (form.value(np.where(one, others, x)) for one in np.eye(x.shape[1], dtype=bool))
    return np.array([np.abs(after - score).mean() for after in changed])
