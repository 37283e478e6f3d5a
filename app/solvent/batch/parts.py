"""A table cut into parts that can each be scored alone, anywhere and any number of times."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from solvent.errors import Fault
from solvent.fields.frames import entity_numbers, from_frame, id_column, require_columns
from solvent.fields.history import Panel
from solvent.fields.periods import period_faults, period_label, period_numbers
from solvent.fields.rows import Rows
from solvent.fields.schema import Schema
from solvent.tables.options import ReadOptions
from solvent.values import Frozen

_ROWS, _CELLS = 50_000, 400_000
"""Of a part: enough to make its overhead small, and few enough to keep the memory small."""


class ScoreOptions(Frozen):
    """What a caller can choose about scoring a file."""

    explain: bool = True
    carry: tuple[str, ...] = ()
    read: ReadOptions = ReadOptions()


@dataclass(frozen=True)
class Part:
    first_row: int
    frame: pl.DataFrame
    """The rows to score, as the file has them."""
    inputs: pl.DataFrame
    """The same rows and, below them, the earlier periods that they need."""
    faults: dict[int, Fault] = field(default_factory=dict)

    def rows(self, schema: Schema) -> Rows:
        """Of all of `inputs`."""
        rows = from_frame(schema, self.inputs)
        for row, fault in self.faults.items():
            rows.faults[row] = [fault]
        return rows


def part_rows(schema: Schema, most: int = _ROWS) -> int:
    return min(most, max(_CELLS // len(schema.fields), 1))


def parts_of(
    frames: Iterable[pl.DataFrame],
    schema: Schema,
    keep: tuple[str, ...] | None = None,
    most: int = _ROWS,
) -> Iterator[Part]:
    """At least one part, of at most `most` rows. The same table always gives the same parts.

    With `keep`, columns are dropped but for those and the model's.
    """
    frames = (_wanted(frame, schema, keep) for frame in frames)
    size = part_rows(schema, most)
    if schema.needs_history:
        yield from _with_history(pl.concat(frames, how="vertical_relaxed"), schema, size)
        return
    done = 0
    for frame in frames:
        for piece in frame.iter_slices(size):
            yield Part(done + 1, piece, piece)
            done += piece.height
    if not done:
        yield Part(1, frame, frame)


def _wanted(frame: pl.DataFrame, schema: Schema, keep: tuple[str, ...] | None) -> pl.DataFrame:
    names = require_columns(frame, (*schema.input_names, *schema.panel_columns))
    kept = {*names, *require_columns(frame, keep or ()), id_column(schema, frame)}
    return frame if keep is None else frame[[c for c in frame.columns if c in kept]]


def _with_history(frame: pl.DataFrame, schema: Schema, size: int) -> Iterator[Part]:
    """An entity's rows may stand anywhere, so the whole table is held."""
    assert schema.frequency
    ids, times = require_columns(frame, schema.panel_columns)
    written = frame[times].cast(pl.String).fill_null("")
    faults = period_faults(written.unique(), times, schema.frequency)
    bad = written.is_in(list(faults))
    periods = np.full(frame.height, schema.latest_period)
    periods[~bad.to_numpy()] = period_numbers(written.filter(~bad), schema.frequency)[0]
    # Periods are written out, since one part alone may not show if 01/02/2024 is in February.
    labels = {p: period_label(p, schema.frequency) for p in np.unique(periods).tolist()}
    inputs = frame.with_columns(
        pl.Series(times, periods).replace_strict(labels, return_dtype=pl.String),
        pl.when(~bad).then(frame[ids]).alias(ids),
    )
    panel = Panel(entity_numbers(inputs[ids]), periods)
    for start in range(0, max(frame.height, 1), size):
        own = np.arange(start, min(start + size, frame.height))
        refused = bad.slice(start, size).arg_true()
        yield Part(
            start + 1,
            frame.slice(start, size),
            inputs[panel.with_history(own, schema.look_back)],
            {row: faults[written[start + row]] for row in refused},
        )
