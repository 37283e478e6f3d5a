"""AUC and log-likelihood of each learner and of the pool, by economy group and by time block."""

import numpy as np

from solvent.stats.auc import auc
from solvent.stats.odds import log_loss, logit
from solvent.systemic.labels import time_blocks
from solvent.systemic.results import ALL, POOL, Skill, Validation
from solvent.systemic.study import Study
from solvent.training.crossfit import Ensemble
from solvent.values import Bools, Floats


def excess(probability: Floats, base: Floats) -> Floats:
    """Log-odds above the base rate's, which is what an AUC across refits goes by.

    A wave raises the base rate only once it has passed. By probability, the calm years after it
    would outrank the years before it, whatever the predictors said.
    """
    return logit(probability) - logit(base)


def validation(
    study: Study, ensemble: Ensemble, y: Floats, forecasts: Floats, base: Floats, description: str
) -> Validation:
    """`y` has the grid's shape, and `forecasts` a last axis for the members, then the pool.

    `base` is the base rate of the model that made each forecast, by period.
    """
    members, labels = [member.name for member in ensemble.members], study.grid.labels
    judged, places = ~np.isnan(y + forecasts[..., -1]), np.arange(y.shape[1])

    def skill(subset: str, where: Bools) -> Skill:
        outcome = y[judged & where]
        columns = dict(zip([*members, POOL], forecasts[judged & where].T, strict=True))
        rates = np.broadcast_to(base, y.shape)[judged & where]
        both = 0 < outcome.sum() < len(outcome)
        return Skill(
            subset=subset,
            rows=len(outcome),
            positives=int(outcome.sum()),
            auc={name: auc(outcome, excess(p, rates)).value for name, p in columns.items() if both},
            log_likelihood={n: -log_loss(outcome, logit(p)) for n, p in columns.items() if len(p)},
        )

    def by_period(values: Floats) -> list[float | None]:
        totals = zip(np.where(judged, values, 0).sum(axis=0), judged.sum(axis=0), strict=True)
        return [total / count if count else None for total, count in totals]

    return Validation(
        description=description,
        weights=dict(zip(members, ensemble.pool.shares.tolist(), strict=True)),
        overall=skill(ALL, judged),
        by_group=[skill(group, rows[:, None]) for group, rows in study.groups.items()],
        by_time=[
            skill(f"{labels[first]} to {labels[last]}", (places >= first) & (places <= last))
            for first, last in time_blocks(np.nonzero(judged)[1], study.recipe.warning.folds)
        ],
        probabilities=study.grid.series(forecasts[..., -1]),
        mean_forecast=by_period(forecasts[..., -1]),
        base_rates=[None if np.isnan(rate) else rate for rate in base.tolist()],
        observed=by_period(y),
    )
