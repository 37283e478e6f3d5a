"""What every scoring form provides."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, SerializeAsAny, ValidationInfo

from solvent.values import Floats, Frozen, Ints

EXACT, RESCALED, SAMPLED = range(3)
METHODS = ("exact", "rescaled", "sampled")
"""A combination of forms is as approximate as its most approximate part."""


class Attribution(NamedTuple):
    """`base + values.sum(axis=1)` equals `output`, which is the form's `value`."""

    output: Floats
    base: float
    values: Floats
    method: int | Ints
    """For all rows, or for each."""


Explainer = Callable[[Floats], Attribution]


class Form(Frozen):
    """A fitted function of the field matrix, held as data."""

    kind: str

    @abstractmethod
    def value(self, x: Floats) -> Floats:
        """The output for each row. It must not depend on the other rows, to the last bit."""

    @abstractmethod
    def explainer(self, reference: Floats) -> Explainer:
        """Prepare interventional SHAP values, one per field, against these reference rows."""


def _by_kind(value: Any, info: ValidationInfo) -> Any:
    from solvent.scoring.forms import FORMS  # the table lists forms that hold other forms

    if isinstance(value, dict):
        return FORMS[value["kind"]].model_validate(value, context=info.context)
    return value


AnyForm = Annotated[SerializeAsAny[Form], BeforeValidator(_by_kind)]
