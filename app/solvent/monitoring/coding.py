"""A column of outcomes, read as the model's training file would have it."""

import tomllib

import numpy as np
import polars as pl

from solvent.errors import Fault, InputError
from solvent.fields.frames import find_column
from solvent.fields.numbers import MISSING
from solvent.fields.schema import fold
from solvent.registry.catalogue import Catalogue
from solvent.scoring.scorer import Scorer
from solvent.training.data.labels import PLAIN
from solvent.training.recipe import Data
from solvent.values import Floats

WITHDRAWN = -1.0
_WORDS = {word: float(word == bad) for bad, good in PLAIN for word in (bad, good)}
_UNKNOWN = dict.fromkeys((*MISSING, "unknown", "pending"), np.nan) | {"withdrawn": WITHDRAWN}
Coding = tuple[str, str]
"""The target's value for a default, and for none."""


def training_data(catalogue: Catalogue, scorer: Scorer) -> Data:
    recipe = catalogue.read_file(scorer.name, scorer.version, "recipe.toml")
    # A systemic recipe has no such section: its labels were made from several tables.
    made = {
        "file": scorer.name,
        "target": scorer.bundle.card.target,
        "positive": "1",
        "negative": "0",
    }
    return Data.model_validate(tomllib.loads(recipe.decode()).get("data", made))


def outcome_column(frame: pl.DataFrame, data: Data) -> tuple[pl.Series, Coding | None] | None:
    """The training target with its two values, or else a column `default`."""
    if name := find_column(frame, data.target):
        return frame[name], (str(data.positive), str(data.negative))
    return (frame[name], None) if (name := find_column(frame, "default")) else None


def read_outcomes(column: pl.Series, coding: Coding | None = None) -> Floats:
    """1 for a default, 0 for none, NaN for not known, or `WITHDRAWN`."""
    texts = (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
    texts = texts.fill_null("")
    keys = {text: fold(text) for text in texts.unique()}
    words, wanted = _WORDS, "1 or 0, true or false, or yes or no"
    # Where training's own values are not the plain ones, a 1 or a yes may well mean no default.
    if coding and [_WORDS.get(fold(value)) for value in coding] != [1, 0]:
        words = {fold(coding[0]): 1.0, fold(coding[1]): 0.0}
        wanted = "{} for a default or {} for none, as in training".format(*coding)
    values = _UNKNOWN | words
    if wrong := [text for text, key in keys.items() if key not in values]:
        rows = texts.is_in(wrong).arg_true()
        message = f"must be {wanted}; leave it empty if it is not known"
        faults = [Fault(f"row {row + 1}, {column.name}", message) for row in rows[:5]]
        raise InputError.of(faults, f"{len(rows):,} of the outcomes cannot be read")
    codes = {text: values[key] for text, key in keys.items()}
    return texts.replace_strict(codes, return_dtype=pl.Float64).to_numpy()
