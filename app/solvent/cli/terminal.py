"""Output that several commands share. Results go to stdout, and progress to stderr."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from time import monotonic

import typer


@contextmanager
def progress(steps: int | None = None) -> Iterator[Callable[[str], None]]:
    """A bar on a terminal, and a line per step in a log. With no `steps` expected, it pulses."""
    from rich.console import Console

    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda step: typer.echo(f"{step}…", err=True)
        return
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    said = TextColumn("{task.description}", markup=False)
    columns = SpinnerColumn(), BarColumn(20), TimeElapsedColumn(), said
    with Progress(*columns, console=console, transient=True) as bar:
        task, begun = bar.add_task("Starting", total=steps), count(1)

        def advance(step: str) -> None:
            done = next(begun)
            total = max(steps, done + 1) if steps else None
            bar.update(task, description=step, completed=done, total=total, refresh=True)

        yield advance


@contextmanager
def row_progress() -> Iterator[Callable[[int, int], None]]:
    """Takes the rows done and expected: a bar on a terminal, and a line now and then in a log."""
    from rich.console import Console

    console, said = Console(stderr=True), monotonic()

    def log(done: int, expected: int) -> None:
        nonlocal said
        if monotonic() > said + 10:
            said = monotonic()
            typer.echo(f"{done:,} of about {max(done, expected):,} rows…", err=True)

    if not console.is_terminal:
        yield log
        return
    from rich.progress import Progress, TextColumn

    columns = (*Progress.get_default_columns(), TextColumn("{task.completed:,} rows"))
    with Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("Scoring", total=None)
        yield lambda done, expected: bar.update(task, completed=done, total=max(done, expected))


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
