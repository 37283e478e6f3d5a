"""Importing a model, from Python."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

import polars as pl

from solvent.exchange.imports.pipeline import ImportOptions, recipe_for
from solvent.exchange.imports.sources import ModelFile
from solvent.interface.model import Model, just_registered
from solvent.interface.paths import path_of
from solvent.lifecycle.imports import import_and_register
from solvent.registry.catalogue import Catalogue
from solvent.tables.flags import FLAGS
from solvent.tables.memory import from_memory
from solvent.tables.options import ReadOptions
from solvent.training.data.source import TrainingTable

if TYPE_CHECKING:
    import pandas as pd


def import_model(
    model: object,
    data: "pl.DataFrame | pd.DataFrame | str | PathLike[str]",
    *,
    check: str | None = None,
    reverse: bool = False,
    base_points: float | None = None,
    base_odds: float | None = None,
    pdo: float | None = None,
    special_codes: Sequence[float] = (),
    promote: bool = False,
    **options: Any,
) -> Model:
    """Register a model that was fitted elsewhere, as `solvent import` does, with its flags.

    `model` is a path, a fitted model of XGBoost, LightGBM, CatBoost or OptBinning, or a points
    table in a frame. `data` holds labelled rows.
    """
    if isinstance(model, str | PathLike):
        file = ModelFile.read(path_of(model))
    else:
        file = ModelFile.of(model)
    path = path_of(data) if isinstance(data, str | PathLike) else None
    given = {key: value for key, value in options.items() if key not in FLAGS}
    recipe = recipe_for(path, given, ReadOptions.of(options))
    table = None if path else TrainingTable.of(from_memory(data))
    how = ImportOptions(check, reverse, base_points, base_odds, pdo, tuple(special_codes))
    catalogue = Catalogue()
    registered = import_and_register(catalogue, file, recipe, how, table=table)
    return just_registered(catalogue, recipe.name, registered, promote)
