"""The early-warning model: an ordinary bundle, tuned and weighted by h-block validation."""

from dataclasses import replace

import numpy as np

from solvent.errors import InputError
from solvent.notes import Note
from solvent.scoring.scorer import Scorer
from solvent.stats.odds import sigmoid
from solvent.systemic.cells import checksum
from solvent.systemic.forecasts import forecast
from solvent.systemic.grid import last_known, listed
from solvent.systemic.labels import Labelled, h_block_folds
from solvent.systemic.pooling import fit_pool
from solvent.systemic.results import ALL, Forecast, RiskIndex, Validation
from solvent.systemic.skill import validation
from solvent.systemic.study import Study
from solvent.training.assembly import Trained, assemble
from solvent.training.candidate import judge
from solvent.training.crossfit import Progress
from solvent.training.data.dataset import prepare
from solvent.training.data.source import TrainingTable
from solvent.training.field_rule import FieldRule
from solvent.training.recipe import Data, Recipe, Split
from solvent.values import Floats
from solvent.wording import counted

_TARGET, _ECONOMY, _PERIOD = "distress_ahead", "economy", "period"
_MOST_EXPLAINED = 2500
"""Rows in the risk index. Beyond that it takes every second period, or every third."""


def train_warning(study: Study, rows: Labelled, progress: Progress) -> tuple[Trained, Validation]:
    rows.require_enough()
    recipe, grid, usable = study.recipe, study.grid, rows.usable
    if taken := {_TARGET, _ECONOMY, _PERIOD} & {*study.predictors}:
        raise InputError(f"A predictor cannot be called '{taken.pop()}'. Rename or ignore it.")
    columns = {name: grid[name] for name in study.predictors} | {_TARGET: rows.y}
    sha256 = checksum(recipe.firms, *recipe.panels, recipe.distress.dates)
    frame = grid.table(columns, usable, _ECONOMY, _PERIOD)
    dataset = prepare(_training_rules(study), TrainingTable(frame, sha256, (), recipe.simulated))
    y = dataset.train.y
    folds = h_block_folds(np.nonzero(usable)[1], y, recipe.warning.folds, study.horizon)
    split = f"{len(folds)} blocks of periods (h-block validation), out of fold"
    ahead = counted(study.horizon, grid.frequency)
    meaning = Note("target", f"The PD is the probability that distress starts within {ahead}.")
    notes = tuple(meaning if note.code == "target" else note for note in dataset.notes)
    progress(f"Fitting {', '.join(recipe.model.learners)} on {len(folds)} folds")
    pooled = fit_pool(dataset.train, folds, recipe.model, recipe.seed, study.horizon)
    ensemble = pooled.ensemble
    candidate = judge(replace(dataset, split=split, notes=notes), ensemble)

    held = np.full((*grid.shape, len(ensemble.members) + 1), np.nan)
    economies, places = (cells[ensemble.scored] for cells in np.nonzero(usable))
    held[economies, places] = pooled.out_of_fold
    base = np.full(grid.shape[1], pooled.rate)
    return assemble(candidate, progress), validation(study, ensemble, rows.y, held, base, split)


def _training_rules(study: Study) -> Recipe:
    """The labelled rows go through the screening and assembly that every model has.

    Those read a `Recipe`. It is never stored: the version keeps the systemic one.
    """
    recipe, grid = study.recipe, study.grid
    groups: dict[str, str] = {}
    for group, members in recipe.predictor_groups.items():
        for name in map(grid.require, members):
            if groups.setdefault(name, group) != group:
                raise InputError(f"'{name}' is in two predictor groups: {groups[name]}, {group}.")
    directions = study.directions
    sources = {name: rule.source for name, rule in grid.derived.items()}

    def rule(name: str) -> FieldRule:
        source = sources.get(name, name)
        group = groups.get(name, groups.get(source, source))
        # World-wide predictors are the learners' to use, like any other.
        return FieldRule(type="number", group=group, direction=directions.get(name), macro=False)

    return Recipe(
        name=recipe.name,
        description=recipe.description,
        seed=recipe.seed,
        data=Data(
            entity="economy",
            target=_TARGET,
            positive="1",
            id=_ECONOMY,
            time=_PERIOD,
            horizon=study.horizon,
            keep=recipe.warning.keep,
        ),
        split=Split(holdout=0, folds=recipe.warning.folds),
        model=recipe.model,
        threshold=recipe.threshold,
        fields={name: rule(name) for name in study.predictors},
    )


def latest_forecasts(
    study: Study, rows: Labelled, status: Floats, scorer: Scorer
) -> list[Forecast]:
    """Each economy's, from its last period with enough predictors. The latest come first."""
    grid, labels, found = study.grid, study.grid.labels, []
    for k, place in enumerate(last_known(rows.complete).tolist()):
        if place >= 0:
            cells = {name: float(grid.columns[name][k, place]) for name in scorer.schema.names}
            values = {name: None if np.isnan(cell) else cell for name, cell in cells.items()}
            now = None if np.isnan(status[k, place]) else bool(status[k, place])
            found.append(forecast(scorer, grid.economies[k], labels[place], now, values))
    return sorted(found, key=lambda one: (-labels.index(one.period), -one.probability))


def beyond_range(forecasts: list[Forecast], scorer: Scorer) -> list[Note]:
    """A note for each predictor whose latest values the model has not seen the like of."""
    notes = []
    for field in scorer.schema.fields:
        low, high = field.seen
        latest = {one.economy: one.predictors[field.name] for one in forecasts}
        if names := [
            n for n, value in latest.items() if value is not None and not low <= value <= high
        ]:
            text = (
                f"'{field.name}' is outside its range in training ({low:.4g} to {high:.4g}) for "
                f"{listed(names)}. It counts as the nearer end of that range."
            )
            notes.append(Note("out_of_range", text, field.name))
    return notes


def risk_indices(
    study: Study, rows: Labelled, status: Floats, scorer: Scorer
) -> dict[str, RiskIndex]:
    """By economy group. Each row's SHAP values are stretched from log-odds to probability."""
    grid, labels, fields = study.grid, study.grid.labels, scorer.schema.fields
    shown = rows.complete & (status != 1)
    shown &= np.arange(len(labels))[::-1] % -(-shown.sum() // _MOST_EXPLAINED) == 0
    shap = scorer.explain(np.column_stack([grid.columns[f.name][shown] for f in fields]))
    pd, base = sigmoid(shap.output), float(sigmoid(np.array([shap.base]))[0])
    gap = shap.output - shap.base
    slope = np.divide(pd - base, gap, out=pd * (1 - pd), where=np.abs(gap) > 1e-9)
    owners = np.array([field.group or field.name for field in fields])
    parts = {str(g): slope * shap.values[:, owners == g].sum(axis=1) for g in dict.fromkeys(owners)}
    economies, places = np.nonzero(shown)

    def index(chosen: np.ndarray) -> RiskIndex:
        periods, at, counts = np.unique(places[chosen], return_inverse=True, return_counts=True)

        def mean(values: Floats) -> list[float]:
            return list(np.bincount(at, values[chosen]) / counts)

        return RiskIndex(
            periods=[labels[place] for place in periods],
            probability=mean(pd),
            base=base,
            contributions={group: mean(values) for group, values in parts.items()},
        )

    groups = {ALL: np.ones(grid.shape[0], bool), **study.groups}
    return {name: index(of[economies]) for name, of in groups.items() if of[economies].any()}
