"""A recipe's table, with the recipe's column names matched to it."""

import hashlib
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from solvent.errors import InputError, suggestion
from solvent.fields.expressions import parse
from solvent.fields.expressions.frames import evaluate
from solvent.fields.frames import require_columns
from solvent.notes import Note
from solvent.samples import SAMPLES
from solvent.tables.queries import Query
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
    if data.database and data.query:
        return TrainingTable.of(Table(Query(data.database, data.query), data.read).read())
    if data.file is None:
        if data.sample is None:
            raise InputError("The recipe names no data. Under [data], give a file or a sample.")
        if data.sample not in SAMPLES:
            hint = suggestion(str(data.sample), SAMPLES)
            raise InputError(f"There is no sample '{data.sample}'. {hint}")
        return TrainingTable.of(SAMPLES[data.sample]().frame, simulated=True)
    table = Table(data.file, data.read)
    frame = table.read()
    if not data.file.is_file():  # a folder, or a pipe that has been read
        return TrainingTable.of(frame)._replace(notes=tuple(table.notes))
    with data.file.open("rb") as file:
        return TrainingTable(
            frame, hashlib.file_digest(file, "sha256").hexdigest(), tuple(table.notes)
        )


def match_columns(recipe: Recipe, frame: pl.DataFrame) -> Recipe:
    """The recipe in the table's own spelling. A name that the table lacks is an error."""
    changes: dict[str, Any] = {}
    for key in ("target", "id", "time", "weight", "count", "repaid", "benchmark"):
        if (name := getattr(recipe.data, key)) is not None:
            (changes[key],) = require_columns(frame, [name])
    # One column of statuses may show both default and repayment.
    roles = [name for key, name in changes.items() if (key, name) != ("repaid", changes["target"])]
    if len({*roles}) < len(roles):
        raise InputError(
            "The target, id, time, weight, count, repaid and benchmark must be different columns."
        )
    for key in ("ignore", "keep", "segments", "protected"):
        changes[key] = require_columns(frame, getattr(recipe.data, key))
    # To keep the weight is to confirm that it is no count.
    if both := {*changes["keep"]} & {*changes["ignore"], *roles} - {changes.get("weight")}:
        raise InputError(
            f"'{both.pop()}' cannot be kept as a field: it is ignored, or has another role, such "
            "as the target, id or time."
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
        passing = evaluate(parse(condition), frame, holds_numbers, condition=True) == 1
    except InputError as error:
        raise InputError(f"The filter cannot be applied. {error}", error.faults) from error
    if not passing.any():
        raise InputError(f'The filter "{condition}" leaves no rows.')
    return np.asarray(passing)
