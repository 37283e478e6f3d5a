"""Applicants to try a version on, with their outcomes: a table's rows, or past decisions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.fields.frames import find_column, from_frame, ids_of
from solvent.fields.numbers import to_numbers
from solvent.fields.periods import period_numbers
from solvent.fields.rows import Rows
from solvent.fields.schema import Schema
from solvent.monitoring.file import digest_of, outcomes_in, was_trained_on
from solvent.monitoring.past import PastApplicants
from solvent.notes import Note
from solvent.scoring.scorer import Scorer
from solvent.store.database import Database
from solvent.store.decisions import Selection, count
from solvent.tables.options import ReadOptions
from solvent.tables.reading import Table
from solvent.values import Bools, Floats

MOST_DECISIONS = 500_000


@dataclass(frozen=True)
class Applicants:
    rows: Callable[[Schema], Rows]
    column: Callable[[str], pl.Series | None]
    y: Floats
    """NaN where the outcome is not known."""
    weight: Floats
    sha256: str = ""
    notes: list[Note] = field(default_factory=list)

    @classmethod
    def of_table(
        cls, data: Path | pl.DataFrame, read: ReadOptions, scorer: Scorer, weights: Sequence[str]
    ) -> "Applicants":
        """`weights` name the columns, if it has them, of how many loans a row stands for."""
        schema, sha256, notes = scorer.schema, "", list[Note]()
        if isinstance(data, Path):
            table = Table(data, read, schema)
            frame, notes, sha256 = table.read(), list(table.notes), digest_of(data)
        else:
            frame = data
        time = schema.time_column and find_column(frame, schema.time_column)
        target, ids = scorer.bundle.target, ids_of(schema, frame)
        is_history = time and (target.is_status or target.is_fixed)
        periods = period_numbers(frame[time])[0] if time and is_history else None
        ids = pl.Series([None] * frame.height) if ids is None else ids.str.strip_chars()

        def column(name: str) -> pl.Series | None:
            return frame[found] if (found := find_column(frame, name)) else None

        weight = np.ones(frame.height)
        for given in (found for name in weights if (found := column(name)) is not None):
            weight = weight * to_numbers(given)[0]
            if not (np.isfinite(weight) & (weight >= 0)).all():
                raise InputError(
                    f"'{given.name}' weighs the rows, so each needs a number from 0 up."
                )
        y = outcomes_in(frame, target, ids, periods, [])
        return cls(partial(from_frame, frame=frame), column, y, weight, sha256, notes)

    @classmethod
    def of_trail(cls, database: Database, name: str, since: float | None) -> "Applicants":
        selection = Selection(model=name, since=since)
        if count(database, selection, MOST_DECISIONS + 1) > MOST_DECISIONS:
            raise InputError(
                f"'{name}' has more than {MOST_DECISIONS:,} stored decisions, too many to score "
                "again. Take the latest with --since DATE, or give a file."
            )
        past = PastApplicants.of(database, selection)
        if not past.parts:
            raise InputError(
                f"'{name}' has no stored decisions{' since then' if since else ''}. Only those "
                "made over HTTP are stored: give a file of applicants instead."
            )
        return cls(past.rows, past.column, past.y, np.ones(len(past.y)))

    def usable(self, *read: Rows) -> tuple[Bools, list[Note]]:
        """The rows that are refused in none of these readings."""
        usable, faults = self.weight > 0, {r: f for rows in read for r, f in rows.faults.items()}
        usable[list(faults)] = False
        example = f"row {min(faults) + 1}, {faults[min(faults)][0]}" if faults else "there are none"
        if not usable.any():
            raise InputError(f"No row can be scored ({example}).")
        text = f"Left out {len(faults):,} rows that cannot be scored, such as {example}."
        return usable, [*self.notes, *([Note("refused", text)] if faults else [])]

    def trained(self, scorer: Scorer, rows: Rows) -> bool:
        """Whether any of them were among this version's training rows."""
        return was_trained_on(scorer, rows, self.sha256)
