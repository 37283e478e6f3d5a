"""Output that several commands share. Results go to stdout, and progress to stderr."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import typer


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal, and a line per step in a log."""
    from rich.console import Console
    from rich.text import Text

    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda step: typer.echo(f"{step}…", err=True)
        return
    with console.status("Starting") as status:
        yield lambda step: status.update(Text(step))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*headings, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000
    console.print(table)
