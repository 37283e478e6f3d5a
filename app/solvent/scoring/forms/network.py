"""A feed-forward network, whose outputs may feed another form."""

import numpy as np

from solvent.scoring.forms.base import AnyForm
from solvent.scoring.forms.sampled import Sampled, affine, inner
from solvent.values import Floats, Frozen


class Layer(Frozen):
    weights: Floats
    bias: Floats


class Network(Sampled):
    """The state is the first layer. A ReLU comes before each of the later ones."""

    kind: str = "network"
    layers: tuple[Layer, ...]
    then: AnyForm | None = None
    """A form of the last layer's outputs. Without one, the last layer has a single output."""

    def head(self, states: Floats) -> Floats:
        for layer in self.layers:
            np.maximum(states, 0.0, out=states)
            if len(layer.bias) == 1:
                states = inner(states, layer.weights.ravel(), layer.bias[0])[:, None]
            else:
                states = affine(states, layer.weights, layer.bias, 0.0)
        return states[:, 0] if self.then is None else self.then.value(states)
