"""The expanding back-test: each forecast comes from what was known in its period."""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from solvent.errors import InputError
from solvent.fields.schema import Field
from solvent.notes import Note
from solvent.systemic.grid import listed
from solvent.systemic.labels import Labelled, h_block_folds, label
from solvent.systemic.regimes import Dating
from solvent.systemic.results import Validation
from solvent.systemic.skill import probabilities, validation
from solvent.systemic.study import Study
from solvent.training.crossfit import Ensemble, Progress, fit_ensemble, prepare_rows, quiet
from solvent.training.data.inference import describe
from solvent.training.data.labels import unfinished
from solvent.training.learners import LEARNERS
from solvent.training.parallel import each
from solvent.training.sample import Sample
from solvent.values import Floats, Ints


@dataclass(frozen=True)
class _Vintage:
    """The rows that could be trained on in one period."""

    place: int
    sample: Sample
    places: Ints


def backtest(
    study: Study, dating: Dating | None, progress: Progress = quiet
) -> tuple[Validation | None, list[Note]]:
    """The back-test, if the history allows one, and notes. The whole sample's labels judge it."""
    rule, labels = study.recipe.warning, study.grid.labels
    whole = label(study, dating)
    progress("Back-test: choosing settings and weights")
    try:
        first, ensemble = _start(study, whole)
    except InputError as error:
        if rule.backtest_from:
            raise InputError(
                f"The back-test cannot start in {rule.backtest_from}. {error}"
            ) from error
        text = f"There is no back-test: no year has enough history before it. {error}"
        return None, [Note("no_backtest", text)]

    progress(f"Back-test: refitting from {labels[first.place]}")
    step, vintage, stale = rule.refit_years * study.grid.per_year, first, []
    forecasts = np.full((*whole.y.shape, len(ensemble.members) + 1), np.nan)
    complete, places = whole.complete, np.arange(len(labels))
    for place in range(first.place, len(labels), step):
        try:
            vintage = first if place == first.place else _vintage(study, whole, place)
        except InputError:
            stale.append(labels[place])
        if (rows := complete & (places >= place) & (places < place + step)).any():
            scores = _scores(study, ensemble, vintage.sample, whole.x[rows])
            forecasts[rows] = probabilities(ensemble, first.sample.y, scores)

    description = f"An expanding window from {labels[first.place]}, refitted every " + (
        "year" if rule.refit_years == 1 else f"{rule.refit_years} years"
    )
    if study.rates is None:
        description += ", taking the given dating as known at the time"
    elif rule.dating == "real_time":
        description += ", with regimes dated again each time from the data up to then"
    else:
        description += ", with regimes dated on the whole sample, which looks ahead"
    note = (
        f"The back-test kept its earlier model in {listed(stale)}: the dating up to then was "
        "refused, or had too few episodes."
    )
    notes = [Note("stale_backtest", note)] if stale else []
    return validation(study, ensemble, whole.y, forecasts, description), notes


def _start(study: Study, whole: Labelled) -> tuple[_Vintage, Ensemble]:
    """Unless one is given, the first year from the middle of the data that has enough history."""
    grid, recipe = study.grid, study.recipe
    if recipe.warning.backtest_from:
        starts = [grid.position(recipe.warning.backtest_from, "backtest_from")]
        if not 0 < starts[0] < len(grid.periods):
            raise InputError(f"The data runs from {grid.labels[0]} to {grid.labels[-1]}.")
    else:
        later = range(len(grid.periods) // 2, len(grid.periods) - study.horizon)
        starts = [place for place in later if grid.periods[place] % grid.per_year == 0]
    failure = InputError("The data is too short.")
    for place in starts:
        try:
            first = _vintage(study, whole, place)
            folds = h_block_folds(first.places, first.sample.y, recipe.warning.folds, study.horizon)
            return first, fit_ensemble(first.sample, folds, recipe.model, recipe.seed)
        except InputError as error:
            failure = error
    raise failure


def _vintage(study: Study, whole: Labelled, place: int) -> _Vintage:
    if study.recipe.warning.dating == "real_time":
        past = study.until(place)
        whole = label(past, past.dating())
    ended = ~unfinished(np.arange(whole.y.shape[1]), study.horizon, place)
    known = replace(whole, y=np.where(ended, whole.y, np.nan))
    known.require_enough()
    rows = known.usable
    x, y = known.x[rows], known.y[rows]
    fields = tuple(describe(Field(name=name), x[:, j]) for j, name in enumerate(study.predictors))
    economies, places = np.nonzero(rows)
    return _Vintage(place, Sample(fields, x, y, np.ones(len(y)), economies), places)


def _scores(study: Study, ensemble: Ensemble, sample: Sample, x: Floats) -> Floats:
    """Refit each member on the sample, with its frozen settings, and score the rows `x`."""
    seed = study.recipe.seed
    with threadpool_limits(1):
        kept, rows = prepare_rows(sample, study.recipe.model, seed)
        fits = each(lambda m: LEARNERS[m.name].fit(rows, m.settings, seed), ensemble.members)
    return np.column_stack([fit.form.value(x.take(kept, axis=1)) - rows.tilt for fit in fits])
