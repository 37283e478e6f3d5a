"""The vote of the nearest stored rows.

Distances are dealt into a few hundred groups. The nearest rows lie in the groups with the least
minima, so only those groups are searched.
"""

from typing import Any

import numpy as np

from solvent.kernels import inlined, kernel
from solvent.scoring.forms.bitsets import count_bits, lowest_bit
from solvent.scoring.forms.sampled import Walks
from solvent.scoring.forms.vectors import STRIDE, aligned, move, within
from solvent.values import Floats

TIE = 1e-9
"""Squared distances this close are equal."""


@kernel
def _groups(count: int) -> int:
    return max(9, -(-5 * count // STRIDE) | 1) * STRIDE  # odd, or groups would share cache sets


@kernel
def padded_size(points: int, count: int) -> int:
    return -(-points // _groups(count)) * _groups(count)


@kernel
def log_odds(distances: Floats, count: int, votes: Floats, prior: Floats) -> Floats:
    size, out, bound = padded_size(len(votes), count), np.empty(len(distances)), 1.0
    state, still, least = aligned(size), np.zeros(size), aligned(_groups(count))
    near, found, spare = np.empty(size + 1, np.uint64), np.empty(size + STRIDE), np.empty(size)
    state[len(votes) :] = np.inf
    for r in range(len(distances)):
        for i in range(len(votes)):
            state[i] = distances[r, i]
        move(state, still, 0, 0.0, 0.0, least)
        bound = _bound(least, count, bound)
        out[r] = _vote(state, least, bound, count, votes, prior, near, found, spare)
    return out


@kernel
def walk(
    z: Floats,
    ends: Floats,
    values: Floats,
    walks: Walks,
    weights: Floats,
    count: int,
    votes: Floats,
    prior: Floats,
) -> None:
    """`origins` and `weights` are padded, with rows that are infinitely far away."""
    orders, sources, reference, origins, starts, spans = walks
    size, bound = origins.shape[1], 1.0
    state, least = aligned(size), aligned(_groups(count))
    near, found, spare = np.empty(size + 1, np.uint64), np.empty(size + STRIDE), np.empty(size)
    for r in range(len(z)):
        for k, source in enumerate(sources):
            for i in range(size):
                state[i] = origins[source, i]
            before, last = starts[source], -1
            for field in orders[k]:
                moved = False
                for c in range(spans[field], spans[field + 1]):
                    new, old = z[r, c], reference[source, c]
                    if new != old:
                        move(state, weights, c * size, new - old, new**2 - old**2, least)
                        moved = True
                if moved:
                    bound = _bound(least, count, bound)
                    output = _vote(state, least, bound, count, votes, prior, near, found, spare)
                    values[r, field] += output - before
                    before, last = output, field
            if last >= 0:  # rounding must not keep a walk from ending at the row's output
                values[r, last] += ends[r] - before


@inlined
def _inside(values: Floats, size: int, bound: float) -> int:
    inside = 0
    for start in range(0, size, STRIDE):
        inside += count_bits(within(values, start, bound))
    return inside


@inlined
def _bound(least: Floats, count: int, guess: float) -> float:
    """A distance with `count` groups or a few more inside it. The guess changes only the time."""
    low, high = 0.0, np.inf
    guess = guess if TIE < guess < np.inf else 1.0
    for _ in range(16):
        inside = _inside(least, len(least), guess)
        if inside < count:
            low = guess
        else:
            high = guess
            if inside <= count + (count >> 2) + 5:
                break
        guess = min((low + high) / 2, 1.5 * guess + 1)
    return high


@inlined
def _vote(
    state: Floats,
    least: Floats,
    bound: float,
    count: int,
    votes: Floats,
    prior: Floats,
    near: Any,
    found: Floats,
    spare: Floats,
) -> float:
    size, groups, bound = np.uint64(0), np.uint64(len(least)), bound + TIE
    for start in range(0, len(least), STRIDE):
        chosen = within(least, start, bound)
        while chosen:
            i = np.uint64(start + lowest_bit(chosen))
            while i < np.uint64(len(votes)):
                near[size] = i
                size += np.uint64(state[i] <= bound)
                i += groups
            chosen &= chosen - 1
    total = np.int64(size)
    for k in range(total):
        found[k] = state[near[k]]
    reach = _smallest(found, total, count, spare) + TIE
    good, bad = prior[0], prior[1]
    for k in range(total):
        inside = found[k] <= reach
        good += inside * votes[near[k], 0]
        bad += inside * votes[near[k], 1]
    return float(np.log(bad / good))


@inlined
def _smallest(found: Floats, size: Any, rank: int, values: Floats) -> float:
    """The value of this rank, from 1: by counting among a few, or else by a quickselect."""
    if size <= 2 * STRIDE:
        for k in range(STRIDE):
            found[np.uint64(size + k)] = np.inf
        best = np.inf
        for k in range(size):
            best = min(best, found[k] if _inside(found, size, found[k]) >= rank else np.inf)
        return best
    for k in range(size):
        values[k] = found[k]
    while True:
        pivot, below, equal = values[size >> 1], 0, 0
        for i in range(size):
            below += values[i] < pivot
            equal += values[i] == pivot
        if below < rank <= below + equal or not equal:
            return float(pivot)
        lower, kept = rank <= below, 0
        for i in range(size):
            value = values[kept] = values[i]
            kept += (value < pivot) if lower else (value > pivot)
        size, rank = kept, rank if lower else rank - below - equal
