"""Exact interventional SHAP values of trees.

A leaf's contribution depends only on which fields of its path send the row elsewhere, and which
send the reference row elsewhere (`_credit`). Averaged over the reference rows, that is a small
table for each deepest split, indexed by the row's decisions along the path. A row of the table
has a lane for each depth, which belongs to the field that is tested there. So scoring adds one
vector per table, and hands a lane over to its field when the walk leaves that node.

Trees too deep or too many for tables are left to `leaf_shap`, which uses the same formula.
"""

from typing import Any

import numpy as np

from solvent.kernels import inlined, kernel
from solvent.scoring.forms.leaf_shap import SHARE, LeafShap
from solvent.scoring.forms.table_sums import LANES, add_row, take_lane, zeroed_sums
from solvent.scoring.forms.tree_walk import Nodes, PackedTrees, goes_right
from solvent.simd import count_bits
from solvent.values import Bools, Floats, Ints, Singles

ROW_BYTES = 4 * LANES
TABLE_BUDGET = 50_000_000
_STEP = np.dtype(
    [
        ("threshold", np.float32),
        ("column", np.uint32),
        ("table", np.int32),  # the table's first row; -1 where it has none
        ("field", np.uint16),
        ("depth", np.uint8),
        ("missing_left", np.bool_),
        ("new_owner", np.bool_),  # whether its lane must be handed over first
    ]
)


def _layout(trees: PackedTrees) -> tuple[Ints, Ints]:
    """The splits that scoring steps through, and the length of the table that each one has.

    A step with others below it shares the table of the next that has none, whose patterns extend
    its own. A symmetric tree takes a step per level, and so has one table.
    """
    nodes, counts = trees.nodes, np.diff(trees.starts)
    stepped = (nodes["right"] > 0) & np.repeat(trees.levels[:, 0] < 0, counts)
    stepped[trees.levels[trees.levels >= 0]] = True
    steps = np.flatnonzero(stepped)
    depth = nodes["depth"][steps].astype(np.int64)
    return steps, (np.diff(depth, append=0) <= 0) * (2 << np.minimum(depth, 32))


def table_sizes(trees: PackedTrees) -> Ints:
    """The bytes of each tree's tables; 0 for a tree that is too deep for them."""
    steps, rows = _layout(trees)
    shallow = np.maximum.reduceat(trees.nodes["depth"], trees.starts[:-1]) <= LANES
    ends = np.cumsum(np.append(0, rows))[steps.searchsorted(trees.starts)]
    return np.asarray(np.diff(ends) * shallow * ROW_BYTES)


class TreeShap:
    def __init__(self, trees: PackedTrees, reference: Floats, width: int) -> None:
        nodes, counts, sizes = trees.nodes, np.diff(trees.starts), table_sizes(trees)
        tabled = (sizes > 0) & (np.cumsum(sizes) <= TABLE_BUDGET)
        in_table = np.repeat(tabled, counts)
        steps, rows = _layout(trees)
        steps, rows = steps[in_table[steps]], rows[in_table[steps]]
        offsets = np.cumsum(rows) - rows

        self._steps = np.zeros(len(steps), _STEP)
        for name in ("threshold", "column", "field", "depth", "missing_left"):
            self._steps[name] = nodes[name][steps]
        self._steps["table"] = np.where(rows > 0, offsets, -1)
        self._steps["new_owner"] = _new_owners(self._steps)

        # A split's table is the first from it on, or its tree's last if the tree has no more.
        members, holders = np.flatnonzero(in_table), steps[rows > 0]
        last = holders.searchsorted(np.repeat(trees.starts[1:], counts)[members]) - 1
        table = np.minimum(holders.searchsorted(members), last)
        spans = np.column_stack([offsets, rows])[rows > 0][table]
        by_column = np.ascontiguousarray(reference.T, dtype=np.float32)
        self._tables = _aligned(int(rows.sum()))
        _fill_tables(self._tables, spans, members, nodes, trees.leaf_value, by_column)
        self._width = width
        self._others = None
        if (rest := np.repeat(~tabled & (counts > 1), counts)).any():
            tree = np.repeat(np.arange(len(counts)), counts)[rest]
            self._others = LeafShap(nodes[rest], trees.leaf_value[rest], tree, by_column, width)

    def __call__(self, blocks: Singles, rows: int) -> Floats:
        values = _look_up(blocks, rows, self._steps, self._tables, self._width)
        if self._others:
            self._others.add_to(values, blocks)
        return values


def _new_owners(steps: Nodes) -> Bools:
    """A lane keeps summing while a tree tests one field at its depth."""
    order = np.argsort(steps["depth"], kind="stable")
    owner = np.stack([steps["depth"], np.cumsum(steps["depth"] == 0), steps["field"]])[:, order]
    new = np.ones(len(steps), bool)
    new[order[1:]] = np.diff(owner).any(axis=0)
    return new


def _aligned(rows: int) -> Singles:
    """Zeroed table rows, none of which straddles two cache lines."""
    memory = np.zeros((rows + 1) * LANES, np.float32)
    skip = -memory.ctypes.data % ROW_BYTES // 4
    return memory[skip : skip + rows * LANES].reshape(rows, LANES)


@inlined
def _credit(row_fails: int, reference_fails: int, value: float, lanes: Floats) -> None:
    """Share out a leaf between the lanes on which just one of the two rows meets its path."""
    gainers, losers = count_bits(reference_fails), count_bits(row_fails)
    gain = value * SHARE[gainers - 1, losers]
    loss = value * SHARE[gainers, losers - 1]
    lane = 0
    while (row_fails | reference_fails) >> lane:
        lanes[lane] += gain * (reference_fails >> lane & 1) - loss * (row_fails >> lane & 1)
        lane += 1


@inlined
def _lane_of(field: int, depth: Any, path_fields: Ints) -> int:
    """A field that is tested twice on a path is one player, in the lane of its first test."""
    path_fields[depth] = field
    lane = 0
    while path_fields[lane] != field:
        lane += 1
    return lane


@kernel
def _fill_tables(
    tables: Singles,
    spans: Ints,
    members: Ints,
    nodes: Nodes,
    leaf_value: Floats,
    reference: Singles,
) -> None:
    count = reference.shape[1]
    path, path_fields = np.zeros(LANES, np.int64), np.zeros(LANES, np.int64)
    lane, offset, length = np.zeros((3, LANES), np.int64)
    # By depth: the lanes that each reference row fails, and that each pattern of decisions fails.
    reference_fails = np.zeros((LANES + 1, count), np.int64)
    pattern_fails = np.zeros((LANES + 1, 1 << LANES), np.int64)
    tally, present = np.zeros(1 << LANES), np.zeros(1 << LANES, np.int64)
    lanes = np.zeros(LANES)
    for m, i in enumerate(members):
        depth = np.int64(nodes[i].depth)
        if depth:
            up = depth - 1
            parent, turn, bit = nodes[path[up]], i != path[up] + 1, 1 << lane[up]
            for r in range(count):
                went = goes_right(
                    reference[parent.column, r], parent.threshold, parent.missing_left
                )
                reference_fails[depth, r] = reference_fails[up, r] | bit * (went != turn)
            for pattern in range(1 << depth):
                before = pattern_fails[up, pattern & ((1 << up) - 1)]
                pattern_fails[depth, pattern] = before | bit * (pattern >> up != turn)
        if nodes[i].right:
            path[depth], lane[depth] = i, _lane_of(nodes[i].field, depth, path_fields)
            offset[depth], length[depth] = spans[m]
        elif depth:
            kinds = 0
            for r in range(count):
                fails = reference_fails[depth, r]
                if not tally[fails]:
                    present[kinds] = fails
                    kinds += 1
                tally[fails] += 1
            for pattern in range(1 << depth):
                fails = pattern_fails[depth, pattern]
                lanes[:] = 0.0
                for k in range(kinds):
                    if not fails & present[k]:
                        _credit(fails, present[k], tally[present[k]], lanes)
                for row in range(pattern, length[depth - 1], 1 << depth):
                    for k in range(depth):
                        tables[offset[depth - 1] + row, k] += lanes[k] * leaf_value[i] / count
            tally[: 1 << depth] = 0.0


@kernel
def _look_up(blocks: Singles, rows: int, steps: Nodes, tables: Singles, width: int) -> Floats:
    values, size = np.empty((rows, width)), blocks.shape[2]
    totals = np.empty((width, size))
    patterns, owners = np.zeros((LANES + 1, size), np.uint32), np.zeros(LANES, np.uint16)
    for start in range(0, rows, size):
        block, count = blocks[start // size], min(size, rows - start)
        totals[:] = 0.0
        if count == 1:  # compiled again for the constant, which removes the loops over rows
            _look_up_block(block, 1, steps, tables, totals, patterns, owners)
        else:
            _look_up_block(block, count, steps, tables, totals, patterns, owners)
        for r in range(count):
            for j in range(width):
                values[start + r, j] = totals[j, r]
    return values


@inlined
def _look_up_block(
    block: Singles,
    count: int,
    steps: Nodes,
    tables: Singles,
    totals: Floats,
    patterns: Any,
    owners: Any,
) -> None:
    sums = zeroed_sums()
    for i in range(len(steps)):
        step = steps[i]
        depth, c, threshold, left = step.depth, step.column, step.threshold, step.missing_left
        if step.new_owner:
            _hand_over(sums, depth, totals, owners[depth], count)
            owners[depth] = step.field
        bit = np.uint32(1 << depth)
        for r in range(count):
            turn = bit if goes_right(block[c, r], threshold, left) else np.uint32(0)
            patterns[depth + 1, r] = patterns[depth, r] | turn
        table = step.table
        if table >= 0:
            for r in range(count):
                add_row(sums, r, tables, table + patterns[depth + 1, r])
    for lane in range(LANES):
        _hand_over(sums, lane, totals, owners[lane], count)


@inlined
def _hand_over(sums: Any, lane: int, totals: Floats, field: int, count: int) -> None:
    for r in range(count):
        totals[field, r] += take_lane(sums, r, lane)
