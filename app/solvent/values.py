"""Frozen, typed values, and the NumPy arrays that they hold."""

from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationInfo,
)


def _array_of(dtype: type) -> PlainValidator:
    def validate(value: Any, info: ValidationInfo) -> NDArray[Any]:
        if isinstance(value, str):
            value = (info.context or {})[value]
        # One type and layout, so that a kernel is compiled once.
        return np.require(value, dtype, ["C", "W"])

    return PlainValidator(validate)


def _set_aside(array: NDArray[Any], info: SerializationInfo) -> Any:
    """Given a dict as the context, put the array there and leave its key in the document."""
    if info.context is None:
        return array.tolist()
    key = f"a{len(info.context)}"
    info.context[key] = array
    return key


Floats = Annotated[NDArray[np.float64], _array_of(np.float64), PlainSerializer(_set_aside)]
Singles = Annotated[NDArray[np.float32], _array_of(np.float32), PlainSerializer(_set_aside)]
Ints = Annotated[NDArray[np.int64], _array_of(np.int64), PlainSerializer(_set_aside)]
Bools = Annotated[NDArray[np.bool_], _array_of(np.bool_), PlainSerializer(_set_aside)]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")

    def replace(self, **changes: Any) -> Self:
        """A validated copy. `model_copy` would carry cached properties over, stale."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return type(self)(**fields | changes)
