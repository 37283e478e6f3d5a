"""The flags that say how to read a file."""

from typing import Annotated, Any

from typer import Option

from solvent.cli.flag_groups import flag_group
from solvent.tables.flags import FLAGS

_FLAGS = {
    name: Annotated[str | None, Option(help=text, rich_help_panel="Reading the file")]
    for name, text in FLAGS.items()
}


def _options(given: dict[str, Any]) -> object:
    from solvent.tables.options import ReadOptions

    return ReadOptions.of(given)


reads_files = flag_group("read", _FLAGS, _options)
"""Gives a command the flags, which it receives as its argument `read: ReadOptions`."""
