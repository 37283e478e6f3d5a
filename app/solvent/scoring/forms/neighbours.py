"""The vote of the nearest stored rows.

The search is in single precision, which halves the memory that it passes over. Only rows that
rounding leaves in doubt are measured exactly, so the voters are those of a search in doubles.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solvent.kernels import inlined, kernel
from solvent.scoring.forms.sampled import Walks, credit, list_changes
from solvent.scoring.forms.vectors import WORD, move, within
from solvent.simd import aligned, count_bits, lowest_bit
from solvent.values import Floats, Ints, Singles

TIE = 1e-9
"""Squared distances this close are equal."""
_EPSILON = float(np.finfo(np.float32).eps)


class _Search(NamedTuple):
    """Working memory."""

    distances: Singles
    """Squared, to each stored row; then NaN."""
    least: Singles
    """The rows are dealt into groups. Any `count` of their minima bound the nearest rows."""
    near: NDArray[np.uint32]
    found: Singles
    """These two are the shortlist: rows, and their distances."""
    doubtful: Ints
    exact: Floats
    """Places in the shortlist, and their distances in double precision."""
    spare: Floats


class _Shortlist(NamedTuple):
    size: int
    reach: float
    """Those within it vote, but for the doubtful, who compete for the seats that are left."""
    doubts: int
    seats: int


@kernel
def in_singles(rows: Floats, count: int) -> Singles:
    """With a column for each stored row, padded as a search's distances are."""
    size = len(_search(rows.shape[1], count).distances)
    out: Singles = aligned(len(rows) * size, np.float32).reshape(len(rows), size)
    for r in range(len(rows)):
        for i in range(size):
            out[r, i] = rows[r, i] if i < rows.shape[1] else np.nan
    return out


@kernel
def _search(points: int, count: int) -> _Search:
    size, groups = -(-points // WORD) * WORD, -(-4 * count // WORD) * WORD
    distances = aligned(size, np.float32)
    distances[points:] = np.nan
    least, found = aligned(groups, np.float32), aligned(size + WORD, np.float32)
    near, doubtful = np.empty(size + WORD, np.uint32), np.empty(size, np.int64)
    return _Search(distances, least, near, found, doubtful, np.empty(size), np.empty(size))


@kernel
def log_odds(distances: Floats, count: int, votes: Floats, prior: Floats) -> Floats:
    search, out, guess = _search(len(votes), count), np.empty(len(distances)), 1.0
    still = np.zeros(len(search.distances), np.float32)
    for r in range(len(distances)):
        for i in range(len(votes)):
            search.distances[i] = distances[r, i]
        move(search.distances, still, 0, 0.0, 0.0, search.least)
        listed = _shortlist(search, count, guess, 0, 0.0)
        for k in range(listed.doubts):
            search.exact[k] = distances[r, search.near[search.doubtful[k]]]
        out[r], guess = _vote(search, listed, votes, prior), listed.reach
    return out


@kernel
def walk(
    z: Floats,
    ends: Floats,
    values: Floats,
    walks: Walks,
    by_point: Floats,
    rough_origins: Singles,
    rough_weights: Singles,
    count: int,
    votes: Floats,
    prior: Floats,
) -> None:
    """`by_point` is the form's weights, transposed. The rough ones are `in_singles`."""
    search, size, guess = _search(len(votes), count), rough_origins.shape[1], 1.0
    outputs, moves = np.empty(values.shape[1]), np.empty(values.shape[1], np.int64)
    changed, firsts = np.empty(z.shape[1], np.int64), np.empty_like(walks.spans)
    taken, changes = np.empty(z.shape[1], np.int64), np.empty(z.shape[1])
    ours, theirs = (z**2).sum(axis=1), (walks.reference**2).sum(axis=1)
    for r, row in enumerate(z):
        for k, source in enumerate(walks.sources):
            if k == 0 or source != walks.sources[k - 1]:
                list_changes(row, walks.reference[source], walks.spans, changed, firsts)
            for i in range(size):
                search.distances[i] = rough_origins[source, i]
            longest, made, done = np.sqrt(ours[r] + theirs[source]), 0, 0
            for step, field in enumerate(walks.orders[k]):
                moves[step] = -1
                for at in range(firsts[field], firsts[field + 1]):
                    c = taken[made] = changed[at]
                    new, old = row[c], walks.reference[source, c]
                    change, shift = new - old, new**2 - old**2
                    move(search.distances, rough_weights, c * size, change, shift, search.least)
                    changes[made], moves[step], made = change, field, made + 1
                if moves[step] < 0:
                    continue
                listed = _shortlist(search, count, guess, made, longest)
                for d in range(listed.doubts):  # the shifts are left out, since all share them
                    point = search.near[search.doubtful[d]]
                    exact = walks.origins[source, point]
                    for m in range(made):
                        exact += changes[m] * by_point[point, np.uint64(taken[m])]
                    search.exact[d] = exact
                outputs[done], guess = _vote(search, listed, votes, prior), listed.reach
                done += 1
            credit(outputs, moves, walks.starts[source], ends[r], values[r])


@inlined
def _shortlist(
    search: _Search, count: int, guess: float, roundings: int, length: float
) -> _Shortlist:
    """The distances were rounded so many times, on a way through rows of at most this length.

    The guess at the reach changes only the time.
    """
    least, found, guess = search.least, search.found, guess if 0 <= guess < np.inf else 1.0
    _, bound = _bracket(least, len(least), count, count // 10 + 3, guess, np.inf)
    # A stored row within the bound is never farther than 2 × length + √bound from that way.
    slack = _EPSILON * (roundings + 8) * (2 * length + np.sqrt(bound)) ** 2 + TIE
    size = _list_within(search, bound + slack)
    low, high = _bracket(found, size, count, 0, bound * (1 - (size - count) / (8 * size)), bound)
    low, high = _single(low - slack), _single(high + slack)
    seats, doubts = count - _count_within(found, size, low), 0
    if not seats:
        return _Shortlist(size, low, 0, 0)
    if _count_within(found, size, high) > count:
        for k in range(size):
            search.doubtful[doubts] = k
            doubts += (low < found[k]) & (found[k] <= high)
    return _Shortlist(size, high, doubts, seats)


@inlined
def _single(value: float) -> float:
    """Rounded as `within` rounds its bound."""
    return float(np.float64(np.float32(value)))


@inlined
def _bracket(
    values: Singles, size: int, count: int, more: int, guess: float, high: float
) -> tuple[float, float]:
    """A low bound with at most `count + more` values within it, and a high one, close by, with
    at least `count`. The `high` that is given has that many too.
    """
    low, step = 0.0, (guess + 0.1) / 32
    for _ in range(64):
        inside = _count_within(values, size, guess)
        if inside < count:
            low, guess = guess, min(guess + step, (guess + high) / 2)
        elif inside > count + more:
            high, guess = guess, max(guess - step, (low + guess) / 2)
        else:
            return guess, guess
        if high - low < 1e-4 * (low + 1):  # a tie
            break
        step *= 2
    return low, high


@inlined
def _count_within(values: Singles, size: int, bound: Any) -> int:
    inside = 0
    for start in range(0, size, WORD):
        inside += count_bits(within(values, start, bound))
    return inside


@inlined
def _list_within(search: _Search, bound: float) -> int:
    near, size = search.near, 0
    for start in range(0, len(search.distances), WORD):
        bits = within(search.distances, start, bound)
        at, size = np.uint64(size), size + count_bits(bits)
        while True:  # four at a time, wanted or not, since a branch on each would be mispredicted
            for _ in range(4):
                near[at] = start + lowest_bit(bits)
                at, bits = at + np.uint64(1), bits & (bits - 1)
            if not bits:
                break
    for k in range(size):
        search.found[k] = search.distances[near[k]]
    for k in range(WORD):
        search.found[np.uint64(size + k)] = np.nan
    return size


@inlined
def _vote(search: _Search, listed: _Shortlist, votes: Floats, prior: Floats) -> float:
    if listed.doubts:
        reach = _smallest(search.exact, listed.doubts, listed.seats, search.spare) + TIE
        for k in range(listed.doubts):
            if search.exact[k] > reach:
                search.found[search.doubtful[k]] = np.inf
    good, bad = prior[0], prior[1]
    for k in range(listed.size):
        inside = search.found[k] <= listed.reach
        good += inside * votes[search.near[k], 0]
        bad += inside * votes[search.near[k], 1]
    return float(np.log(bad / good))


@inlined
def _smallest(found: Floats, size: int, rank: int, values: Floats) -> float:
    """The value of this rank, from 1, by a quickselect with no branch to mispredict."""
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
