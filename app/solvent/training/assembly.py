"""From a fitted model to a checked bundle."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from solvent.scoring.boundary import Boundary
from solvent.scoring.bundle import Baseline, Bundle, Card
from solvent.scoring.forms.base import EXACT, Form
from solvent.scoring.scorer import Scorer
from solvent.stats.drift import Bins
from solvent.stats.odds import bounded, logit, sigmoid
from solvent.training.candidate import Candidate
from solvent.training.checks import Checks, run_checks
from solvent.training.crossfit import Progress, quiet
from solvent.training.hyperplane import fit_hyperplane
from solvent.training.pools import LogOddsPool
from solvent.training.sample import Sample
from solvent.values import Floats, Ints

_BASELINE_ROWS = 100_000


@dataclass(frozen=True)
class Trained:
    candidate: Candidate
    scorer: Scorer
    checks: Checks

    @property
    def bundle(self) -> Bundle:
        return self.scorer.bundle


def assemble(candidate: Candidate, progress: Progress = quiet) -> Trained:
    """Add the stress SVM, the SHAP reference and the drift baseline, and check the result."""
    dataset, ensemble = candidate.dataset, candidate.ensemble
    recipe, rows = dataset.recipe, dataset.train.columns(ensemble.selected)
    weight = rows.weights_at(recipe.data.population_default_rate)
    random = np.random.default_rng(recipe.seed)
    some = random.permutation(len(rows))[:_BASELINE_ROWS]
    x, pd = rows.x[some], sigmoid(bounded(ensemble.form.value(rows.x[some])))

    progress("Fitting the stress SVM")
    names = [member.name for member in ensemble.members]
    bundle = Bundle(
        target=recipe.data.outcome,
        fields=dataset.schema.select(ensemble.selected),
        form=ensemble.form,
        threshold=candidate.threshold,
        scale=recipe.scale,
        reference=_reference(ensemble.form, x, pd, weight[some]),
        boundary=_boundary(candidate, rows, weight),
        baseline=Baseline(
            # A model's PDs on its own training rows are more extreme than new rows will get.
            pd=Bins.of(candidate.evaluation.pd, weight=candidate.evaluation.weight),
            fields=tuple(Bins.of(x[:, j], f, weight[some]) for j, f in enumerate(rows.fields)),
        ),
        card=Card(
            description=recipe.description,
            learners=dict(zip(names, ensemble.pool.shares.tolist(), strict=True)),
            simulated=dataset.simulated,
            training_rows=len(rows),
            data_sha256=dataset.sha256,
            evaluated_on=dataset.split,
            performance=candidate.performance,
            notes=(*dataset.notes, *dataset.warnings),
        ),
    )
    progress("Checking the compiled model")
    scorer = Scorer(bundle, recipe.name)
    checks = run_checks(scorer, ensemble, x[:200])
    scorer.bundle = bundle.replace(check=scorer.expectations(x[:8]))
    return Trained(candidate, scorer, checks)


def _reference(form: Form, x: Floats, pd: Floats, weight: Floats) -> Floats:
    # Exact attributions cost the same for any number of reference rows; the others do not.
    count = 256 if np.all(form.explainer(x[:1])(x[:8]).method == EXACT) else 64
    return x[spread(pd, weight, count)]


def spread(pd: Floats, weight: Floats, count: int) -> Ints:
    """Rows at even steps up the population's PDs, so that a few stand for all of it."""
    order = np.argsort(pd, kind="stable")
    steps = (np.arange(count) + 0.5) / count * weight.sum()
    return np.asarray(order[np.cumsum(weight[order]).searchsorted(steps)])


def _boundary(candidate: Candidate, rows: Sample, weight: Floats) -> Boundary:
    recipe, pool = candidate.dataset.recipe, candidate.ensemble.pool
    first, *others = candidate.ensemble.members
    if (served := first.fit.hyperplane) and not others and isinstance(pool, LogOddsPool):
        # The served SVM's boundary is its threshold, so the side always agrees with the label.
        cut = (logit(np.array(candidate.threshold)) - pool.intercept) / pool.weights[0] + first.tilt
        return served.boundary(rows, weight, float(cut))
    with threadpool_limits(1):
        plane = fit_hyperplane(rows, scale=recipe.stress.scale, seed=recipe.seed)
    return plane.boundary(rows, weight)
