"""What it costs to hold every number to a direction."""

from solvent.notes import Note
from solvent.stats.auc import auc
from solvent.stats.odds import log_loss, logit
from solvent.training.candidate import Candidate
from solvent.training.crossfit import Ensemble, fit_ensemble


def monotone_cost(candidate: Candidate) -> Note:
    """Against the same model with only the declared directions, on the same folds."""
    held, recipe, rows = candidate.ensemble, candidate.dataset.recipe, candidate.dataset.train
    rate = recipe.data.population_default_rate
    model, ahead = recipe.model_to_fit.replace(monotone=False), candidate.dataset.next_periods
    free = fit_ensemble(rows, held.folds, model, recipe.seed, rate, ahead=ahead)
    y, weight = rows.y[held.scored], rows.weights_at(rate)[held.scored]

    def figures(ensemble: Ensemble) -> tuple[float, float]:
        pd = ensemble.out_of_fold
        return auc(y, pd, weight).value, log_loss(y, logit(pd), weight)

    (held_auc, held_loss), (free_auc, free_loss) = figures(held), figures(free)
    return Note(
        "monotone",
        f"Every number is held to one direction. Out of fold, that moves the AUC from "
        f"{free_auc:.4f} to {held_auc:.4f}, and the log-loss from {free_loss:.4f} to "
        f"{held_loss:.4f}.",
    )
