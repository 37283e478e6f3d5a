"""The target: which rows are defaults."""

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.fields.history import Panel
from solvent.fields.numbers import MISSING
from solvent.fields.schema import fold
from solvent.values import Bools, Floats, Ints
from solvent.wording import first_few

PLAIN = (
    ("1", "0"),
    ("true", "false"),
    ("yes", "no"),
    ("y", "n"),
    ("bad", "good"),
    ("default", "non_default"),
    ("default", "non-default"),
    ("default", "no default"),
    ("defaulted", "paid"),
)
_OPPOSITE = ("good", "paid", "repaid", "approved", "solvent", "performing", "creditability")
"""Under such a heading, yes or 1 may well mean no default."""


def read_target(column: pl.Series, positive: str | None) -> tuple[Floats, str, str]:
    """1 for a default, 0 for none and NaN for no label; and the values for 1 and for 0."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
    texts = column.cast(pl.String).fill_null("")
    written = {text: fold(text) for text in texts.unique(maintain_order=True)}
    values = {key: text.strip() for text, key in written.items() if key not in MISSING}
    listed = first_few([f"'{text}'" for text in sorted(values.values())], 6)
    if len(values) != 2:
        found = f"{len(values)} ({listed})" if values else "none"
        raise InputError(f"The target '{column.name}' must have two values, and has {found}.")
    if positive is None:
        plain = [bad for bad, good in PLAIN if {bad, good} == values.keys()]
        words = fold(column.name).replace("_", " ").split()
        inverted = not {"bad", "default", "not"} & {*words, *values} and {*words} & {*_OPPOSITE}
        if not plain or inverted:
            raise InputError(
                f"The target '{column.name}' has the values {listed}. "
                "Say which one means a default, with --positive."
            )
        positive = plain[0]
    if fold(positive) not in values:
        raise InputError(f"The target '{column.name}' has no value '{positive}', only {listed}.")
    codes = {
        text: float(key == fold(positive)) if key in values else np.nan
        for text, key in written.items()
    }
    bad = values.pop(fold(positive))
    return texts.replace_strict(codes, return_dtype=pl.Float64).to_numpy(), bad, values.popitem()[1]


def unfinished(periods: Ints, horizon: int, last: int | Ints) -> Bools:
    """Where the horizon reaches past the last period seen.

    Such a row can show a default but never its absence, so keeping it would swell the rate.
    """
    return np.asarray(periods + horizon > last)


def forward_labels(status: Floats, panel: Panel, horizon: int) -> Floats:
    """For rows that are performing: does a default come within the horizon?

    A row in default has no label, nor has one whose horizon shows no default but has gaps.
    """
    ahead = np.array([panel.shift(status, -step) for step in range(1, horizon + 1)])
    labels = np.where((ahead == 1).any(axis=0), 1.0, ahead.sum(axis=0))
    return np.where(status == 0, labels, np.nan)
