"""Dating regimes: the pooled sampler against statsmodels on each economy by itself."""

import time
import warnings
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
from statsmodels.tsa.regime_switching.markov_autoregression import MarkovAutoregression
from threadpoolctl import threadpool_limits

from benchmarks.figures import Figure
from solvent.samples.economies import switching
from solvent.systemic.markov import fit_markov, step_size
from solvent.systemic.regimes import MOST_R_HAT
from solvent.values import Floats

T = TypeVar("T")
PEER = "statsmodels `MarkovAutoregression`, each economy from 5 starts"


def run(economies: int = 66, periods: int = 108) -> Iterator[Figure]:
    size = f"{economies} economies × {periods} quarters"
    fit_markov(switching(4, 40).rates, draws=20)  # loads the kernels
    rates, truth, _ = switching(economies, periods, noise=0.3)
    ours, posterior = _cpu_seconds(lambda: fit_markov(rates))
    theirs, separate = _cpu_seconds(lambda: np.array([_statsmodels(one) for one in rates]))
    yield Figure.ratio(f"Date regimes, {size} (CPU s)", ours, PEER, theirs, at_most=0.5)

    worst = max(estimate.r_hat for estimate in posterior.estimates.values())
    yield Figure(
        "Largest R-hat of that fit", worst, goal=f"≤ {MOST_R_HAT}", met=worst <= MOST_R_HAT
    )

    # statsmodels gives no state for the first period.
    wrong, peer = (
        100 * np.mean((p > 0.5) != truth[:, 1:]) for p in (posterior.distress[:, 1:], separate)
    )
    yield Figure(
        "Periods labelled wrongly in that fit (%)", wrong, PEER, peer, "fewer", wrong < peer
    )

    for what, shape in (
        ("economies", (4 * economies, periods)),
        ("periods", (economies, 4 * periods)),
    ):
        larger = switching(*shape, noise=0.3).rates
        taken, _ = _cpu_seconds(lambda: fit_markov(larger))  # noqa: B023 (used at once)
        yield Figure.ratio(
            f"Date regimes, 4 times the {what} (CPU s)", taken, size, ours, at_most=5
        )


def _cpu_seconds(work: Callable[[], T]) -> tuple[float, T]:
    """Chains run on several cores and the peer on one, so the clock would flatter ours."""
    with threadpool_limits(1):
        start = time.process_time()
        result = work()
        return time.process_time() - start, result


def _statsmodels(rates: Floats) -> Floats:
    """The probability of the regime with the higher mean; 0 if the fit fails."""
    model = MarkovAutoregression(
        rates / step_size(rates), 2, 1, switching_ar=False, switching_variance=True
    )
    np.random.seed(0)
    with warnings.catch_warnings(action="ignore"):
        try:
            fitted = model.fit(search_reps=5, cov_type="none")
        except (np.linalg.LinAlgError, ValueError, RuntimeError):
            return np.zeros(len(rates) - 1)
    means = fitted.params[model.parameters["exog"]]
    return np.asarray(fitted.smoothed_marginal_probabilities[:, np.argmax(means)])
