"""The rows of a table that a model learns from, with their labels and weights."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from solvent.errors import InputError, OpenQuestionsError
from solvent.fields.frames import entity_numbers
from solvent.fields.history import Panel, derive
from solvent.fields.periods import Frequency, period_label, period_numbers
from solvent.notes import Note
from solvent.training.data import counts, histories, inference, splits
from solvent.training.data.inputs import Inputs
from solvent.training.data.next_periods import NextPeriods
from solvent.training.recipe import Data, Recipe
from solvent.training.sample import Sample
from solvent.values import Bools, Floats, Ints
from solvent.wording import first_few


@dataclass(frozen=True)
class LabelledRows:
    data: Data
    """With what the rows showed about the target written out."""
    at: Ints
    """Their places in the table. A row with a count comes that many times."""
    sample: Sample
    """With fields as they are declared, before training has seen their values."""
    entities: Ints | None
    periods: Ints | None
    frequency: Frequency | None
    notes: list[Note]
    next_periods: NextPeriods | None
    """Only for a status history with macro fields."""

    def span(self, rows: Ints) -> str | None:
        if self.periods is None or self.frequency is None or not len(rows):
            return None
        ends = np.unique(self.periods[rows])[[0, -1]].tolist()
        return " to ".join(period_label(end, self.frequency) for end in dict.fromkeys(ends))


def label_rows(
    recipe: Recipe, frame: pl.DataFrame, inputs: Inputs, y: Floats, wanted: Bools
) -> LabelledRows:
    """`y` is the target column as it is read, and `wanted` is what the filter lets through."""
    data, x, notes = recipe.data, inputs.x, list[Note]()
    fields = inference.derived_fields(inputs.fields, recipe.history)
    needs_panel = len(fields) > len(inputs.fields) or data.target_is_status
    weight = counts.read_weights(frame, data, wanted)
    loans = counts.read_counts(frame, data, wanted)
    entities = entity_numbers(frame[data.id]) if data.id else None
    periods, frequency = period_numbers(frame[data.time]) if data.time else (None, None)
    drops: dict[str, Bools] = {
        "that the filter excludes": ~wanted,
        "in which every field is empty": np.asarray(np.isnan(x).all(axis=1)),
    }
    if needs_panel:
        if entities is None or periods is None:
            raise InputError("Fields from history need an id column and a time column.")
        drops["that copy an earlier row"] = copies = repeated_rows(frame, entities, periods)
        # A copy stands alone from here on, so that it is nobody's history.
        entities, y = np.where(copies, np.arange(len(y)), entities), np.where(copies, np.nan, y)
        x = derive(inputs.fields, fields, x, Panel(entities, periods))
    if entities is not None:
        data = _with_history_settled(data, frame, inputs, y, entities, periods, notes)
    next_periods = None
    is_history = data.target_is_status or data.target_is_fixed
    if is_history and entities is not None and periods is not None:
        # A lifetime model fits its hazards itself.
        if data.target_is_status and not recipe.lifetime and any(f.macro for f in fields):
            at_risk, soon = histories.label_next_period(frame, data.outcome, y, entities, periods)
            at_risk = at_risk & ~np.any(list(drops.values()), axis=0)
            ahead = Sample(tuple(fields), x, soon, weight, entities).rows(at_risk)
            next_periods = NextPeriods(ahead, periods[at_risk], data.outcome.horizon)
        history = histories.label_history(frame, data.outcome, y, entities, periods)
        drops["whose horizon reaches past the end of the data"] = history.unfinished
        drops["that leave the data with no outcome; the rest are weighted to stand for them"] = (
            history.censored
        )
        drops["that are in default or repaid already"] = ~np.isnan(y) & np.isnan(history.y)
        y, weight = history.y, weight * history.weight
    statuses = first_few([f"'{value}'" for value in data.undecided], 10)
    drops[f"whose status is {statuses} or empty" if statuses else "with no label"] = np.isnan(y)
    drops["with a weight of 0"] = weight == 0

    at = _remaining(drops, notes)
    if loans is not None:
        notes.append(Note("count", f"{len(at):,} rows stand for {loans[at].sum():,.0f} loans."))
        at = np.repeat(at, loans[at].astype(np.int64))
    sample = Sample(tuple(fields), x[at], y[at], weight[at], np.arange(len(at)))
    if len(at) and data.entity != "economy":
        counts.require_a_row_a_loan(data, sample)
    splits.require_defaults(sample.y, "The data")

    entities, periods = (None if a is None else a[at] for a in (entities, periods))
    repeats = entities is not None and len(np.unique(entities)) < len(np.unique(at)) / 2
    if repeats and periods is None and inputs.period_columns:
        time = inputs.period_columns[0]
        notes.append(
            Note("time_column", f"To test on the latest periods, give '{time}' as --time.", time)
        )
    if loans is None or repeats:  # the loans of one cell are different people
        named = filter(None, (data.id, *inputs.other_ids))
        ids = [entity_numbers(frame[name].gather(at)) for name in named]
        sample = replace(sample, groups=splits.row_groups(inputs.x[at], ids, sample.y))
    else:
        entities = None
    sample = replace(sample, weight=sample.weights_at(None))
    return LabelledRows(data, at, sample, entities, periods, frequency, notes, next_periods)


def repeated_rows(frame: pl.DataFrame, entities: Ints, periods: Ints) -> Bools:
    """A panel's exact copies. Rows that share an id and a period, but differ, are an error."""
    if not Panel(entities, periods).repeated().any():
        return np.zeros(frame.height, bool)
    copies = ~frame.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()
    twice = np.flatnonzero(~copies)[Panel(entities[~copies], periods[~copies]).repeated()]
    if twice.size:
        raise InputError(f"Row {twice[0] + 1} has the same id and period as a later row.")
    return np.asarray(copies)


def _with_history_settled(
    data: Data,
    frame: pl.DataFrame,
    inputs: Inputs,
    y: Floats,
    entities: Ints,
    periods: Ints | None,
    notes: list[Note],
) -> Data:
    if data.target_is_status and periods is not None:
        data = histories.settle_early_ends(data, frame, y, entities, periods)
        if data.repaid:
            notes.append(Note("repaid", f"'{data.repaid}' marks repayment.", data.repaid))
        elif data.early_end == "repaid":
            text = (
                "A loan that leaves early counts as open in its last row, and as repaid in the "
                "next period. If that row is the repayment itself, mark it in a `repaid` column."
            )
            notes.append(Note("early_end", text, data.target))
        return data
    if data.entity == "economy":
        return data
    for time in inputs.period_columns:
        if not histories.label_is_fixed(y, entities, entity_numbers(frame[time])):
            continue
        if data.time and data.horizon:
            text = (
                f"'{data.target}' never changes within a '{data.id}', so only the last "
                f"{data.horizon} of a failing one's periods are defaults."
            )
            notes.append(Note("fixed_label", text, data.target))
            return data.replace(target_is_fixed=True)
        if time in data.ignore:  # the rows of an id are then a group, such as one crisis's years
            continue
        frequency = None
        with suppress(InputError):  # a column that is only named like periods
            _, frequency = period_numbers(frame[time])
        if frequency:
            raise OpenQuestionsError([histories.ask_for_horizon(data, time, frequency)])
    return data.replace(target_is_fixed=False)


def _remaining(drops: dict[str, Bools], notes: list[Note]) -> Ints:
    """Each dropped row is counted once, under its first cause."""
    gone: Bools = np.zeros_like(next(iter(drops.values())))
    for why, dropped in drops.items():
        if count := int((dropped & ~gone).sum()):
            notes.append(Note("dropped_rows", f"Dropped {count:,} rows {why}."))
        gone |= dropped
    return np.flatnonzero(~gone)
