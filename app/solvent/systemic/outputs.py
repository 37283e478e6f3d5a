"""The systemic steps that write a table: indices, and the dating of distress."""

from pathlib import Path

import numpy as np

from solvent.outputs import require_apart
from solvent.systemic.indices import build_indices
from solvent.systemic.panels import Reading
from solvent.systemic.recipe import DataFile, Firms, SystemicRecipe
from solvent.systemic.regimes import PROBABILITY, STATUS, Dating
from solvent.systemic.study import Study, load_study
from solvent.tables.writing import format_of, write_table


def write_indices(firms: Firms, output: Path) -> Reading:
    _check_output(output, firms)
    reading = build_indices(firms)
    grid = reading.grid
    known = ~np.asarray(np.isnan(list(grid.columns.values())).all(axis=0))
    write_table(grid.table(grid.columns, known, firms.economy, firms.time), output)
    return reading


def write_regimes(recipe: SystemicRecipe, output: Path | None) -> tuple[Study, Dating]:
    """A dating that is refused writes nothing."""
    (table,) = recipe.panels
    if output:
        _check_output(output, table, *recipe.crises.values())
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


def _check_output(output: Path, *tables: DataFile) -> None:
    format_of(output)
    require_apart(output, [table.file for table in tables])
