"""Lifetime results for a table, a part at a time: for the command line, the route and Python."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from solvent.batch.files import in_parallel
from solvent.batch.parts import Part, parts_of
from solvent.errors import InputError
from solvent.fields.frames import find_column, ids_of, require_columns
from solvent.fields.names import name_key
from solvent.fields.records import from_records, record_id
from solvent.lifetime.book import Book, columns_in
from solvent.lifetime.results import Projected, Projector
from solvent.lifetime.totals import LossTotals
from solvent.notes import Note
from solvent.outputs import replacing
from solvent.scoring.results import labelled
from solvent.tables.options import ReadOptions
from solvent.tables.reading import Table
from solvent.tables.writing import assemble, encode, format_of

_ROWS, _ROWS_WITH_CURVES = 20_000, 2_000


@dataclass(frozen=True)
class ProjectedPart:
    table: pl.DataFrame
    """A row per loan, or with curves a row per loan and period."""
    loans: pl.Series | None
    """With curves: the place in the whole table of each row's loan."""
    totals: LossTotals


def open_table(projector: Projector, source: Path | bytes, read: ReadOptions) -> Table:
    amounts = columns_in(projector.plan.columns)
    return Table(source, read, projector.scorer.schema, inputs_only=True, amounts=amounts)


def projected_parts(
    projector: Projector,
    frames: Iterable[pl.DataFrame],
    carry: Sequence[str] = (),
    curves: bool = False,
) -> Iterator[ProjectedPart]:
    if projector.plan.exposure is not None:
        frames = _of_one_period(frames, projector.scorer.schema.time_column)
    parts = parts_of(frames, projector.scorer.schema, most=_ROWS_WITH_CURVES if curves else _ROWS)
    return in_parallel(partial(_project, projector, carry, curves), parts)


def _of_one_period(frames: Iterable[pl.DataFrame], time: str | None) -> Iterator[pl.DataFrame]:
    """A history has each loan many times, and its losses would be counted as often."""
    periods: set[object] = set()
    for frame in frames:
        if time and (name := find_column(frame, time)):
            periods.update(frame[name].drop_nulls().unique().head(2))
        if len(periods) > 1:
            raise InputError(
                f"'{time}' holds several periods, so a loan's loss could be counted twice. "
                "Give each loan's row at the reporting date."
            )
        yield frame


def projected_records(
    projector: Projector, records: Sequence[Any], curves: bool = False
) -> Iterator[ProjectedPart]:
    """The plan's columns are among each record's features."""
    plan, size = projector.plan, _ROWS_WITH_CURVES if curves else _ROWS
    features = [r.get("features") if isinstance(r, dict) else None for r in records]
    cells = [found if isinstance(found, dict) else {} for found in features]
    wanted = {*map(name_key, (*columns_in(plan.columns), *plan.segments))}
    names = [name for name in dict.fromkeys(chain.from_iterable(cells)) if name_key(name) in wanted]
    for start in range(0, max(len(records), 1), size):
        some = records[start : start + size]
        rows = from_records(projector.scorer.schema, some)
        for warnings in rows.warnings.values():
            warnings[:] = [w for w in warnings if not (w.code == "unused" and w.field in names)]
        own = cells[start : start + size]
        frame = pl.DataFrame(
            {name: [_text(row.get(name)) for row in own] for name in names},
            dict.fromkeys(names, pl.String),
        )
        ids = pl.Series("id", [record_id(record) for record in some], pl.String)
        yield _labelled(projector(Book(rows, frame), curves), ids, (), start + 1)


def _text(value: object) -> str | None:
    if isinstance(value, bool):
        return str(int(value))
    return None if value is None else str(value)


def _project(projector: Projector, carry: Sequence[str], curves: bool, part: Part) -> ProjectedPart:
    schema, frame = projector.scorer.schema, part.frame
    found = projector(Book(part.rows(schema).leading(frame.height), frame), curves)
    carried = [frame[name] for name in dict.fromkeys(require_columns(frame, carry))]
    return _labelled(found, ids_of(schema, frame), carried, part.first_row)


def _labelled(
    found: Projected, ids: pl.Series | None, carried: Sequence[pl.Series], first_row: int
) -> ProjectedPart:
    table = labelled(found.table, ids, carried, first_row)
    totals = found.totals
    if ids is not None:
        named = ids.filter(found.table["error"].is_null()).drop_nulls()
        totals = replace(totals, ids=(named.hash().to_numpy(),))
    if found.curves is None:
        return ProjectedPart(table, None, totals)
    loans = found.curves["loan"]
    long = pl.DataFrame([table[:, 0].gather(loans), *found.curves.drop("loan")])
    return ProjectedPart(long, loans + first_row - 1, totals)


def project_file(
    projector: Projector,
    source: Path,
    output: Path,
    read: ReadOptions,
    carry: Sequence[str] = (),
    curves: bool = False,
    advance: Callable[[int, int], None] = lambda done, expected: None,
) -> tuple[LossTotals, list[Note]]:
    """The totals, and what the reader skipped or assumed."""
    kind, table = format_of(output), open_table(projector, source, read)
    totals: LossTotals | None = None

    def pieces() -> Iterator[bytes]:
        nonlocal totals
        for part in projected_parts(projector, table.frames(), carry, curves):
            yield encode(part.table, kind, first=totals is None)
            totals = part.totals if totals is None else totals + part.totals
            advance(totals.loans + totals.refused, table.rows)

    with replacing(output) as file:
        file.writelines(assemble(pieces(), kind))
    assert totals is not None
    return totals, table.notes
