"""Train a recipe and register the result: what `solvent train` and `solvent.train` both do."""

from solvent.errors import InputError
from solvent.lifecycle.comparison import register_best
from solvent.lifecycle.leaderboard import Leaderboard
from solvent.lifecycle.registration import Registered, register
from solvent.lifetime.training import TrainedLifetime, train_lifetime
from solvent.registry.catalogue import Catalogue
from solvent.reports.lifetime import backtest_section
from solvent.reports.validation.page import Section
from solvent.training.comparison import Variations
from solvent.training.crossfit import Progress, quiet
from solvent.training.data.source import TrainingTable
from solvent.training.pipeline import train
from solvent.training.recipe import Recipe


def train_and_register(
    catalogue: Catalogue,
    recipe: Recipe,
    variations: Variations | None = None,
    progress: Progress = quiet,
    table: TrainingTable | None = None,
) -> tuple[Leaderboard | None, Registered]:
    """Of several candidates the best is registered, and the leaderboard says why."""
    models = (variations or Variations()).models(recipe)
    catalogue.listing()  # find out now, not after the training, that MLflow is down
    if len(models) > 1:
        if recipe.lifetime:
            raise InputError("Learners are not compared on a [lifetime] recipe. Name one.")
        return register_best(catalogue, recipe, models, progress, table)
    (model,) = models.values()
    if recipe.lifetime:
        hazards = train_lifetime(recipe.replace(model=model), progress, table)
        return None, register_lifetime(catalogue, hazards, progress)
    trained = train(recipe.replace(model=model), progress, table)
    return None, register(catalogue, trained, progress)


def register_lifetime(
    catalogue: Catalogue, hazards: TrainedLifetime, progress: Progress = quiet
) -> Registered:
    backtest = hazards.backtest
    section = Section("PD over time", backtest_section(backtest), [backtest.finding])
    return register(catalogue, hazards.trained, progress, sections=[section])
