"""From a fitted model to a checked bundle."""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from solvent.fields.schema import Schema
from solvent.notes import Note
from solvent.scoring.boundary import Boundary
from solvent.scoring.bundle import Baseline, Bundle, Card
from solvent.scoring.fingerprints import fingerprints
from solvent.scoring.scorer import Scorer
from solvent.scoring.tallies import tallies
from solvent.scoring.unseen import with_average_for_new_categories
from solvent.stats.drift import Bins
from solvent.stats.odds import logit
from solvent.stats.strategy import Strategy
from solvent.training.candidate import Candidate, in_its_scale, population_of
from solvent.training.checks import Checks, run_checks
from solvent.training.crossfit import Progress, quiet
from solvent.training.hyperplane import fit_hyperplane
from solvent.training.macro import macro_notes
from solvent.training.monotone import monotone_cost
from solvent.training.policy import with_policy
from solvent.training.pools import LogOddsPool
from solvent.training.sample import Sample
from solvent.values import Floats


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
    rows = replace(rows, fields=ensemble.fields)
    weight = rows.weights_at(recipe.data.population_default_rate)
    some = population_of(dataset, ensemble)
    x = some.x

    notes = _notes(candidate, progress)
    progress("Fitting the stress SVM")
    names = [member.name for member in ensemble.members]
    judged, held = candidate.evaluation, rows.rows(ensemble.scored)
    rate = recipe.data.population_default_rate
    bundle = Bundle(
        target=recipe.data.outcome,
        fields=_schema(candidate),
        form=ensemble.form,
        threshold=candidate.threshold,
        scale=recipe.scale,
        reference=some.reference(ensemble.form),
        boundary=_boundary(candidate, rows, weight),
        baseline=Baseline(
            # A model's PDs on its own training rows are more extreme than new rows will get.
            pd=Bins.of(candidate.evaluation.pd, weight=candidate.evaluation.weight),
            fields=tuple(Bins.of(x[:, j], f, some.weight) for j, f in enumerate(rows.fields)),
            tallies=tallies(ensemble.form, rows.fields, rows.x, rows.y, weight),
            strategy=Strategy.of(judged.sample.y, judged.pd, judged.weight),
            out_of_fold=Strategy.of(held.y, ensemble.out_of_fold, held.weights_at(rate)),
            fingerprints=fingerprints(rows.x),
        ),
        card=Card(
            description=recipe.description,
            learners=dict(zip(names, ensemble.pool.shares.tolist(), strict=True)),
            simulated=dataset.simulated,
            training_rows=len(rows),
            data_sha256=dataset.sha256,
            evaluated_on=dataset.split,
            performance=candidate.performance,
            notes=(*dataset.notes, *notes, *dataset.warnings),
        ),
    )
    bundle = with_average_for_new_categories(bundle)
    bundle = bundle.replace(form=in_its_scale(bundle.form, dataset, ensemble))
    bundle = with_policy(bundle, recipe.policy, dataset.schema.inputs)
    progress("Checking the compiled model")
    scorer = Scorer(bundle, recipe.name)
    checks = run_checks(scorer, ensemble, x[:200])
    stored = bundle.reference[:: len(bundle.reference) // 8]
    scorer.bundle = bundle.replace(check=scorer.expectations(stored))
    return Trained(candidate, scorer, checks)


def _schema(candidate: Candidate) -> Schema:
    """The selected fields, with the directions that training inferred."""
    schema = candidate.dataset.schema.select(candidate.ensemble.selected)
    held = {field.name: field.direction for field in candidate.ensemble.fields}
    inputs, fields = (
        tuple(field.replace(direction=held.get(field.name, field.direction)) for field in part)
        for part in (schema.inputs, schema.fields)
    )
    return schema.replace(inputs=inputs, fields=fields)


def _notes(candidate: Candidate, progress: Progress) -> list[Note]:
    ensemble = candidate.ensemble
    notes = macro_notes(ensemble.fields, ensemble.added) if ensemble.added else []
    if "scorecard" not in [member.name for member in ensemble.members]:
        for name in (field.name for field in ensemble.fields if field.bins):
            text = f"The bins of '{name}' go unused: only the learner 'scorecard' has bins."
            notes.append(Note("bins_unused", text, name))
    if candidate.dataset.recipe.model.monotone:
        progress("Fitting without the inferred directions, to see what they cost")
        notes.append(monotone_cost(candidate))
    return notes


def _boundary(candidate: Candidate, rows: Sample, weight: Floats) -> Boundary:
    recipe, pool = candidate.dataset.recipe, candidate.ensemble.pool
    first, *others = candidate.ensemble.members
    if (served := first.fit.hyperplane) and not others and isinstance(pool, LogOddsPool):
        # The served SVM's boundary is its threshold, so the side always agrees with the label.
        cut = (logit(np.array(candidate.threshold)) - pool.intercept) / pool.weights[0] + first.tilt
        if lines := candidate.ensemble.added:
            served = served.plus(lines, 1 / pool.weights[0])
        return served.boundary(rows, weight, float(cut))
    with threadpool_limits(1):
        plane = fit_hyperplane(rows, scale=recipe.stress.scale, seed=recipe.seed)
    return plane.boundary(rows, weight)
