"""Training, from Python."""

from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from solvent.errors import InputError
from solvent.interface.model import Model, just_registered
from solvent.lifecycle.training import train_and_register
from solvent.registry.catalogue import Catalogue
from solvent.tables.flags import FLAGS
from solvent.tables.memory import from_memory
from solvent.tables.options import ReadOptions
from solvent.training.comparison import Variations
from solvent.training.data.source import TrainingTable
from solvent.training.options import RecipeOptions, is_recipe, recipe_from, source_keys
from solvent.values import Names, names_of

if TYPE_CHECKING:
    import pandas as pd


class TrainOptions(RecipeOptions, total=False):
    """With the flags that say how to read a file."""

    separator: str
    decimal: str
    encoding: str
    sheet: str
    header: int
    footer: int
    short_rows: str


def train(
    data: "pl.DataFrame | pd.DataFrame | str | PathLike[str]",
    *,
    recipe: str | PathLike[str] | None = None,
    learner: Names = (),
    selector: Names = (),
    balancing: Names = (),
    promote: bool = False,
    **options: Unpack[TrainOptions],
) -> Model:
    """Train a model and register it, as `solvent train` does. Keywords are that command's flags.

    `data` is a frame, a data file or a recipe. With `recipe`, it replaces that recipe's own data.
    What is unclear about the data raises `OpenQuestionsError`.
    """
    given: dict[str, Any] = {key: value for key, value in options.items() if key not in FLAGS}
    file = fspath(data) if isinstance(data, str | PathLike) else None
    if recipe is not None and not is_recipe(Path(recipe)):
        raise InputError("`recipe` must be the path of a .toml file.")
    if recipe is None:
        rules = recipe_from(file, given, ReadOptions.of(options))
    else:
        source = source_keys(file, given.pop("query", None))
        rules = recipe_from(Path(recipe), given, ReadOptions.of(options)).updated({"data": source})
    table = None if file else TrainingTable.of(from_memory(data))
    variations = Variations(names_of(learner), names_of(selector), names_of(balancing))
    catalogue = Catalogue()
    _, registered = train_and_register(catalogue, rules, variations, table=table)
    return just_registered(catalogue, rules.name, registered, promote)
