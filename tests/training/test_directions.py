"""Directions that are declared or inferred hold in the served model."""

from dataclasses import replace

import numpy as np
import pytest

from solvent.errors import InputError
from solvent.stats.auc import auc
from solvent.training.learners import LEARNERS
from tests.training.fitting import numbers, trained_on

HOLDING = ["auto", *(name for name, learner in LEARNERS.items() if learner.monotone)]
QUICK = {name: {"rounds": 30, "learning_rate": 0.2} for name in ("xgboost", "symmetric")}


def valley(rows=1200):
    """Risk falls with the first field, and falls then rises with the second, which has gaps."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 2))
    y = random.logistic(size=rows) < -2.5 - x[:, 0] + (x[:, 1] + 0.5) ** 2
    x[random.random(rows) < 0.1, 1] = np.nan
    return numbers(x, y)


def steps(form, x, j):
    """How the log-odds of some rows change as a field rises from far below to far above."""
    rows = np.repeat(x[:30], 200, axis=0)
    rows[:, j] = np.tile(np.linspace(-6, 6, 200), 30)
    return np.diff(form.value(rows).reshape(30, 200))


@pytest.mark.parametrize("name", HOLDING)
def test_a_declared_direction_holds_against_the_data_and_the_others_are_inferred(name):
    sample = valley()
    sample = replace(sample, fields=(sample.fields[0], sample.fields[1].replace(direction=-1)))
    model = {"learners": [name], "settings": QUICK, "monotone": True}
    bundle = trained_on(sample, model=model).bundle
    assert [field.direction for field in bundle.fields.fields] == [-1, -1]
    assert [field.direction for field in bundle.fields.inputs] == [-1, -1]
    assert max(steps(bundle.form, sample.x, j).max() for j in (0, 1)) < 1e-6


def test_the_card_gives_the_cost_of_monotone_as_the_two_models_own_figures():
    sample, model = valley(), {"learners": ["scorecard"]}
    free, held = (trained_on(sample, model=model | {"monotone": on}) for on in (False, True))
    assert steps(free.bundle.form, sample.x, 1).min() < -0.1
    assert steps(held.bundle.form, sample.x, 1).min() > -1e-9
    before, after = (auc(sample.y, t.candidate.ensemble.out_of_fold).value for t in (free, held))
    (note,) = [note for note in held.bundle.card.notes if note.code == "monotone"]
    assert before > after + 0.005
    assert f"from {before:.4f} to {after:.4f}" in note.text


def test_monotone_refuses_a_learner_that_cannot_hold_directions():
    with pytest.raises(InputError, match="'forest' cannot hold numbers"):
        trained_on(valley(), model={"learners": ["forest"], "monotone": True})
