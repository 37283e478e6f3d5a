"""The Gibbs sampler of the pooled Markov-switching model.

With `m = (1 + δS)μ`, an economy's rate follows `y − m = ρ(y′ − m′) + (1 + γS)σε`, where a prime
marks the period before. A period's likelihood depends on `S′` and `S`, so the filter runs on pairs.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from solvent.kernels import kernel
from solvent.values import Floats, Ints

MEAN_RATIO, VOLATILITY_RATIO, PERSISTENCE, STAY_CALM, STAY_DISTRESSED, START_DISTRESSED = range(6)
_UPDATES = 3
"""Parameters cost far less to draw than states do, and δ and μ need several turns to move."""
_LEAP_EVERY = 5
_LEAST = 1e-4
"""Keeps σ above 0 where a series stands still."""
_DELTA_PRECISION = 0.01
"""A flat prior would leave δ undefined whenever no period is in distress."""


class Parameters(NamedTuple):
    shared: Floats
    """At the positions above."""
    mean: Floats
    """Each economy's, in calm periods."""
    deviation: Floats
    typical: Floats
    """One number: the precision 1/σ² on which the economies' prior is centred."""


@kernel
def run_chain(
    y: Floats, spans: Ints, at: Parameters, sweeps: int, random: Generator
) -> tuple[Floats, Floats]:
    """Move `at` on, in place. `y` has a row per economy, and `spans` where each starts and stops.

    Gives each sweep's shared parameters followed by its log-likelihood, and the probabilities of
    distress. These average the smoother's, which are less noisy than the drawn states.
    """
    draws, distress = np.zeros((sweeps, len(at.shared) + 1)), np.zeros(y.shape)
    pairs = np.empty((y.shape[1], 2, 2))
    for sweep in range(sweeps):
        sums, moves = np.zeros((len(y), 2, 2, 6)), np.zeros((3, 2))
        for i in range(len(y)):
            start, stop = spans[i, 0], spans[i, 1]
            series = y[i, start:stop]
            if sweep % _LEAP_EVERY == _LEAP_EVERY - 1:
                _leap(series, at, i, pairs, random)
            draws[sweep, -1] += _filter(series, at.shared, at.mean[i], at.deviation[i], pairs)
            _go_back(series, pairs, distress[i, start:stop], sums[i], moves, random)
        for k in range(len(at.shared)):
            draws[sweep, k] = at.shared[k]
        at.shared[STAY_CALM] = random.beta(1 + moves[0, 0], 1 + moves[0, 1])
        at.shared[STAY_DISTRESSED] = random.beta(1 + moves[1, 1], 1 + moves[1, 0])
        at.shared[START_DISTRESSED] = random.beta(1 + moves[2, 1], 1 + moves[2, 0])
        for _ in range(_UPDATES):
            _draw_means(sums, at, random)
            _draw_persistence(sums, at, random)
            _draw_deviations(sums, at, random)
    return draws, distress / sweeps


@kernel
def _filter(y: Floats, shared: Floats, mean: float, deviation: float, pairs: Floats) -> float:
    """Fill `pairs[t]` with P(S′, S | data up to t), and return the log-likelihood."""
    rho, jump = shared[PERSISTENCE], (shared[MEAN_RATIO] - 1) * mean
    stay_calm, stay, wider = shared[STAY_CALM], shared[STAY_DISTRESSED], shared[VOLATILITY_RATIO]
    narrow, wide = -0.5 / deviation**2, -0.5 / (deviation * wider) ** 2
    constant = np.log(deviation * np.sqrt(2 * np.pi))
    calm, high = 1 - shared[START_DISTRESSED], shared[START_DISTRESSED]
    pairs[0, 0, 0], pairs[0, 0, 1], pairs[0, 1, 0], pairs[0, 1, 1] = calm, high, 0.0, 0.0
    log_likelihood, product = 0.0, 1.0
    for t in range(1, len(y)):
        p00, p01 = calm * stay_calm, calm * (1 - stay_calm)
        p10, p11 = high * (1 - stay), high * stay
        e = y[t] - mean - rho * (y[t - 1] - mean)
        # A gap, and the first value after one, say nothing: the chain just moves on.
        if not np.isnan(e):
            l00, l10 = narrow * e**2, narrow * (e + rho * jump) ** 2
            l01, l11 = wide * (e - jump) ** 2, wide * (e + rho * jump - jump) ** 2
            top = max(l00, l01, l10, l11)
            # The floor keeps one wild value from ruling out both states.
            p00, p10 = p00 * np.exp(max(l00 - top, -200.0)), p10 * np.exp(max(l10 - top, -200.0))
            p01 *= np.exp(max(l01 - top, -200.0)) / wider
            p11 *= np.exp(max(l11 - top, -200.0)) / wider
            log_likelihood += top - constant
        total = p00 + p01 + p10 + p11
        product *= total
        if product < 1e-100:
            log_likelihood, product = log_likelihood + np.log(product), 1.0
        pairs[t, 0, 0], pairs[t, 0, 1] = p00 / total, p01 / total
        pairs[t, 1, 0], pairs[t, 1, 1] = p10 / total, p11 / total
        calm, high = (p00 + p10) / total, (p01 + p11) / total
    return float(log_likelihood + np.log(product))


@kernel
def _leap(y: Floats, at: Parameters, i: int, pairs: Floats, random: Generator) -> None:
    """A Metropolis step for one economy's μ and σ, as far as from one regime to the other.

    An economy that is mostly in distress can settle on taking that for its calm. Given its states,
    μ and σ never leave that mode, so this step sums the states out.
    """
    mean, deviation = at.mean[i], at.deviation[i]
    before = _filter(y, at.shared, mean, deviation, pairs) + _log_prior(at, i)
    way = 1.1 if random.random() < 0.5 else -1.1
    at.mean[i] *= at.shared[MEAN_RATIO] ** (way * random.random())
    at.deviation[i] *= at.shared[VOLATILITY_RATIO] ** (way * random.random())
    after = _filter(y, at.shared, at.mean[i], at.deviation[i], pairs) + _log_prior(at, i)
    if not np.log(random.random()) < after - before:
        at.mean[i], at.deviation[i] = mean, deviation


@kernel
def _log_prior(at: Parameters, i: int) -> float:
    """Of an economy's log μ and log σ given the others', with the priors' rates integrated out."""
    of_mean = np.log(at.mean[i]) - len(at.mean) * np.log(at.mean.sum())
    precision = 1 / at.deviation[i] ** 2
    of_deviation = 2 * np.log(precision) - 4 * np.log(at.typical[0] + precision)
    return float(of_mean + of_deviation - _LEAST * precision)


@kernel
def _go_back(
    y: Floats, pairs: Floats, distress: Floats, sums: Floats, moves: Floats, random: Generator
) -> None:
    """Smooth into `distress`, and draw a path, of which only the sufficient statistics are kept."""
    last = len(y) - 1
    high = pairs[last, 0, 1] + pairs[last, 1, 1]
    state = int(random.random() < high)
    for t in range(last, 0, -1):
        distress[t] += high
        if_calm = pairs[t, 1, 0] / (pairs[t, 0, 0] + pairs[t, 1, 0])
        if_high = pairs[t, 1, 1] / (pairs[t, 0, 1] + pairs[t, 1, 1])
        high = (1 - high) * if_calm + high * if_high
        before = int(random.random() < (if_high if state else if_calm))
        moves[before, state] += 1
        now, then = y[t], y[t - 1]
        if not np.isnan(now + then):
            for k, term in enumerate((1.0, now, then, now * now, now * then, then * then)):
                sums[before, state, k] += term
        state = before
    distress[0] += high
    moves[2, state] += 1


@kernel
def _positive(linear: float, precision: float, random: Generator) -> float:
    """A draw above 0 from the density `exp(linear·x − precision·x²/2)`."""
    deviation = 1 / np.sqrt(precision)
    low = -linear * deviation
    rate = (low + np.sqrt(low * low + 4)) / 2
    while True:
        if low < 0:
            above = random.standard_normal() - low
            if above > 0:
                return float(above * deviation)
        else:  # far in the tail, plain rejection would never end (Robert 1995)
            above = random.standard_exponential() / rate
            if random.random() < np.exp(-((low + above - rate) ** 2) / 2):
                return float(above * deviation)


@kernel
def _weight(at: Parameters, i: int, state: int) -> float:
    return float(1 / (at.deviation[i] * (at.shared[VOLATILITY_RATIO] if state else 1.0)) ** 2)


@kernel
def _draw_means(sums: Floats, at: Parameters, random: Generator) -> None:
    """Each μ, then δ. The μs share an exponential prior whose rate is learned.

    A flat prior on each would favour large μs, and so a small δ, once for every economy.
    """
    rho, delta = at.shared[PERSISTENCE], at.shared[MEAN_RATIO] - 1
    rate = random.standard_gamma(float(len(sums))) / at.mean.sum()
    delta_linear, delta_precision = 0.0, _DELTA_PRECISION
    for i in range(len(sums)):
        linear, precision = -rate, 1e-12
        for a in range(2):
            for b in range(2):
                s, w, c = sums[i, a, b], _weight(at, i, b), 1 - rho + delta * (b - rho * a)
                linear += w * c * (s[1] - rho * s[2])
                precision += w * c * c * s[0]
        at.mean[i] = mean = _positive(linear, precision, random)
        for a in range(2):
            for b in range(2):
                s, w, c = sums[i, a, b], _weight(at, i, b), mean * (b - rho * a)
                delta_linear += w * c * (s[1] - rho * s[2] - s[0] * mean * (1 - rho))
                delta_precision += w * c * c * s[0]
    at.shared[MEAN_RATIO] = 1 + _positive(delta_linear, delta_precision, random)


@kernel
def _centred(sums: Floats, at: Parameters, i: int, a: int, b: int) -> tuple[float, float, float]:
    """Σ(y − m)², Σ(y − m)(y′ − m′) and Σ(y′ − m′)², over an economy's moves from `a` to `b`."""
    s, jump = sums[i, a, b], (at.shared[MEAN_RATIO] - 1) * at.mean[i]
    then, now = at.mean[i] + a * jump, at.mean[i] + b * jump
    return (
        s[3] - 2 * now * s[1] + s[0] * now * now,
        s[4] - then * s[1] - now * s[2] + s[0] * now * then,
        s[5] - 2 * then * s[2] + s[0] * then * then,
    )


@kernel
def _draw_persistence(sums: Floats, at: Parameters, random: Generator) -> None:
    linear, precision = 0.0, 1e-12
    for i in range(len(sums)):
        for a in range(2):
            for b in range(2):
                _, across, before = _centred(sums, at, i, a, b)
                linear += _weight(at, i, b) * across
                precision += _weight(at, i, b) * before
    near_one = linear > precision / 2
    # Drawn as a distance from the nearer bound. One past the other bound leaves ρ where it is.
    gap = _positive(precision - linear if near_one else linear, precision, random)
    if gap < 1:
        at.shared[PERSISTENCE] = 1 - gap if near_one else gap


@kernel
def _draw_deviations(sums: Floats, at: Parameters, random: Generator) -> None:
    """Each σ, then γ. Precisions have Gamma priors of shape 2.

    Each σ's prior has a Gamma rate of its own, for a long tail: an economy that is mostly in
    distress has been scaled by its distress, and needs a very small σ. The centre is learned,
    since a fixed one biases γ.
    """
    rho, wider = at.shared[PERSISTENCE], at.shared[VOLATILITY_RATIO]
    distressed = excess = rates = 0.0
    for i in range(len(sums)):
        count = calm = high = 0.0
        for a in range(2):
            for b in range(2):
                now, across, before = _centred(sums, at, i, a, b)
                squares = max(now - 2 * rho * across + rho * rho * before, 0.0)
                calm, high = calm + (1 - b) * squares, high + b * squares
                count, distressed = count + sums[i, a, b, 0], distressed + b * sums[i, a, b, 0]
        rate = random.standard_gamma(4.0) / (at.typical[0] + 1 / at.deviation[i] ** 2)
        rates += rate
        squares = calm + high / wider**2
        variance = (_LEAST + rate + squares / 2) / random.standard_gamma(2 + count / 2)
        at.deviation[i] = np.sqrt(variance)
        excess += high / variance
    at.typical[0] = random.standard_gamma(1.0 + 2 * len(sums)) / (0.1 + rates)
    variance = (2 + excess / 2) / random.standard_gamma(2 + distressed / 2)
    at.shared[VOLATILITY_RATIO] = np.sqrt(variance)
