"""Import a model and register it: what `solvent import` and `solvent.import_model` both do."""

import hashlib
from pathlib import PurePath

from solvent.exchange.imports.pipeline import ImportOptions, import_model
from solvent.exchange.imports.sources import ModelFile
from solvent.lifecycle.registration import Registered, register
from solvent.registry.catalogue import Catalogue
from solvent.training.crossfit import Progress, quiet
from solvent.training.data.source import TrainingTable
from solvent.training.recipe import Recipe


def import_and_register(
    catalogue: Catalogue,
    file: ModelFile,
    recipe: Recipe,
    options: ImportOptions,
    progress: Progress = quiet,
    table: TrainingTable | None = None,
) -> Registered:
    """The model's own file is kept with the run, as a recipe cannot make it again."""
    catalogue.listing()  # find out now, not after the work, that MLflow is down
    trained = import_model(file, recipe, options, progress, table)
    files = {f"imported{PurePath(file.name).suffix}": file.content}
    tags = {"imported_sha256": hashlib.sha256(file.content).hexdigest()}
    return register(catalogue, trained, progress, files, tags)
