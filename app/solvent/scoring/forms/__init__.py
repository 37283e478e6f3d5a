"""The few forms that every learner compiles to."""

from solvent.scoring.forms.additive import Additive
from solvent.scoring.forms.base import Form
from solvent.scoring.forms.composite import Link, Sum
from solvent.scoring.forms.trees import Trees

FORMS: dict[str, type[Form]] = {
    "additive": Additive,
    "trees": Trees,
    "sum": Sum,
    "link": Link,
}
