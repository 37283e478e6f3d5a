"""The entities of a stress test, from a file or from JSON records."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from solvent.errors import Fault, InputError
from solvent.fields.frames import (
    entity_numbers,
    find_column,
    from_frame,
    ids_of,
    require_columns,
)
from solvent.fields.numbers import to_numbers
from solvent.fields.periods import period_label, period_numbers, read_periods
from solvent.fields.records import from_records, record_id
from solvent.fields.rows import LARGEST, Rows
from solvent.fields.schema import Schema
from solvent.notes import Note, texts
from solvent.scoring.scorer import Scorer
from solvent.stress.entities import Entities
from solvent.stress.plan import Plan
from solvent.tables.options import ReadOptions
from solvent.tables.reading import Table
from solvent.values import Floats, Ints

Column = Callable[[str], Floats]


@dataclass(frozen=True)
class Portfolio:
    entities: Entities
    keys: pl.DataFrame
    """Each entity's `id`, and its `period` where the file has several of them."""
    carried: pl.DataFrame
    """The plan's `carry`, as text."""
    loss: Floats | None
    """Exposure times loss given default."""
    warnings: list[str | None]
    refused: pl.DataFrame
    """The keys and the `error` of the rows that cannot be scored, which are in no figure."""
    notes: tuple[Note, ...]
    places: Ints
    """Where in the table each entity stood, and then each row that was refused."""

    @classmethod
    def of_file(
        cls, scorer: Scorer, source: Path | bytes, options: ReadOptions, plan: Plan
    ) -> "Portfolio":
        amounts = [name for name in (plan.exposure, plan.lgd) if isinstance(name, str)]
        table = Table(source, options, scorer.schema, inputs_only=True, amounts=amounts)
        return cls.of_frame(scorer, table.read(), plan, table.notes)

    @classmethod
    def of_frame(
        cls, scorer: Scorer, frame: pl.DataFrame, plan: Plan, notes: Sequence[Note] = ()
    ) -> "Portfolio":
        """`notes` are the reader's."""
        entities, rows = Entities.read(
            plan.with_floors(scorer), lambda schema: from_frame(schema, frame)
        )
        if (ids := ids_of(scorer.schema, frame)) is None:
            ids = pl.int_range(1, frame.height + 1, eager=True)
        keys = ids.cast(pl.String).to_frame("id")
        at, periods, choice = _chosen(scorer.schema, frame, keys["id"], plan.period)

        def column(name: str) -> Floats:
            return to_numbers(frame[require_columns(frame, [name])[0]])[0]

        keys = keys if periods is None else keys.with_columns(period=periods)
        carried = pl.DataFrame({name: frame[name] for name in require_columns(frame, plan.carry)})
        return cls._of(entities, rows, keys, carried, at, column, plan, [*notes, *choice])

    @classmethod
    def of_records(cls, scorer: Scorer, records: Sequence[Any], plan: Plan) -> "Portfolio":
        if plan.period is not None:
            raise InputError.of([Fault("period", "applies to files; each record is one entity")])
        entities, rows = Entities.read(
            plan.with_floors(scorer), lambda schema: from_records(schema, records)
        )
        ids = [record_id(record) or str(row) for row, record in enumerate(records, 1)]

        def cells(name: str) -> list[Any]:
            return [
                None if k in rows.faults else r["features"].get(name) for k, r in enumerate(records)
            ]

        def column(name: str) -> Floats:
            numbers = (c if type(c) in (int, float) else np.nan for c in cells(name))
            return np.array([c if abs(c) <= LARGEST else np.nan for c in numbers], float)

        carried = pl.DataFrame(
            {name: [c if c is None else str(c) for c in cells(name)] for name in plan.carry}
        )
        used = {plan.exposure, plan.lgd, *plan.carry}
        for warnings in rows.warnings.values():
            warnings[:] = [w for w in warnings if not (w.code == "unused" and w.field in used)]
        keys = pl.DataFrame({"id": ids}, {"id": pl.String})
        return cls._of(entities, rows, keys, carried, np.arange(len(records)), column, plan, [])

    @classmethod
    def _of(
        cls,
        entities: Entities,
        rows: Rows,
        keys: pl.DataFrame,
        carried: pl.DataFrame,
        at: Ints,
        column: Column,
        plan: Plan,
        notes: list[Note],
    ) -> "Portfolio":
        faulty = np.isin(at, list(rows.faults))
        errors = [str(InputError.of(rows.faults[row])) for row in at[faulty].tolist()]
        refused = keys[at[faulty]].with_columns(error=pl.Series(errors, dtype=pl.String))
        places = np.concatenate([at[~faulty], at[faulty]])
        if not len(at := at[~faulty]):
            first = f" The first was refused for {errors[0]}." if errors else ""
            raise InputError(f"There is no entity to stress.{first}")
        keys, loss = keys[at], None
        if plan.exposure is not None and plan.lgd is not None:
            lgd = _amounts(column, plan.lgd, 1, at, keys) if isinstance(plan.lgd, str) else plan.lgd
            loss = _amounts(column, plan.exposure, LARGEST, at, keys) * lgd
        warnings = ["; ".join(texts(rows.warnings.get(row, ()))) or None for row in at.tolist()]
        for code, count, what in (
            ("refused", len(errors), "Rows that cannot be scored, and are in no figure"),
            ("warned", len(at) - warnings.count(None), "Rows with warnings"),
            (
                "repeated_ids",
                len(at) - keys.n_unique(),
                "Rows that repeat an id, and are counted again",
            ),
        ):
            if count:
                notes.append(Note(code, f"{what}: {count:,}."))
        said = Counter(message for row in at.tolist() for message in rows.warnings.get(row, ()))
        for warning, count in said.most_common(1):
            text = f"The commonest warning, on {count:,}: {warning}."
            notes.append(Note("commonest_warning", text, warning.field))
        carried = pl.DataFrame([values[at].cast(pl.String) for values in carried])
        return cls(entities.rows(at), keys, carried, loss, warnings, refused, tuple(notes), places)


def _chosen(
    schema: Schema, frame: pl.DataFrame, ids: pl.Series, period: str | None
) -> tuple[Ints, pl.Series | None, list[Note]]:
    """The rows to stress, their periods where those tell them apart, and a note on the choice.

    A panel is stressed at its latest period, since its earlier rows are the same banks again.
    """
    everyone, entities = np.arange(frame.height), entity_numbers(ids)
    time = find_column(frame, schema.time_column) if schema.time_column else None
    count = int((entities == everyone).sum())
    if time is None and period not in (None, "all"):
        message = "needs a model that was trained with a time column, and that column in the file"
        raise InputError.of([Fault("period", message)])
    if time is None or (period is None and count == frame.height):
        return everyone, None, []
    if period == "all":
        return everyone, frame[time].cast(pl.String), []
    periods, frequency = period_numbers(frame[time], schema.frequency)
    asked = read_periods([period], "period", frequency)[0][0] if period else int(periods.max())
    at, label = np.flatnonzero(periods == asked), period_label(asked, frequency)
    if not len(at):
        raise InputError.of([Fault("period", f"the file has no row for {label}")])
    found = len(np.unique(entities[at]))
    note = f"The period is {label}, in which {found:,} of the file's {count:,} entities have a row."
    return at, None, [Note("period", note, time)]


def _amounts(column: Column, name: str, most: float, at: Ints, keys: pl.DataFrame) -> Floats:
    """A gap is refused, since leaving the entity out would understate the loss."""
    values = column(name)[at]
    if (bad := np.flatnonzero(~((values >= 0) & (values <= most)))).size:
        rule = "from 0 to 1" if most == 1 else "of 0 or more"
        where = f"{len(bad):,} do not, the first with the id '{keys[int(bad[0]), 'id']}'"
        raise InputError.of([Fault(name, f"every entity needs a number {rule}; {where}")])
    return values
