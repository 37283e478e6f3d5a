"""A column of outcomes, read as the model's training file would have it."""

import numpy as np
import polars as pl

from solvent.errors import Fault, InputError
from solvent.fields.frames import find_column
from solvent.fields.numbers import MISSING, to_texts
from solvent.fields.schema import fold
from solvent.scoring.target import Target
from solvent.training.data.outcome_words import YES_OR_NO
from solvent.values import Floats

WITHDRAWN = -1.0
_WORDS = (
    {word: float(yes) for word, yes in YES_OR_NO.items()}
    | dict.fromkeys(("bad", "default", "defaulted"), 1.0)
    | dict.fromkeys(("good", "non_default", "non-default", "no default", "paid"), 0.0)
)
_UNKNOWN = dict.fromkeys((*MISSING, "unknown", "pending"), np.nan) | {"withdrawn": WITHDRAWN}


def outcome_column(frame: pl.DataFrame, target: Target) -> tuple[pl.Series, Target | None] | None:
    """The training target's column with its values, or else a column `default`."""
    if name := find_column(frame, target.column):
        return frame[name], target
    return (frame[name], None) if (name := find_column(frame, "default")) else None


def read_outcomes(column: pl.Series, target: Target | None = None) -> Floats:
    """1 for a default, 0 for none, NaN for not known, or `WITHDRAWN`."""
    texts = to_texts(column)
    keys = {text: fold(text) for text in texts.unique()}
    words, wanted = _WORDS, "1 or 0, true or false, or yes or no"
    # Where training's own values are not the plain ones, a 1 or a yes may well mean no default.
    if target:
        own = {fold(v): 1.0 for v in target.positive} | {fold(v): 0.0 for v in target.negative}
        if not own.items() <= _WORDS.items():
            bad = " or ".join(target.positive)
            good = " or ".join(value or "empty" for value in target.negative)
            words, wanted = own, f"{bad} for a default or {good} for none, as in training"
    values = _UNKNOWN | words
    if target:
        values |= {fold(value): np.nan for value in target.undecided}
    if wrong := [text for text, key in keys.items() if key not in values]:
        rows = texts.is_in(wrong).arg_true()
        message = f"must be {wanted}; leave it empty if it is not known"
        faults = [Fault(f"row {row + 1}, {column.name}", message) for row in rows[:5]]
        raise InputError.of(faults, f"{len(rows):,} of the outcomes cannot be read")
    codes = {text: values[key] for text, key in keys.items()}
    return texts.replace_strict(codes, return_dtype=pl.Float64).to_numpy()
