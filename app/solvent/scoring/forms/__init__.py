"""The few forms that every learner compiles to."""

from solvent.scoring.forms.additive import Additive
from solvent.scoring.forms.base import Form
from solvent.scoring.forms.composite import Link, Sum
from solvent.scoring.forms.cumulative import Cumulative
from solvent.scoring.forms.discriminant import Discriminant
from solvent.scoring.forms.distances import Kernel, Neighbours
from solvent.scoring.forms.network import Network
from solvent.scoring.forms.trees import Trees

FORMS: dict[str, type[Form]] = {
    "additive": Additive,
    "trees": Trees,
    "discriminant": Discriminant,
    "kernel": Kernel,
    "neighbours": Neighbours,
    "network": Network,
    "cumulative": Cumulative,
    "sum": Sum,
    "link": Link,
}
