"""Run a systemic recipe, and register its model with the results."""

from dataclasses import dataclass

from solvent.operations.catalogue import Catalogue
from solvent.operations.training import register
from solvent.reports import REPORT
from solvent.reports.systemic import systemic_report
from solvent.systemic.pipeline import Analysis, analyse
from solvent.systemic.recipe import SystemicRecipe
from solvent.systemic.results import FILE, POOL, Results
from solvent.training.crossfit import Progress, quiet


@dataclass(frozen=True)
class Published:
    results: Results
    version: int
    champion: bool


def run_and_register(
    catalogue: Catalogue, recipe: SystemicRecipe, promote: bool = False, progress: Progress = quiet
) -> Published:
    catalogue.registry.aliases()  # find out now, not after the work, that MLflow is down
    return publish(catalogue, analyse(recipe, progress), promote, progress)


def publish(
    catalogue: Catalogue, analysis: Analysis, promote: bool = False, progress: Progress = quiet
) -> Published:
    """Register the early-warning model like any other, with the results as files of its run."""
    results = analysis.results
    progress("Writing the report")
    files = {
        FILE: results.pack(),
        REPORT: systemic_report(results),
        "recipe.toml": analysis.recipe.to_toml(),
    }
    tags = {"kind": "systemic"}
    if results.backtest and results.backtest.overall.auc:
        tags["backtest_auc"] = f"{results.backtest.overall.auc[POOL]:.4f}"
    registered = register(catalogue, analysis.trained, promote, progress, files, tags)
    return Published(results, registered.version, registered.champion)
