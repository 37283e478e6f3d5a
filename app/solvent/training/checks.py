"""What a model must pass before it is registered."""

from dataclasses import dataclass

import numpy as np

from solvent.errors import SolventError
from solvent.scoring.forms.base import EXACT
from solvent.scoring.scorer import Scorer
from solvent.stats.odds import logit
from solvent.training.crossfit import Ensemble
from solvent.values import Floats

_PLAYERS = 7


@dataclass(frozen=True)
class Checks:
    """The largest differences found."""

    compiled_pd: float
    """Between the bundle's PDs and the fitted libraries'."""
    additivity: float
    """Between `base + Σ values` and the log-odds."""
    shap_library: float
    """Between the attributions and the `shap` library's. Only exact ones are held to it."""


def run_checks(scorer: Scorer, ensemble: Ensemble, x: Floats) -> Checks:
    pd, ours = scorer.pd(x), scorer.explain(x)
    strongest = np.argsort(-np.abs(ours.values).mean(axis=0), kind="stable")[:_PLAYERS]
    difference, exact = _against_shap(scorer, x, strongest)
    checks = Checks(
        compiled_pd=float(np.abs(pd - ensemble.library_pd(x)).max()),
        additivity=float(np.abs(ours.base + ours.values.sum(axis=1) - logit(pd)).max()),
        shap_library=difference,
    )
    if not (checks.compiled_pd <= 1e-5 and checks.additivity <= 1e-4) or (
        exact and difference > 1e-4
    ):
        raise SolventError(f"The compiled model failed its checks, and was not kept: {checks}.")
    return checks


def _against_shap(scorer: Scorer, x: Floats, players: np.ndarray) -> tuple[float, bool]:
    """Vary only a few fields, so that `shap` can enumerate their coalitions and be exact."""
    import shap  # slow to import

    form = scorer.bundle.form
    rows = np.tile(x[0], (min(len(x), 11), 1))
    rows[:, players] = x[: len(rows), players]
    explained, reference = np.split(np.arange(len(rows)), [3])

    # `shap` is handed row numbers, since it would take gaps and close values for equal ones.
    def output(sources: Floats) -> Floats:
        mixed = np.tile(x[0], (len(sources), 1))
        mixed[:, players] = rows[sources.astype(int), players]
        return form.value(mixed)

    numbers = np.tile(np.arange(len(rows), dtype=float)[:, None], len(players))
    theirs = shap.KernelExplainer(output, numbers[reference]).shap_values(
        numbers[explained], nsamples=2**_PLAYERS, l1_reg=False, silent=True
    )
    ours = form.explainer(rows[reference])(rows[explained])
    return float(np.abs(ours.values[:, players] - theirs).max()), bool(np.all(ours.method == EXACT))
