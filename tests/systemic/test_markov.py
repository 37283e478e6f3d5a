from itertools import product

import numpy as np
import pytest
from scipy.stats import kstest, norm, truncnorm

from solvent.samples import economies as truth
from solvent.systemic.convergence import effective_size, r_hat
from solvent.systemic.gibbs import Parameters, _positive, run_chain
from solvent.systemic.markov import fit_markov
from tests.systemic.panels import small_panel, small_sample

RATIOS = {"mean_ratio": truth.MEAN_RATIO, "volatility_ratio": truth.VOLATILITY_RATIO}


def smooth(rates, *known):
    """The log-likelihood and the probabilities of distress, at the given parameters."""
    at = Parameters(*(np.array(values, float) for values in (*known, [1])))
    spans = np.tile([0, rates.shape[1]], (len(rates), 1))
    draws, distress = run_chain(rates, spans, at, 1, np.random.default_rng(0))
    return draws[0, -1], distress


def recovery(noise, seed):
    """A fit at the paper's size, and how far its labels fall short of the true parameters'."""
    rates, distress, mean = truth.switching(noise=noise, seed=seed)
    chain = [1 - truth.ONSET, truth.STAY_DISTRESSED, truth.DISTRESS_SHARE]
    _, ideal = smooth(rates, [*RATIOS.values(), truth.PERSISTENCE, *chain], mean, noise * mean)
    fitted = fit_markov(rates, seed=seed)
    best, ours = (np.mean((p > 0.5) == distress) for p in (ideal, fitted.distress))
    return fitted.estimates, best - ours


@pytest.mark.parametrize("gap", [None, 3])
def test_probabilities_and_likelihood_equal_those_of_every_path(gap):
    y = np.array([1.1, 0.8, 1.9, 2.6, 1.7, 2.4, 0.9, 1.2])
    if gap:
        y[gap] = np.nan
    ratio, wider, rho, stay_calm, stay, start = shared = np.array([2.2, 1.8, 0.6, 0.9, 0.7, 0.3])
    moves = np.array([[stay_calm, 1 - stay_calm], [1 - stay, stay]])
    paths = np.array(list(product((0, 1), repeat=len(y))))
    off, now = y - 1.1 * np.where(paths, ratio, 1), paths[:, 1:]
    densities = norm.pdf(off[:, 1:] - rho * off[:, :-1], scale=0.4 * np.where(now, wider, 1))
    prior = np.where(paths[:, 0], start, 1 - start) * moves[paths[:, :-1], now].prod(axis=1)
    weights = prior * np.nanprod(densities, axis=1)

    log_likelihood, found = smooth(y[None], shared, [1.1], [0.4])
    np.testing.assert_allclose(found[0], weights @ paths / weights.sum(), rtol=1e-12)
    assert log_likelihood == pytest.approx(np.log(weights.sum()), rel=1e-12)


@pytest.mark.parametrize("mean", [1.0, -0.3, -40.0])
def test_positive_draws_follow_the_truncated_normal(mean):
    random = np.random.default_rng(0)
    draws = [_positive(4 * mean, 4.0, random) for _ in range(3000)]
    assert kstest(draws, truncnorm(-2 * mean, np.inf, mean, 0.5).cdf).pvalue > 0.01


@pytest.mark.parametrize("noise", [0.1, 0.3])
def test_the_papers_ratios_come_back(noise):
    estimates, shortfall = recovery(noise, seed=0)
    assert {name: estimates[name].value for name in RATIOS} == pytest.approx(RATIOS, rel=0.1)
    assert all(e.r_hat < 1.05 and e.effective_size > 200 for e in estimates.values())
    assert shortfall < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0.1, 0.3])
def test_intervals_cover_the_truth_nine_times_in_ten(noise):
    fits, shortfalls = zip(*[recovery(noise, seed) for seed in range(40)], strict=True)
    for name, true in RATIOS.items():
        covered = np.mean([fit[name].low < true < fit[name].high for fit in fits])
        error = max(abs(fit[name].value / true - 1) for fit in fits)
        print(f"σ/μ {noise}, {name}: covered {covered:.0%}, largest error {error:.1%}")
        assert covered >= 0.78  # 2.5 standard errors below 0.9
        assert error < 0.1
    print(f"Largest shortfall in accuracy: {max(shortfalls):.2%}")
    assert max(shortfalls) < 0.01


def test_units_do_not_matter():
    rates = truth.switching(10, 60, noise=0.3).rates
    fractions, points = fit_markov(rates, draws=100), fit_markov(1e4 * rates, draws=100)
    np.testing.assert_allclose(points.distress, fractions.distress, atol=1e-9)
    for name, estimate in fractions.estimates.items():
        assert dict(points.estimates[name]) == pytest.approx(dict(estimate))


def test_an_unbalanced_panel_with_gaps():
    rates, distress, _ = truth.switching(40, 100, seed=3)
    random = np.random.default_rng(0)
    rates[
        (random.random(rates.shape) < 0.05) | (np.arange(100) < random.integers(50, size=(40, 1)))
    ] = np.nan
    fitted, known = fit_markov(rates, draws=300), ~np.isnan(rates)
    assert (np.isnan(fitted.distress) == ~known).all()
    assert np.mean((fitted.distress > 0.5)[known] == distress[known]) > 0.98
    assert {name: fitted.estimates[name].value for name in RATIOS} == pytest.approx(RATIOS, rel=0.1)


def test_an_economy_that_is_mostly_in_distress_is_not_taken_for_calm():
    rates, distress = small_panel()["rate"].to_numpy().reshape(16, -1), small_sample().distress
    assert distress[13].mean() > 2 / 3
    assert np.mean((fit_markov(rates).distress[13] > 0.5) == distress[13]) > 0.95


def test_series_that_stand_still_between_jumps():
    distress = truth.switching(8, 60).distress
    distress = distress[np.ptp(distress, axis=1) > 0]
    np.testing.assert_allclose(
        fit_markov(1 + 2 * distress, draws=100).distress, distress, atol=0.01
    )


def test_diagnostics_on_chains_of_known_autocorrelation():
    draws = truth._persistent(np.random.default_rng(0).normal(size=(4, 20_000)), 0.8)
    assert effective_size(draws) == pytest.approx(draws.size * 0.2 / 1.8, rel=0.1)
    assert r_hat(draws) < 1.005
    assert r_hat(draws + np.array([[0], [0], [0], [2]])) > 1.05
    assert r_hat(draws + np.linspace(0, 4, 20_000)) > 1.05
