"""The stress SVM's boundary, and how far a row lies from it."""

import numpy as np

from solvent.scoring.forms.additive import Additive
from solvent.values import Floats, Frozen


class Boundary(Frozen):
    plane: Additive
    """`f`, positive on the solvent side, and linear in each number that is present."""
    weights: Floats
    """Per field, the slope of `f` in scaled units; 0 for a category."""
    scales: Floats
    """Per field, the user's units in one scaled unit."""
    norm: float
    reference: Floats
    """Evenly spaced quantiles of the training population's distance, rising."""

    def distance(self, x: Floats) -> Floats:
        return self.plane.value(x) / self.norm

    def stress_score(self, distance: Floats) -> Floats:
        """The percentage of the population that lies further on the solvent side."""
        count = len(self.reference)
        further = count - self.reference.searchsorted(distance, "right")
        return np.asarray(100 * further / count)
