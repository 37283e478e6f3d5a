"""A whole recipe, from the tables to a model and its results."""

from dataclasses import dataclass

import numpy as np

from solvent.notes import texts
from solvent.systemic.backtest import backtest
from solvent.systemic.impact import estimate_impact
from solvent.systemic.labels import account, label
from solvent.systemic.overlap import overlaps
from solvent.systemic.recipe import SystemicRecipe
from solvent.systemic.regimes import episodes
from solvent.systemic.results import Indices, Regimes, Results
from solvent.systemic.study import load_study
from solvent.systemic.warning import beyond_range, latest_forecasts, risk_indices, train_warning
from solvent.training.assembly import Trained
from solvent.training.crossfit import Progress, quiet
from solvent.training.members import check_names


@dataclass(frozen=True)
class Analysis:
    recipe: SystemicRecipe
    trained: Trained
    results: Results


def analyse(recipe: SystemicRecipe, progress: Progress = quiet) -> Analysis:
    check_names(recipe.model)
    progress("Reading the tables")
    study = load_study(recipe)
    grid, rates = study.grid, study.rates
    progress("Dating distress")
    dating = study.dating()
    study = study.settled(dating)
    effects, unestimated = estimate_impact(study, dating)
    rows = label(study, dating)
    trained, validation = train_warning(study, rows, progress)
    tested, untested = backtest(study, dating, progress)

    progress("Explaining the forecasts")
    status = dating.status if dating else np.full(grid.shape, np.nan)
    indices = regimes = None
    if rates is not None:
        indices = Indices(rate=grid.require(str(recipe.distress.rate)), values=grid.series(rates))
    if dating:
        regimes = Regimes(
            method=dating.method,
            distress_share=dating.share,
            parameters=dating.estimates,
            probabilities=grid.series(dating.probability),
        )
    screened = [note for note in trained.bundle.card.notes if note.code != "target"]
    notes = [*study.notes, *(dating.notes if dating else ()), *account(study, dating, rows)]
    forecasts = latest_forecasts(study, rows, status, trained.scorer)
    notes += [*screened, *beyond_range(forecasts, trained.scorer)]
    results = Results(
        name=recipe.name,
        description=recipe.description,
        simulated=recipe.simulated,
        frequency=grid.frequency,
        horizon=study.horizon,
        periods=grid.labels,
        economy_groups={g: np.array(grid.economies)[of].tolist() for g, of in study.groups.items()},
        derived=dict(grid.derived),
        indices=indices,
        regimes=regimes,
        episodes=episodes(grid, dating, rates) if dating else [],
        forecasts=forecasts,
        risk=risk_indices(study, rows, status, trained.scorer),
        validation=validation,
        backtest=tested,
        impact=effects,
        notes=texts([*notes, *untested, *unestimated]),
        overlaps=overlaps(study, dating),
        threshold=trained.bundle.threshold,
    )
    return Analysis(recipe, trained, results)
