"""Output that several commands share. Results go to stdout, and progress to stderr."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from time import monotonic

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


@contextmanager
def row_progress() -> Iterator[Callable[[int, int], None]]:
    """Takes the rows done and expected: a bar on a terminal, and a line now and then in a log."""
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    console, said = Console(stderr=True), monotonic()
    columns = (*Progress.get_default_columns(), TextColumn("{task.completed:,} rows"))
    with (
        Progress(*columns, console=console, transient=True)
        if console.is_terminal
        else nullcontext() as bar
    ):
        task = bar.add_task("Scoring", total=None) if bar else None

        def advance(done: int, expected: int) -> None:
            nonlocal said
            if bar and task is not None:
                bar.update(task, completed=done, total=max(done, expected))
            elif monotonic() > said + 10:
                said = monotonic()
                typer.echo(f"{done:,} of about {max(done, expected):,} rows…", err=True)

        yield advance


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
