"""Kernels that send rows through trees."""

from typing import Any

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
MAX_DEPTH = 62
"""Sets of a path's fields are kept as the bits of one integer."""


@inlined
def goes_right(value: Any, threshold: Any, missing_left: Any) -> Any:
    return (value >= threshold) | (np.isnan(value) & (not missing_left))


@inlined
def load_block(z: Floats, start: int, count: int, block: Singles) -> None:
    """Copy rows into `block`, a line per column, in the precision that the libraries compare in."""
    rows = z[start : start + count]
    for r in range(count):
        for c in range(z.shape[1]):
            block[c, r] = rows[r, c]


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
def predict(z: Floats, nodes: Nodes, starts: Ints, leaf_value: Floats) -> Floats:
    """The sum of each row's leaves, always in the order of the trees."""
    out = np.zeros(len(z))
    block = np.zeros((z.shape[1], min(_whole_vectors(len(z)), BLOCK)), np.float32)
    at = np.empty(block.shape[1], np.uint8)
    for start in range(0, len(z), BLOCK):
        count = min(BLOCK, len(z) - start)
        load_block(z, start, count, block)
        totals = out[start : start + count]
        for tree in range(len(starts) - 1):
            root, end = starts[tree], starts[tree + 1]
            if count > 4 and end - root < 256:
                _sweep(block, _whole_vectors(count), nodes, root, end, at)
                leaves = leaf_value[root:end]
                for r in range(count):
                    totals[r] += leaves[at[r]]
            else:
                for r in range(count):
                    totals[r] += leaf_value[_descend(block, r, nodes, root)]
    return out


@inlined
def _whole_vectors(count: int) -> int:
    """Rows left over from a vector would cost more than the vector does."""
    return (count + 31) // 32 * 32 if count > 4 else count


@inlined
def _sweep(block: Singles, count: int, nodes: Nodes, root: int, end: int, at: Any) -> None:
    """Test every row at every node. In a small tree that is quicker, since it vectorises."""
    for r in range(count):
        at[r] = 0
    for k in range(end - root):
        node = nodes[root + k]
        if node.right:
            c, threshold, missing_left = node.column, node.threshold, node.missing_left
            here, left, right = np.uint8(k), np.uint8(k + 1), np.uint8(k + node.right)
            for r in range(count):
                child = right if goes_right(block[c, r], threshold, missing_left) else left
                at[r] = child if at[r] == here else at[r]


@inlined
def _descend(block: Singles, r: int, nodes: Nodes, root: int) -> Any:
    i = np.uint64(root)
    while nodes[i].right:
        node = nodes[i]
        turn = goes_right(block[node.column, r], node.threshold, node.missing_left)
        i += np.uint64(1) + np.uint64(turn) * np.uint64(node.right - 1)
    return i
