"""Flags that several commands share, and that each receives as one argument."""

from collections.abc import Callable, Mapping
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

Command = Callable[..., None]


def flag_group(
    argument: str, flags: Mapping[str, Any], gather: Callable[[dict[str, Any]], object] = dict
) -> Callable[[Command], Command]:
    """A decorator that puts `flags`, each a name with its annotation, in the place of `argument`.

    The command receives what `gather` makes of the flags that were given.
    """
    group = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in flags.items()
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_flags(**arguments: Any) -> None:
            given = {name: value for name in flags if (value := arguments.pop(name)) is not None}
            command(**arguments, **{argument: gather(given)})

        parameters: list[Parameter] = []
        for own in signature(command).parameters.values():
            is_group = own.name == argument
            parameters += group if is_group else [own.replace(kind=Parameter.KEYWORD_ONLY)]
        with_flags.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_flags

    return decorate
