"""The arithmetic, on hazards that are given and not fitted."""

import numpy as np
import pytest
from statsmodels.duration.survfunc import CumIncidenceRight

from solvent.lifetime.history import CONTINUES, AtRisk
from solvent.lifetime.projection import balances, totals
from solvent.scoring.forms.cumulative import follow
from solvent.stats.incidence import CENSORED, DEFAULTED, REPAID, aalen_johansen


def test_the_worked_case():
    h, q = np.array([0.02, 0.03, 0.04]), np.array([0.10, 0.15, 0.20])
    hazards, chances = np.array([h, q / (1 - h)]), np.empty((2, 3))
    follow.py_func(np.ones(2), 0, 3, hazards / (1 - hazards), np.ones((2, 3)), chances)
    assert chances[0] == pytest.approx([0.02, 0.0264, 0.028864], abs=1e-12)
    lost = 0.4 * np.array([1000.0, 700, 400])
    assert totals.py_func(chances[0], lost, 0.05, 1) == pytest.approx((0.02, 7.619048), abs=5e-7)
    assert totals.py_func(chances[0], lost, 0.05, 3) == pytest.approx(
        (0.075264, 18.313219), abs=5e-7
    )


@pytest.mark.parametrize(("i", "n"), [(0.004, 360), (0.05, 3), (1e-9, 12)])
def test_an_annuity_s_balance_is_the_formula_s(i, n):
    balances.py_func(i, n, found := np.empty(n))
    assert found == pytest.approx(
        ((1 + i) ** n - (1 + i) ** np.arange(n)) / ((1 + i) ** n - 1), abs=1e-6
    )


@pytest.mark.parametrize("seed", range(5))
def test_observed_curves_equal_statsmodels(seed):
    random = np.random.default_rng(seed)
    durations, ends = random.integers(1, 15, 400), random.choice([CENSORED, DEFAULTED, REPAID], 400)
    theirs = CumIncidenceRight(durations, ends)
    ours = aalen_johansen(durations, ends, 14)
    assert ours[theirs.times - 1] == pytest.approx(theirs.cinc[0], abs=1e-12)


def test_a_loan_is_followed_to_its_end_or_to_a_gap():
    rows = [
        (7, 1, CONTINUES),
        (7, 2, CONTINUES),
        (7, 3, DEFAULTED),
        (7, 6, CENSORED),
        (2, 5, REPAID),
        (2, 4, CONTINUES),
        (3, 4, CONTINUES),
        (3, 5, CENSORED),
    ]
    loans, periods, following = np.array(rows).T
    durations, ends = AtRisk(np.zeros((8, 1)), loans, periods, following).ends
    assert durations.tolist() == [3, 2, 1, 0, 1, 2, 1, 0]
    assert ends.tolist() == [DEFAULTED] * 3 + [CENSORED, REPAID, REPAID, CENSORED, CENSORED]
