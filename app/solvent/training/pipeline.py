"""The steps of training, in order: prepare the data, fit, and assemble a bundle."""

from solvent.training.assembly import Trained, assemble
from solvent.training.candidate import fit_candidate
from solvent.training.crossfit import Progress, quiet
from solvent.training.data.dataset import prepare
from solvent.training.data.source import TrainingTable
from solvent.training.members import check_names
from solvent.training.policy import check_rules
from solvent.training.recipe import Recipe


def train(
    recipe: Recipe, progress: Progress = quiet, table: TrainingTable | None = None
) -> Trained:
    """`table` takes the place of the recipe's file."""
    check_names(recipe.model)
    progress("Reading and screening the data")
    dataset = prepare(recipe, table)
    check_rules(recipe.policy, dataset.schema, recipe.scale)
    return assemble(fit_candidate(dataset, progress=progress), progress)
