"""The flags that say how to read a file."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Option

from solvent.tables.flags import FLAGS


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags, which it receives as its keyword argument `read: ReadOptions`."""

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        from solvent.tables.options import ReadOptions

        given = {name: value for name in FLAGS if (value := arguments.pop(name)) is not None}
        command(**arguments, read=ReadOptions.of(given))

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "read"]
    flags = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[str | None, Option(help=text, rich_help_panel="Reading the file")],
        )
        for name, text in FLAGS.items()
    ]
    with_options.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
    with_options.__annotations__ = {p.name: p.annotation for p in (*own, *flags)}
    return with_options
