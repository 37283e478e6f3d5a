"""Kernels that send rows through trees."""

from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solvent.kernels import inlined, kernel
from solvent.values import Floats, Ints, Singles

NODE = np.dtype(
    [
        ("threshold", np.float32),
        ("column", np.uint32),
        ("right", np.uint32),
        ("field", np.uint16),
        ("depth", np.uint8),
        ("missing_left", np.bool_),
    ]
)
Nodes = NDArray[Any]
BLOCK = 448
"""Rows that go through a tree together: enough to vectorise, few enough to stay in cache."""
LEVELS = 8
"""The most that a tree can have to be looked up in a table, and not walked."""
_FEW, _TOGETHER = 4, 4
MAX_DEPTH = 62
"""Sets of a path's fields are kept as the bits of one integer."""


class PackedTrees(NamedTuple):
    """Trees, as the kernels take them."""

    nodes: Nodes
    starts: Ints
    leaf_value: Floats
    levels: Ints
    level_leaves: Floats
    """These two are from `find_levels`."""


@inlined
def goes_right(value: Any, threshold: Any, missing_left: Any) -> Any:
    return (value >= threshold) | (np.isnan(value) & (not missing_left))


@kernel
def preorder(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """The reachable nodes in preorder, and how far ahead each one's right child is."""
    order, position = np.empty(len(left), np.int64), np.empty(len(left), np.int64)
    count, pending = 0, [0]
    while pending:
        node = pending.pop()
        order[count], position[node] = node, count
        count += 1
        if left[node] >= 0:
            pending.append(right[node])
            pending.append(left[node])
    ahead = np.zeros(count, np.int64)
    for i in range(count):
        if left[order[i]] >= 0:
            ahead[i] = position[right[order[i]]] - i
    return order[:count], ahead


@kernel
def trace_paths(nodes: Nodes, starts: Ints) -> None:
    """Fill in each node's depth."""
    for tree in range(len(starts) - 1):
        for i in range(starts[tree], starts[tree + 1]):
            if nodes[i].right:
                if nodes[i].depth >= MAX_DEPTH or i + nodes[i].right >= starts[tree + 1]:
                    raise ValueError("a tree is too deep, or points outside itself")
                nodes[i + 1].depth = nodes[i + nodes[i].right].depth = nodes[i].depth + 1


@kernel
def find_levels(nodes: Nodes, starts: Ints, leaf_value: Floats) -> tuple[Ints, Floats]:
    """The symmetric trees, in which all the splits of a level make one test.

    For each tree: a node of each level, then -1 (at once, if it is not symmetric); and its leaves
    by the pattern of a row's turns, of which the root's is the lowest bit.
    """
    levels = np.full((len(starts) - 1, LEVELS + 1), -1)
    leaves = np.zeros((len(levels), 1 << LEVELS))
    for tree in range(len(levels)):
        for i in range(starts[tree], starts[tree + 1]):
            node = nodes[i]
            if not node.right:
                continue
            if node.depth < LEVELS and levels[tree, node.depth] < 0:
                levels[tree, node.depth] = i
            if node.depth >= LEVELS or not _same_test(node, nodes[levels[tree, node.depth]]):
                levels[tree] = -1
                break
        for pattern in range(1 << (levels[tree] >= 0).sum()):
            i = starts[tree]
            while nodes[i].right:
                i += nodes[i].right if pattern >> nodes[i].depth & 1 else 1
            leaves[tree, pattern] = leaf_value[i]
    return levels, leaves


@inlined
def _same_test(one: Any, other: Any) -> Any:
    alike = one.threshold == other.threshold and one.missing_left == other.missing_left
    return alike and one.column == other.column


def block_size(rows: int) -> int:
    """Whole vectors, since the rows left over from one would cost more than it does."""
    if rows <= _FEW:
        return max(rows, 1)
    return ceil(rows / ceil(rows / BLOCK) / 32) * 32  # even blocks leave the least padding


@kernel
def predict(
    blocks: Singles,
    rows: int,
    nodes: Nodes,
    starts: Ints,
    leaf_value: Floats,
    levels: Ints,
    level_leaves: Floats,
) -> Floats:
    """The sum of each row's leaves, always in the order of the trees."""
    out, size = np.zeros(rows), blocks.shape[2]
    turns = np.empty((_TOGETHER, size), np.uint8)
    at, count = turns[0], len(starts) - 1
    for b in range(len(blocks)):
        block, totals = blocks[b], out[b * size : (b + 1) * size]
        tree = np.int64(0)  # for a plain 0, every piece below would be compiled twice
        while tree < count:
            root, end = starts[tree], starts[tree + 1]
            if size > _FEW and _symmetric_run(levels, tree):
                _add_symmetric(block, nodes, levels, level_leaves, tree, turns, totals)
                tree += _TOGETHER
                continue
            if levels[tree, 0] >= 0:
                _turns(block, nodes, levels, tree, at)
                for r in range(len(totals)):
                    totals[r] += level_leaves[tree, at[r]]
            elif size > _FEW and end - root < 256:
                _sweep(block, nodes, root, end, at)
                for r in range(len(totals)):
                    totals[r] += leaf_value[np.uint64(root) + at[r]]
            else:
                for r in range(len(totals)):
                    totals[r] += leaf_value[_descend(block, r, nodes, root)]
            tree += 1
    return out


@inlined
def _symmetric_run(levels: Ints, first: Any) -> Any:
    tree = first
    while tree < min(first + _TOGETHER, len(levels)) and levels[tree, 0] >= 0:
        tree += 1
    return tree == first + _TOGETHER


@inlined
def _add_symmetric(
    block: Singles,
    nodes: Nodes,
    levels: Ints,
    leaves: Floats,
    first: Any,
    turns: Any,
    totals: Floats,
) -> None:
    """Several trees in one pass over the totals, which are the slower part."""
    for k in range(_TOGETHER):
        _turns(block, nodes, levels, first + k, turns[k])
    for r in range(len(totals)):
        total = totals[r]
        for k in range(_TOGETHER):
            total += leaves[np.uint64(first + k), turns[k, r]]
        totals[r] = total


@inlined
def _turns(block: Singles, nodes: Nodes, levels: Ints, tree: Any, at: Any) -> None:
    """Each row's pattern of turns in a symmetric tree."""
    for r in range(len(at)):
        at[r] = 0
    depth = 0
    while levels[tree, depth] >= 0:
        node, bit = nodes[levels[tree, depth]], np.uint8(1 << depth)
        c, threshold, missing_left = node.column, node.threshold, node.missing_left
        for r in range(len(at)):
            at[r] |= bit if _right_of(block[c, r], threshold, missing_left) else np.uint8(0)
        depth += 1


@inlined
def _right_of(value: Any, threshold: Any, missing_left: Any) -> Any:
    """As `goes_right`, but in a loop over rows the branch moves out, and leaves one comparison."""
    return value >= threshold if missing_left else not value < threshold


@inlined
def _sweep(block: Singles, nodes: Nodes, root: int, end: int, at: Any) -> None:
    """Test every row at every node. In a small tree that is quicker, since it vectorises."""
    for r in range(len(at)):
        at[r] = 0
    for k in range(end - root):
        node = nodes[root + k]
        if node.right:
            c, threshold, missing_left = node.column, node.threshold, node.missing_left
            here, left, right = np.uint8(k), np.uint8(k + 1), np.uint8(k + node.right)
            for r in range(len(at)):
                turn = _right_of(block[c, r], threshold, missing_left)
                at[r] = (right if turn else left) if at[r] == here else at[r]


@inlined
def _descend(block: Singles, r: int, nodes: Nodes, root: int) -> Any:
    i = np.uint64(root)
    while nodes[i].right:
        node = nodes[i]
        turn = goes_right(block[node.column, r], node.threshold, node.missing_left)
        i += np.uint64(1) + np.uint64(turn) * np.uint64(node.right - 1)
    return i
