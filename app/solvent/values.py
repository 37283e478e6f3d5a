"""Frozen, typed values, and the NumPy arrays that they hold."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationError,
    ValidationInfo,
)

from solvent.errors import Fault, InputError, suggestion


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

    def __eq__(self, other: object) -> bool:
        """By the fields alone. Pydantic's own fails on an array, even in a cached property."""
        return type(other) is type(self) and all(
            _are_equal(getattr(self, name), getattr(other, name))
            for name in type(self).model_fields
        )

    def replace(self, **changes: Any) -> Self:
        """A validated copy. `model_copy` would carry cached properties over, stale."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return type(self)(**fields | changes)


def _are_equal(one: Any, other: Any) -> bool:
    if isinstance(one, np.ndarray) or isinstance(other, np.ndarray):
        both = isinstance(one, np.ndarray) and isinstance(other, np.ndarray)
        return both and np.array_equal(one, other, equal_nan=True)
    return one is other or bool(one == other)


T = TypeVar("T", bound=BaseModel)


def parse(kind: type[T], document: object, where: str = "") -> T:
    """What a user wrote, as a value; or an `InputError` that names each fault."""
    try:
        return kind.model_validate(document)
    except ValidationError as error:
        faults = [
            Fault(fault.field, f"there is no such key. {_hint(kind, found['loc'])}")
            if found["type"] == "extra_forbidden"
            else fault
            for fault, found in zip(
                InputError.from_validation(error).faults, error.errors(), strict=True
            )
        ]
        raise InputError.of(faults, where) from error


def _hint(section: type[BaseModel], path: tuple[int | str, ...]) -> str:
    """For an unknown key, from the keys of the section that it stands in."""
    for step in path[:-1]:
        if field := section.model_fields.get(str(step)):
            kinds = (field.annotation, *get_args(field.annotation))
            section = next((k for k in kinds if isinstance(k, type(Frozen))), section)
    return suggestion(str(path[-1]), section.model_fields)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from error


Names = str | Sequence[str]
"""One name or several, as a Python caller gives them."""


def names_of(given: Names | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())
