"""The expanding back-test: each forecast comes from what was known in its period."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from solvent.errors import InputError
from solvent.notes import Note
from solvent.systemic.benchmarks import Signal, compare, own_auc, plain_logit
from solvent.systemic.grid import listed
from solvent.systemic.labels import Labelled, h_block_folds, label
from solvent.systemic.pooling import Pooled, fit_pool
from solvent.systemic.regimes import Dating
from solvent.systemic.results import BASE_RATE, LOGIT, POOL, Validation
from solvent.systemic.skill import excess, validation
from solvent.systemic.study import Study
from solvent.training.candidate import choose_threshold
from solvent.training.crossfit import Progress, quiet
from solvent.training.data.inference import describe
from solvent.training.data.labels import unfinished
from solvent.training.data.splits import FEWEST, Fold
from solvent.training.recipe import Threshold
from solvent.training.sample import Sample
from solvent.values import Bools, Floats, Ints

_FEWEST_TO_REFIT = 5


@dataclass(frozen=True)
class _Vintage:
    """The rows that could be trained on in one period."""

    place: int
    sample: Sample
    cells: tuple[Ints, Ints]
    """Their economies and places in the grid."""


def backtest(
    study: Study, dating: Dating | None, progress: Progress = quiet
) -> tuple[Validation | None, list[Note]]:
    """The back-test, if the history allows one, and notes. The whole sample's labels judge it."""
    recipe, rule, labels = study.recipe, study.recipe.warning, study.grid.labels
    whole = label(study, dating)
    progress("Back-test: choosing settings and weights")
    try:
        first, folds = _chosen_start(study, whole) if rule.backtest_from else _start(study, whole)
    except InputError as error:
        if rule.backtest_from:
            raise InputError(
                f"The back-test cannot start in {rule.backtest_from}. {error}"
            ) from error
        text = f"There is no back-test: no year has enough history before it. {error}"
        return None, [Note("no_backtest", text)]
    pooled = fit_pool(first.sample, folds, recipe.model, recipe.seed, study.horizon)
    benchmark = study.benchmark or _strongest(first.sample)

    progress(f"Back-test: refitting from {labels[first.place]}")
    step, vintage, stale = rule.refit_years * study.grid.per_year, first, []
    forecasts = np.full((*whole.y.shape, len(pooled.ensemble.members) + 1), np.nan)
    others = np.full((*whole.y.shape, 2), np.nan)
    base = np.full(len(labels), np.nan)
    complete, places, values = whole.complete, np.arange(len(labels)), study.grid[benchmark]
    for place in range(first.place, len(labels), step):
        try:
            vintage = first if place == first.place else _vintage(study, whole, place)
        except InputError:
            stale.append(labels[place])
        base[place:] = vintage.sample.rate
        if (rows := complete & (places >= place) & (places < place + step)).any():
            forecasts[rows] = pooled.refitted(vintage.sample, whole.x[rows], recipe.seed)
            others[rows] = _simple_forecasts(vintage, values, whole.x, rows)

    signals = _signals(study, first, pooled, benchmark, forecasts[..., -1], others, base)
    comparison = compare(whole.y, signals, benchmark, study.grid.economies, recipe.seed)
    tested = validation(
        study, pooled.ensemble, whole.y, forecasts, base, _description(study, first)
    )
    notes = []
    if not folds:
        text = (
            "The back-test has default settings and equal weights: too few episodes came before "
            "it to choose any."
        )
        notes.append(Note("untuned_backtest", text))
    if stale:
        text = (
            f"The back-test kept its earlier model in {listed(stale)}: the dating up to then was "
            "refused, or had too few episodes."
        )
        notes.append(Note("stale_backtest", text))
    return tested.replace(comparison=comparison), notes


def _description(study: Study, first: _Vintage) -> str:
    rule = study.recipe.warning
    every = "year" if rule.refit_years == 1 else f"{rule.refit_years} years"
    if study.rates is None:
        dated = "taking the given dating as known at the time"
    elif rule.dating == "real_time":
        dated = "with regimes dated again each time from the data up to then"
    else:
        dated = "with regimes dated on the whole sample, which looks ahead"
    start = study.grid.labels[first.place]
    return f"An expanding window from {start}, refitted every {every}, {dated}"


def _chosen_start(study: Study, whole: Labelled) -> tuple[_Vintage, list[Fold]]:
    grid = study.grid
    place = grid.span(str(study.recipe.warning.backtest_from), "backtest_from").start
    if not 0 < place < len(grid.periods):
        raise InputError(f"The data runs from {grid.labels[0]} to {grid.labels[-1]}.")
    first = _vintage(study, whole, place)
    with suppress(InputError):
        return first, _folds(study, first)
    return first, []


def _start(study: Study, whole: Labelled) -> tuple[_Vintage, list[Fold]]:
    """The first year from the middle of the data with enough history to choose settings on."""
    grid, failure = study.grid, InputError("The data is too short.")
    for place in range(len(grid.periods) // 2, len(grid.periods) - study.horizon):
        if grid.periods[place] % grid.per_year == 0:
            try:
                first = _vintage(study, whole, place, FEWEST)
                return first, _folds(study, first)
            except InputError as error:
                failure = error
    raise failure


def _folds(study: Study, first: _Vintage) -> list[Fold]:
    return h_block_folds(first.cells[1], first.sample.y, study.recipe.warning.folds, study.horizon)


def _vintage(study: Study, whole: Labelled, place: int, fewest: int = _FEWEST_TO_REFIT) -> _Vintage:
    if study.recipe.warning.dating == "real_time":
        past = study.until(place)
        whole = label(past, past.dating())
    ended = ~unfinished(np.arange(whole.y.shape[1]), study.horizon, place)
    known = replace(whole, y=np.where(ended, whole.y, np.nan))
    known.require_enough(fewest)
    rows = known.usable
    x, y = known.x[rows], known.y[rows]
    fields = tuple(describe(field, x[:, j]) for j, field in enumerate(study.fields))
    economies, places = np.nonzero(rows)
    return _Vintage(place, Sample(fields, x, y, np.ones(len(y)), economies), (economies, places))


def _strongest(sample: Sample) -> str:
    strengths = [abs(own_auc(column, sample.y) - 0.5) for column in sample.x.T]
    return sample.fields[int(np.argmax(strengths))].name


def _simple_forecasts(vintage: _Vintage, values: Floats, x: Floats, rows: Bools) -> Floats:
    """From a logit on the benchmark's values, and from one on all the predictors."""
    past = vintage.sample
    alone = plain_logit(values[vintage.cells][:, None], past.y, values[rows][:, None])
    together = plain_logit(past.x, past.y, x[rows])
    return np.column_stack([alone, together])


def _signals(
    study: Study,
    first: _Vintage,
    pooled: Pooled,
    benchmark: str,
    pool: Floats,
    others: Floats,
    base: Floats,
) -> dict[str, Signal]:
    """Each threshold is chosen before the back-test begins."""
    past, rule = first.sample, study.recipe.threshold
    alone, together = np.moveaxis(others, 2, 0)

    def alarmed(probability: Floats, y: Floats, before: Floats) -> Signal:
        threshold = choose_threshold(rule, y, before, np.ones(len(y)))
        rank, cut = excess(probability, base), excess(np.array(threshold), np.array(past.rate))
        # The default threshold follows the base rate, as that of a model trained again would.
        alarm = rank > cut if rule.policy == "g_mean" else probability > threshold
        return Signal(probability, alarm, threshold, rank)

    values = study.grid[benchmark]
    before = values[first.cells]
    declared = next((f.direction for f in study.fields if f.name == benchmark), 0)
    sign = declared or (1 if own_auc(before, past.y) >= 0.5 else -1)
    # A supervisor reads the predictor itself, so its cut-off is in its own units.
    known, cut = ~np.isnan(before), None
    if len({*past.y[known]}) == 2:
        y = past.y[known]
        cut = choose_threshold(Threshold(), y, sign * before[known], np.ones(len(y)))
    alarm = sign * values > (np.inf if cut is None else cut)
    return {
        POOL: alarmed(pool, past.y[pooled.ensemble.scored], pooled.out_of_fold[:, -1]),
        benchmark: Signal(alone, alarm, None if cut is None else sign * cut, sign * values),
        LOGIT: alarmed(together, past.y, plain_logit(past.x, past.y, past.x)),
        BASE_RATE: Signal(np.broadcast_to(base, pool.shape)),
    }
