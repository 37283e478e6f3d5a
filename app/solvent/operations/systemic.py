"""The systemic steps that write a file or register a model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from solvent.errors import InputError
from solvent.operations.catalogue import Catalogue
from solvent.operations.training import register
from solvent.reports import REPORT
from solvent.reports.systemic import systemic_report
from solvent.systemic.indices import build_indices
from solvent.systemic.panels import Reading
from solvent.systemic.pipeline import Analysis, analyse
from solvent.systemic.recipe import Firms, SystemicRecipe, Table
from solvent.systemic.regimes import PROBABILITY, STATUS, Dating
from solvent.systemic.results import FILE, POOL, Results
from solvent.systemic.study import Study, load_study
from solvent.tables.writing import format_of, write_table
from solvent.training.crossfit import Progress, quiet


@dataclass(frozen=True)
class Published:
    results: Results
    version: int
    champion: bool


def write_indices(firms: Firms, output: Path) -> Reading:
    _check_output(output, firms)
    reading = build_indices(firms)
    grid = reading.grid
    known = ~np.isnan(list(grid.columns.values())).all(axis=0)
    write_table(grid.table(grid.columns, known, firms.economy, firms.time), output)
    return reading


def write_regimes(recipe: SystemicRecipe, output: Path | None) -> tuple[Study, Dating]:
    """A dating that is refused writes nothing."""
    (table,) = recipe.panels
    if output:
        _check_output(output, table)
    study = load_study(recipe)
    dating = study.dating()
    assert dating is not None
    if output:
        columns = {
            PROBABILITY: dating.probability,
            STATUS: np.nan_to_num(dating.status).astype(int),
        }
        keys = table.economy or "economy", table.time or "period"
        write_table(study.grid.table(columns, ~np.isnan(dating.probability), *keys), output)
    return study, dating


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


def _check_output(output: Path, table: Table) -> None:
    format_of(output)
    if table.file and output.resolve() == table.file.resolve():
        raise InputError("The output would overwrite the input. Give another --output.")
