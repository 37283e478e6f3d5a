"""Scoring a file into a file, a part at a time."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TypeVar

from joblib import cpu_count

from solvent.batch.parts import Part, ScoreOptions, parts_of
from solvent.batch.scored import RowCounts, encoded_part
from solvent.notes import Note
from solvent.outputs import replacing, require_apart
from solvent.scoring.scorer import Scorer
from solvent.tables.queries import Query
from solvent.tables.reading import Table
from solvent.tables.text import naming_the_encoding
from solvent.tables.writing import Format, assemble, format_of

T = TypeVar("T")
Pieces = Generator[tuple[bytes, RowCounts], None, None]
Runner = Callable[[Scorer, ScoreOptions, Format, Iterable[Part]], Pieces]
"""Does `encoded_part` to each part somewhere, and gives the results in order."""


def on_threads(
    scorer: Scorer, options: ScoreOptions, kind: Format, parts: Iterable[Part]
) -> Pieces:
    yield from in_parallel(partial(encoded_part, scorer, options, kind), parts)


def in_parallel(step: Callable[[Part], T], parts: Iterable[Part]) -> Iterator[T]:
    """Each part's result, in order."""
    cores = cpu_count()  # it honours a container's CPU limit
    with ThreadPoolExecutor(cores) as pool:
        for future in ahead((pool.submit(step, part) for part in parts), cores + 2):
            yield future.result()


def ahead(items: Iterable[T], count: int) -> Iterator[T]:
    """Each item, once that many more have been drawn: work stays in hand, and memory bounded."""
    waiting: deque[T] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > count:
            yield waiting.popleft()
    while waiting:
        yield waiting.popleft()


def score_file(
    scorer: Scorer,
    source: Path | Query,
    output: Path,
    options: ScoreOptions | None = None,
    run: Runner = on_threads,
    advance: Callable[[int, int], None] = lambda done, expected: None,
) -> tuple[RowCounts, list[Note]]:
    """The counts, and what the reader skipped or assumed."""
    require_apart(output, [source.file if isinstance(source, Query) else source])
    options, kind, total = options or ScoreOptions(), format_of(output), RowCounts()
    table = Table(source, options.read, scorer.schema, inputs_only=True)

    def counted(results: Pieces) -> Iterator[bytes]:
        nonlocal total
        for piece, counts in results:
            total += counts
            advance(total.rows, table.rows)
            yield piece

    parts = parts_of(table.frames(), scorer.schema, options.carry)
    with (
        naming_the_encoding(table.notes),
        replacing(output) as file,
        closing(run(scorer, options, kind, parts)) as results,
    ):
        file.writelines(assemble(counted(results), kind))
    return total, table.notes
