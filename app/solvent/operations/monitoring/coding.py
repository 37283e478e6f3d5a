"""A column of outcomes, read as the model's training file would have it."""

import tomllib

import numpy as np
import polars as pl

from solvent.errors import Fault, InputError
from solvent.fields.frames import find_column
from solvent.fields.numbers import MISSING
from solvent.fields.schema import fold
from solvent.operations.catalogue import Catalogue
from solvent.scoring.scorer import Scorer
from solvent.training.labels import PLAIN
from solvent.training.recipe import Data
from solvent.values import Floats

WITHDRAWN = -1.0
_WORDS = {word: float(word == bad) for bad, good in PLAIN for word in (bad, good)}


def training_data(catalogue: Catalogue, scorer: Scorer) -> Data:
    recipe = catalogue.read_file(scorer.name, scorer.version, "recipe.toml")
    return Data.model_validate(tomllib.loads(recipe.decode())["data"])


def outcome_column(frame: pl.DataFrame, data: Data) -> tuple[pl.Series, str | None] | None:
    """The training target with its value for a default, or else a column `default`."""
    if name := find_column(frame, data.target):
        return frame[name], data.positive
    return (frame[name], None) if (name := find_column(frame, "default")) else None


def read_outcomes(column: pl.Series, positive: str | None = None) -> Floats:
    """1 for a default, 0 for none, NaN for not known, or `WITHDRAWN`."""
    texts = (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
    texts = texts.fill_null("")
    counts = texts.rename("text").value_counts().sort("count", "text", descending=True)
    keys = {text: fold(text) for text in counts["text"]}
    unknown = dict.fromkeys((*MISSING, "unknown", "pending"), np.nan) | {"withdrawn": WITHDRAWN}
    words, wanted = _WORDS, "1 or 0, true or false, or yes or no"
    if positive is not None and _WORDS.get(bad := fold(positive)) != 1:
        # Training kept only the value that means a default. The commonest other one means none.
        good = next((key for key in keys.values() if key not in (bad, *unknown)), bad)
        words, wanted = {good: 0.0, bad: 1.0}, f"{positive} for a default, or one other value"
    values = unknown | words
    if wrong := [text for text, key in keys.items() if key not in values]:
        rows = texts.is_in(wrong).arg_true()
        message = f"must be {wanted}; leave it empty if it is not known"
        faults = [Fault(f"row {row + 1}, {column.name}", message) for row in rows[:5]]
        raise InputError.of(faults, f"{len(rows):,} of the outcomes cannot be read")
    codes = {text: values[key] for text, key in keys.items()}
    return texts.replace_strict(codes, return_dtype=pl.Float64).to_numpy()
