"""Rows that stand for several loans: by a count, or by a sampling weight."""

import numpy as np
import polars as pl

from solvent.errors import InputError, OpenQuestionsError, Question
from solvent.fields.numbers import to_numbers
from solvent.training.data.inference import are_whole
from solvent.training.recipe import Data
from solvent.training.sample import Sample
from solvent.values import Bools, Floats

MOST_LOANS = 10_000_000
_MOST_CELLS, _FEWEST_PAIRS = 100_000, 4


def read_weights(frame: pl.DataFrame, data: Data, wanted: Bools) -> Floats:
    if data.weight is None:
        return np.ones(frame.height)
    weight, _ = to_numbers(frame[data.weight])
    _require(np.isfinite(weight) & (weight >= 0), wanted, f"the weight '{data.weight}'", "number")
    return weight


def read_counts(frame: pl.DataFrame, data: Data, wanted: Bools) -> Floats | None:
    if data.count is None:
        return None
    counts, _ = to_numbers(frame[data.count])
    fine = np.isfinite(counts) & (counts >= 0) & (counts == np.floor(counts))
    _require(fine, wanted, f"the count '{data.count}'", "whole number")
    counts = np.where(wanted, counts, 0)
    if counts.sum() > MOST_LOANS:
        raise InputError(
            f"'{data.count}' adds up to {counts.sum():,.0f} loans, and the limit is "
            f"{MOST_LOANS:,}. Divide the counts by one number and round them, or use a filter."
        )
    return counts


def _require(fine: Bools, wanted: Bools, what: str, kind: str) -> None:
    if (bad := np.flatnonzero(wanted & ~fine)).size:
        raise InputError(f"Row {bad[0] + 1}: {what} must be a {kind}, 0 or more.")


def require_a_row_a_loan(data: Data, rows: Sample) -> None:
    """Stop at a table of cells, whose count is given as a weight or would become a field."""
    if data.count or data.target_is_status or len(rows) > _MOST_CELLS:
        return
    hashes = [pl.Series(column).hash(seed=j).to_numpy() for j, column in enumerate(rows.x.T.copy())]
    whole_row = np.sum(hashes, axis=0)
    candidates = [(data.weight, rows.weight, whole_row)] if data.weight else []
    candidates += [
        (field.name, rows.x[:, j], whole_row - hashes[j])
        for j, field in enumerate(rows.fields)
        if field.kind == "number" and not data.weight
    ]
    for name, values, others in candidates:
        countable = values.min() >= 0 and values.max() > 1 and are_whole(values)
        if name in data.keep or not (countable or name == data.weight):
            continue
        # In a table of loans, defaults that have a twin would go with many repeated rows.
        bad, good = others[rows.y == 1], others[rows.y == 0]
        pairs = int(np.isin(bad, good).sum())
        if pairs < max(_FEWEST_PAIRS, len(bad) / 2):
            continue
        if len(np.unique(bad)) + len(np.unique(good)) >= 0.99 * len(rows):
            text = (
                f"'{name}' looks like a count of loans: the other columns never repeat, except "
                f"that {pairs:,} combinations come once with each outcome. Give it as `count`, so "
                f"that the {len(rows):,} rows stand for {values.sum():,.0f} loans. If it is no "
                "count, confirm it with --keep."
            )
            if not countable:
                text = (
                    f"The rows look like cells of many loans: {pairs:,} combinations come once "
                    f"with each outcome. The weight '{name}' does not say how many. Add a column "
                    f"that does, and give it as `count`, or confirm the weight with --keep {name}."
                )
            answer = {"count": name} if countable else {}
            raise OpenQuestionsError([Question("count", name, text, answer)])
