"""A recipe's table, with the recipe's column names matched to it."""

import hashlib
from typing import Any, NamedTuple

import polars as pl

from solvent.errors import InputError, suggestion
from solvent.fields.frames import require_columns
from solvent.fields.numbers import to_numbers
from solvent.notes import Note
from solvent.samples import SAMPLES
from solvent.tables.reading import Table
from solvent.training.data.inference import holds_numbers
from solvent.training.recipe import Data, Recipe
from solvent.values import Bools


class TrainingTable(NamedTuple):
    frame: pl.DataFrame
    sha256: str
    """Of the file that the table came from."""
    notes: tuple[Note, ...] = ()
    """What the reader skipped or assumed."""
    simulated: bool = False

    @classmethod
    def of(cls, frame: pl.DataFrame, simulated: bool = False) -> "TrainingTable":
        """A table that no file holds. Its hash is that of its CSV."""
        digest = hashlib.sha256()
        for number, part in enumerate(frame.iter_slices(100_000)):
            digest.update(part.write_csv(include_header=number == 0).encode())
        return cls(frame, digest.hexdigest(), simulated=simulated)


def load(data: Data) -> TrainingTable:
    if data.file is None:
        if data.sample is None:
            raise InputError("The recipe names no data. Under [data], give a file or a sample.")
        if data.sample not in SAMPLES:
            hint = suggestion(str(data.sample), SAMPLES)
            raise InputError(f"There is no sample '{data.sample}'. {hint}")
        return TrainingTable.of(SAMPLES[data.sample]().frame, simulated=True)
    table = Table(data.file, data.read)
    frame = table.read()
    with data.file.open("rb") as file:
        return TrainingTable(
            frame, hashlib.file_digest(file, "sha256").hexdigest(), tuple(table.notes)
        )


def match_columns(recipe: Recipe, frame: pl.DataFrame) -> Recipe:
    """The recipe in the table's own spelling. A name that the table lacks is an error."""
    changes: dict[str, Any] = {}
    for key in ("target", "id", "time", "weight", "benchmark"):
        if (name := getattr(recipe.data, key)) is not None:
            (changes[key],) = require_columns(frame, [name])
    if len(roles := {*changes.values()}) < len(changes):
        raise InputError("The target, id, time, weight and benchmark must be different columns.")
    for key in ("ignore", "keep", "segments", "protected"):
        changes[key] = require_columns(frame, getattr(recipe.data, key))
    if both := {*changes["keep"]} & {*changes["ignore"], *changes["protected"], *roles}:
        raise InputError(
            f"'{both.pop()}' cannot be kept as a field: it is ignored or protected, "
            "or is the target, id, time or weight."
        )
    return recipe.replace(
        data=recipe.data.replace(**changes),
        history=recipe.history.replace(fields=require_columns(frame, recipe.history.fields)),
        fields=dict(
            zip(require_columns(frame, recipe.fields), recipe.fields.values(), strict=True)
        ),
    )


def passes(frame: pl.DataFrame, condition: str) -> Bools:
    """The rows for which an SQL condition is true."""
    try:
        test = pl.sql_expr(condition)
        names = list(dict.fromkeys(test.meta.root_names()))
        typed = pl.DataFrame(
            pl.Series(name, to_numbers(frame[column])[0], nan_to_null=True)
            if holds_numbers(frame[column])
            else frame[column].rename(name)
            for name, column in zip(names, require_columns(frame, names), strict=True)
        )
        result = typed.select(test).to_series()
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f'The filter "{condition}" cannot be applied: {cause}') from error
    if result.dtype != pl.Boolean or len(result) != frame.height:
        raise InputError(f'The filter "{condition}" is not a condition on the columns.')
    if not result.any():
        raise InputError(f'The filter "{condition}" leaves no rows.')
    return result.fill_null(False).to_numpy()
