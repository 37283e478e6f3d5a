"""Exact interventional SHAP values of trees that are too deep, or too many, for tables.

A leaf's contribution to a row depends only on the row's *pattern*: the fields of the leaf's path
that send it elsewhere. A table of every pattern would double with each field, but the rows of a
batch show few of them. So each leaf works out a pattern when it first meets it, from the reference
rows' own patterns, and the rows that follow look it up. That is arithmetic on the pattern alone,
so a row's result does not depend on its neighbours.

Leaves are taken in *runs* that share at most 64 fields. A row's sums have a lane for each of them,
and are handed over to the fields when the run ends.
"""

from math import factorial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solvent.kernels import inlined, kernel
from solvent.scoring.forms.leaf_sums import (
    GROUP,
    WIDE,
    add_group,
    add_where,
    store_sum,
    zeroed_sum,
)
from solvent.scoring.forms.tree_walk import MAX_DEPTH, Nodes, goes_right
from solvent.simd import count_bits, lowest_bit
from solvent.values import Floats, Ints, Singles

SHARE = np.array(
    [
        [factorial(a) * factorial(b) / factorial(a + b + 1) for b in range(MAX_DEPTH + 1)]
        for a in range(MAX_DEPTH + 1)
    ]
)
"""Shapley's weight for a player who joins `a` others while `b` stay out."""
_LANES = 64
_CHUNK = 4096
"""Rows that share what has been worked out: more would fall out of the cache."""
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
"""Fibonacci hashing's multiplier."""
_STEP = np.dtype(
    [
        ("threshold", np.float32),
        ("column", np.uint32),
        ("depth", np.uint8),
        ("bit", np.uint8),  # the place, among the path's fields, of the one that it tests
        ("missing_left", np.bool_),
        ("leaf", np.bool_),
    ]
)
_LEAF = np.dtype(
    [
        ("value", np.float64),  # for one reference row
        ("first", np.int64),  # in `patterns` and `counts`
        ("meets", np.int64),  # in `meets`
        ("lanes", np.int64),  # in `lanes`
        ("kinds", np.int32),
        ("fields", np.int32),
        ("run", np.int64),
    ]
)


class _Plan(NamedTuple):
    steps: Nodes
    """The trees' nodes, in order."""
    leaves: Nodes
    patterns: Ints
    """Each leaf's distinct patterns among the reference rows."""
    counts: NDArray[np.uint16]
    meets: Ints
    """By leaf, then by 64 of its patterns, then by field: a bit for each that the field lets by."""
    lanes: NDArray[np.uint8]
    """By leaf, the lane of each field of its path."""
    runs: Ints
    """A row for each: its count of lanes, and then their fields."""


class LeafShap:
    def __init__(
        self, nodes: Nodes, leaf_value: Floats, trees: Ints, reference: Singles, width: int
    ) -> None:
        """`trees` marks each node with its tree. `reference` has a row per column."""
        steps = np.zeros(len(nodes), _STEP)
        for name in ("threshold", "column", "depth", "missing_left"):
            steps[name] = nodes[name]
        steps["leaf"] = nodes["right"] == 0
        leaves = np.zeros(np.count_nonzero(steps["leaf"]), _LEAF)
        leaves["value"] = leaf_value[steps["leaf"]] / reference.shape[1]
        lanes, runs = _assign_lanes(steps, nodes["field"].astype(np.int64), trees, leaves, width)
        self._plan = _Plan(steps, leaves, *_tally(steps, leaves, reference), lanes, runs)

    def add_to(self, values: Floats, blocks: Singles) -> None:
        by_column = blocks.transpose(1, 0, 2).reshape(blocks.shape[1], -1)
        chunks = -(-len(values) // _CHUNK)
        for k in range(chunks):
            rows = slice(k * len(values) // chunks, (k + 1) * len(values) // chunks)
            _explain(np.ascontiguousarray(by_column[:, rows]), values[rows], *self._plan)


@kernel
def _assign_lanes(
    steps: Nodes, fields: Ints, trees: Ints, leaves: Nodes, width: int
) -> tuple[NDArray[np.uint8], Ints]:
    """A field that is tested twice on a path is one player."""
    path, known = np.zeros(MAX_DEPTH, np.int64), np.zeros(MAX_DEPTH + 1, np.int64)
    lanes = np.empty(len(leaves) * min(width, MAX_DEPTH), np.uint8)
    lane_of, runs = np.full(width, -1), [np.zeros(_LANES + 1, np.int64)]
    leaf, used, tree = 0, 0, trees[0]
    for i in range(len(steps)):
        depth = np.int64(steps[i].depth)
        count = known[depth]
        if not steps[i].leaf:
            path[count], bit = fields[i], 0
            while path[bit] != fields[i]:
                bit += 1
            steps[i].bit, known[depth + 1] = bit, max(count, bit + 1)
            continue
        run = runs[-1]
        needed = run[0] + np.count_nonzero(lane_of[path[:count]] < 0)
        # A new tree goes on with the run only while the sums stay narrow.
        if needed > _LANES or (trees[i] != tree and width > 3 * WIDE):
            lane_of[run[1 : 1 + run[0]]] = -1
            run = np.zeros(_LANES + 1, np.int64)
            runs.append(run)
        for bit in range(count):
            if lane_of[path[bit]] < 0:
                lane_of[path[bit]], run[1 + run[0]] = run[0], path[bit]
                run[0] += 1
            lanes[used + bit] = lane_of[path[bit]]
        leaves[leaf].lanes, leaves[leaf].fields, leaves[leaf].run = used, count, len(runs) - 1
        leaf, used, tree = leaf + 1, used + count, trees[i]
    table = np.empty((len(runs), _LANES + 1), np.int64)
    for k, run in enumerate(runs):
        table[k] = run
    return lanes[:used].copy(), table


@inlined
def _split(step: Any, columns: Singles, left: Ints, right: Ints) -> None:
    """From a node's patterns, in `left`, to its children's.

    Row `d + 1` of `right` waits for the right child at that depth, while `left` goes on down.
    """
    c, threshold, missing_left = step.column, step.threshold, step.missing_left
    bit, below = np.int64(1) << np.int64(step.bit), np.uint64(step.depth + 1)
    for r in range(len(left)):
        turn = bit if goes_right(columns[c, r], threshold, missing_left) else 0
        right[below, r] = left[r] | (turn ^ bit)
        left[r] |= turn


@inlined
def _climb(steps: Nodes, i: int, left: Ints, right: Ints) -> None:
    """After a leaf comes a right child or a root, whose row of `right` is always 0."""
    if i + 1 < len(steps):
        depth = steps[i + 1].depth
        for r in range(len(left)):
            left[r] = right[depth, r]


@kernel
def _tally(
    steps: Nodes, leaves: Nodes, reference: Singles
) -> tuple[Ints, NDArray[np.uint16], Ints]:
    size = reference.shape[1]
    left, right = np.zeros(size, np.int64), np.zeros((MAX_DEPTH + 1, size), np.int64)
    patterns = np.empty(len(leaves) * size, np.int64)  # only the part that is written takes memory
    counts = np.empty(len(patterns), np.uint16)
    meets = np.zeros(leaves["fields"].sum() * -(-size // 64), np.int64)
    seen, shift = _hash_table(4 * size)
    leaf, first, word = 0, 0, 0
    for i in range(len(steps)):
        if not steps[i].leaf:
            _split(steps[i], reference, left, right)
            continue
        end, fields = first, leaves[leaf].fields
        for pattern in left:
            at = _hashed(pattern, shift)
            if seen[at, 0] != pattern or seen[at, 1] < first:  # a collision only costs time later
                seen[at, 0], seen[at, 1], patterns[end], counts[end] = pattern, end, pattern, 0
                end += 1
            counts[seen[at, 1]] += 1
        leaves[leaf].first, leaves[leaf].kinds, leaves[leaf].meets = first, end - first, word
        for k in range(end - first):
            for bit in range(fields):
                meets[word + k // 64 * fields + bit] |= (~patterns[first + k] >> bit & 1) << k % 64
        leaf, first, word = leaf + 1, end, word + -(-(end - first) // 64) * fields
        _climb(steps, i, left, right)
    return patterns[:first].copy(), counts[:first].copy(), meets[:word].copy()


@kernel
def _hash_table(least: int) -> tuple[Ints, int]:
    """Rows of a pattern and what is known of it, and the shift that `_hashed` takes."""
    bits = 1
    while 1 << bits < least:
        bits += 1
    return np.full((1 << bits, 2), -1), 64 - bits


@inlined
def _hashed(pattern: Any, shift: int) -> Any:
    return (np.uint64(pattern) * _SPREAD) >> np.uint64(shift)


@kernel
def _explain(
    columns: Singles,
    values: Floats,
    steps: Nodes,
    leaves: Nodes,
    patterns: Ints,
    counts: NDArray[np.uint16],
    meets: Ints,
    lanes: NDArray[np.uint8],
    runs: Ints,
) -> None:
    rows, widest = len(values), -(-runs[:, 0].max() // WIDE) * WIDE
    left, right = np.zeros(rows, np.int64), np.zeros((steps["depth"].max() + 1, rows), np.int64)
    sums, gains = np.zeros(rows * widest), np.empty(_LANES)
    # The credits of a group of leaves: zeros, and then a row of lanes for each pattern met.
    credits, places = np.empty((GROUP * rows + 1) * widest), np.zeros((GROUP, rows), np.uint32)
    credits[:widest] = 0.0
    seen, shift = _hash_table(rows)
    n, member, free = 0, 0, widest
    for i in range(len(steps)):
        if not steps[i].leaf:
            _split(steps[i], columns, left, right)
            continue
        leaf = leaves[n]
        width, stamp = -(-runs[leaf.run, 0] // WIDE) * WIDE, n << 32
        for r in range(rows):
            pattern = left[r]
            at = _hashed(pattern, shift)
            if seen[at, 0] != pattern or seen[at, 1] < stamp:
                loss, any_reach = _credit(pattern, leaf, patterns, counts, meets, gains)
                seen[at, 0], seen[at, 1] = pattern, stamp
                if any_reach:
                    for lane in range(width):
                        credits[np.uint64(free + lane)] = 0.0
                    for bit in range(leaf.fields):
                        credit = -loss if pattern >> bit & 1 else gains[bit]
                        lane = lanes[np.uint64(leaf.lanes + bit)]
                        credits[np.uint64(free + lane)] = credit * leaf.value
                    seen[at, 1] = stamp + free
                    free += width
            places[member, r] = seen[at, 1]
        n, member = n + 1, member + 1
        last = n == len(leaves) or leaves[n].run != leaf.run
        if last or member == GROUP:
            _add_credits(sums, width, credits, places, member)
            member, free = 0, widest
        if last:
            _hand_over(sums, width, runs, leaf.run, values)
        _climb(steps, i, left, right)


@inlined
def _credit(
    pattern: int, leaf: Any, patterns: Ints, counts: Any, meets: Ints, gains: Floats
) -> tuple[float, bool]:
    """What each field that lets the row by gains, into `gains`, and what each other one loses.

    A mixture of the row and a reference row can reach the leaf if no field turns both away.
    """
    losers, loss, any_reach = count_bits(pattern), 0.0, False
    for start in range(0, leaf.fields, 2 * WIDE):
        total, loss = zeroed_sum(), 0.0
        for word in range((leaf.kinds + 63) >> 6):
            beyond = max(64 * (word + 1) - leaf.kinds, 0)
            reaching, failed = np.int64(~np.uint64(0) >> np.uint64(beyond)), pattern
            while failed:
                reaching &= meets[np.uint64(leaf.meets + word * leaf.fields + lowest_bit(failed))]
                failed &= failed - 1
            any_reach |= reaching != 0
            while reaching:
                k = np.uint64(leaf.first + 64 * word + lowest_bit(reaching))
                gainers = count_bits(patterns[k])
                loss += counts[k] * SHARE[np.uint64(gainers), np.uint64(max(losers - 1, 0))]
                gain = counts[k] * SHARE[np.uint64(max(gainers - 1, 0)), np.uint64(losers)]
                add_where(total, patterns[k] >> start, gain)
                reaching &= reaching - 1
        store_sum(total, gains, start)
    return loss, any_reach


@inlined
def _add_credits(sums: Floats, width: int, credits: Floats, places: Any, members: int) -> None:
    rows = places.shape[1]
    for member in range(members, GROUP):
        for r in range(rows):
            places[member, r] = 0
    for r in range(rows):
        for lane in range(0, width, WIDE):
            add_group(sums, r * width + lane, credits, lane, places, r)


@inlined
def _hand_over(sums: Floats, width: int, runs: Ints, run: int, values: Floats) -> None:
    for r in range(len(values)):
        for lane in range(runs[run, 0]):
            at = np.uint64(r * width + lane)
            values[r, np.uint64(runs[run, 1 + lane])] += sums[at]
            sums[at] = 0.0
