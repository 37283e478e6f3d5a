"""From a recipe with `[lifetime]` to a bundle that is served like any other."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from solvent.errors import InputError, suggestion
from solvent.fields.frames import entity_numbers, from_frame, require_columns
from solvent.fields.names import name_key
from solvent.fields.periods import period_numbers, periods_per_year
from solvent.fields.schema import Schema
from solvent.lifetime.backtest import Backtest, as_it_came, backtest
from solvent.lifetime.fitting import Economy, Roles, fit_hazards
from solvent.lifetime.history import CONTINUES, AtRisk
from solvent.lifetime.projection import project
from solvent.notes import Note
from solvent.scoring.forms.cumulative import Cumulative
from solvent.stats.incidence import CENSORED, DEFAULTED, REPAID
from solvent.training.assembly import Trained, assemble
from solvent.training.candidate import Candidate, judge
from solvent.training.crossfit import Ensemble, Progress, quiet
from solvent.training.data import histories, labels, source
from solvent.training.data.dataset import Dataset, prepare
from solvent.training.learners.contract import Fitted
from solvent.training.learners.sensitivity import sensitivity
from solvent.training.members import check_names
from solvent.training.recipe import History, Lifetime, Recipe
from solvent.values import Floats, Ints

_COUNTERS = 1000
"""A period under this is a plain counter, and no year."""
_AS_IT_CAME = "The test rows' PDs use the macro values that then came, as a perfect forecast would."


@dataclass(frozen=True)
class TrainedLifetime:
    trained: Trained
    backtest: Backtest


def train_lifetime(
    recipe: Recipe, progress: Progress = quiet, table: source.TrainingTable | None = None
) -> TrainedLifetime:
    """Screening, the split and the threshold go by the label over the recipe's horizon."""
    check_names(recipe.model)
    progress("Reading and screening the data")
    table = table or source.load(recipe.data)
    recipe, rules = _completed(recipe, table.frame)
    dataset = prepare(recipe, table)
    roles = _roles(dataset.schema, rules)
    rows = _at_risk(dataset, table.frame)
    economy = Economy.of(rows.periods, rows.x.take(roles.macro, axis=1))
    training, start, out_of_time = _split(dataset, rows)
    form, default, repayment = fit_hazards(
        dataset.recipe,
        dataset.schema.fields,
        roles,
        training,
        economy,
        int(rules.periods_per_year or 1),
        progress,
    )

    def by_the_libraries(x: Floats) -> Floats:
        return form.given(np.column_stack([default.library(x), repayment.library(x)]), x)

    if dataset.test is None:
        dataset = replace(dataset, split="the training rows, which flatters it")
    elif roles.macro:
        dataset = replace(dataset, notes=(*dataset.notes, Note("macro_as_it_came", _AS_IT_CAME)))
    fit = Fitted(form, by_the_libraries, sensitivity(form, dataset.train, recipe.seed))
    candidate = judge(dataset, Ensemble.given("hazards", fit, dataset.train))
    trained = assemble(_with_hindsight(candidate, form, economy), progress)
    progress("Comparing with the observed curves")
    return TrainedLifetime(
        trained, backtest(trained.bundle, form, rows, economy, start, out_of_time)
    )


def _completed(recipe: Recipe, frame: pl.DataFrame) -> tuple[Recipe, Lifetime]:
    """With the length of a year and the horizon written out."""
    rules, data = recipe.lifetime, recipe.data
    assert rules is not None
    if not (data.id and data.time):
        raise InputError("[lifetime] needs a loan history: give id and time under [data].")
    if data.weight or data.count or data.population_default_rate:
        raise InputError(
            "[lifetime] takes every loan as it is: no weight, count or population rate."
        )
    if recipe.history != History():
        raise InputError(
            "[lifetime] projects each loan from one row, so it takes no [history]. Give a lag or "
            "a change as a column of the file."
        )
    if not (year := rules.periods_per_year):
        periods, frequency = period_numbers(frame[require_columns(frame, [data.time])[0]])
        if frequency == "year" and periods.max(initial=0) < _COUNTERS:
            raise InputError(
                f"'{data.time}' only counts the periods. Under [lifetime], say how many make a "
                "year, as in periods_per_year = 12."
            )
        year = periods_per_year(frequency)
    rules = rules.replace(periods_per_year=year)
    data = data.replace(target_is_status=True, horizon=data.horizon or year)
    return recipe.replace(data=data, lifetime=rules), rules


def _roles(schema: Schema, rules: Lifetime) -> Roles:
    places = {name_key(name): j for j, name in enumerate(schema.names)}
    for key, name in (("age", rules.age), ("remaining", rules.remaining)):
        if name_key(name) not in places or schema.fields[places[name_key(name)]].categories:
            numbers = [field.name for field in schema.fields if not field.categories]
            raise InputError(
                f"lifetime.{key}: '{name}' is no number among the model's fields. "
                f"{suggestion(name, numbers)} To work it out from other columns, name a "
                "[fields.NAME] that has an `expression`."
            )
    age, remaining = places[name_key(rules.age)], places[name_key(rules.remaining)]
    others = [j for j in range(len(schema.fields)) if j not in (age, remaining)]
    macro = tuple(j for j in others if schema.fields[j].macro)
    if not (own := tuple(j for j in others if j not in macro)):
        raise InputError("The history has no field of the loan's own, beside its age and term.")
    return Roles(age, remaining, macro, own)


def _at_risk(dataset: Dataset, frame: pl.DataFrame) -> AtRisk:
    """Every performing row, even with an unfinished horizon: each period seen is evidence."""
    data, schema = dataset.recipe.data, dataset.schema
    frame = frame.unique([str(data.id), str(data.time)], maintain_order=True)
    loans, periods = entity_numbers(frame[str(data.id)]), _periods(dataset, frame)
    status = labels.read_target(frame[data.target], data.positive, data.negative).y
    course = histories.follow(frame, data.outcome, status, loans, periods)
    following = np.select(
        [course.to_default == 1, course.to_repayment == 1, course.seen_for >= 1],
        [DEFAULTED, REPAID, CONTINUES],
        CENSORED,
    )
    rows, wanted = from_frame(schema, frame), course.at_risk.copy()
    if data.filter:
        wanted &= source.passes(frame, data.filter)
    wanted[list(rows.faults)] = False
    return AtRisk(rows.values, loans, periods, following).rows(wanted)


def _periods(dataset: Dataset, frame: pl.DataFrame) -> Ints:
    return period_numbers(frame[str(dataset.recipe.data.time)], dataset.schema.frequency)[0]


def _split(dataset: Dataset, rows: AtRisk) -> tuple[AtRisk, int, bool]:
    """The rows to fit on, the period from which to back-test, and whether that is out of time."""
    halfway = int(np.median(rows.periods))
    if dataset.test is None:
        return rows, halfway, False
    periods, count = _periods(dataset, dataset.context), len(dataset.train)
    if (cut := int(periods[count:].min())) <= periods[:count].max():
        raise InputError(
            '[lifetime] is tested on the latest periods: leave [split] method as "auto".'
        )
    return rows.rows(rows.periods < cut), cut, True


def _with_hindsight(candidate: Candidate, form: Cumulative, economy: Economy) -> Candidate:
    """Held still, the economy of the test periods would pass for a fault of the model."""
    judged = candidate.evaluation
    periods, pd = _periods(candidate.dataset, judged.context), np.empty(len(judged.pd))
    over_horizon = form.replace(periods_per_year=form.horizon)
    for period in np.unique(periods).tolist():
        x = judged.sample.x[at := np.flatnonzero(periods == period)]
        pd[at] = project(over_horizon, x, form.own(x), as_it_came(form, economy, period)).pd_12m
    return replace(candidate, evaluation=replace(judged, pd=pd))
