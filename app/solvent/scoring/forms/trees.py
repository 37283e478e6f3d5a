"""A sum of decision trees: boosted models, single trees and forests."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.scoring.forms import tree_shap, tree_walk
from solvent.scoring.forms.base import EXACT, Attribution, Explainer, Form
from solvent.values import Bools, Floats, Ints, Singles

_CELLS = 1 << 20
"""Of the columns that are held at once: more would not stay in the processor's cache."""


class Tree(NamedTuple):
    """A library's tree, with the root first. A leaf has a negative `left`.

    A row goes left where `float32(column) < threshold`.
    """

    left: ArrayLike
    right: ArrayLike
    column: ArrayLike
    threshold: ArrayLike
    missing_left: ArrayLike
    value: ArrayLike


class Trees(Form):
    """Nodes are in preorder, so a left child follows its parent."""

    kind: str = "trees"
    columns: Encoder
    starts: Ints
    """Each tree's first node, and then the count of nodes."""
    right: Ints
    """How far ahead the right child is; 0 at a leaf."""
    column: Ints
    threshold: Singles
    missing_left: Bools
    leaf_value: Floats

    @classmethod
    def of(cls, columns: Encoder, trees: Iterable[Tree]) -> "Trees":
        ordered = []
        for tree in trees:
            left, right = np.array(tree.left, np.int64), np.array(tree.right, np.int64)
            order, ahead = tree_walk.preorder(left, right)
            ordered.append([ahead, *(np.asarray(array)[order] for array in tree[2:])])
        ahead, column, threshold, missing_left, value = map(
            np.concatenate, zip(*ordered, strict=True)
        )
        return cls(
            columns=columns,
            starts=np.cumsum([0, *(len(tree[0]) for tree in ordered)]),
            right=ahead,
            column=np.where(ahead > 0, column, 0),
            threshold=threshold,
            missing_left=missing_left,
            leaf_value=np.where(ahead > 0, 0.0, value),
        )

    @classmethod
    def merge(cls, weighted: Sequence[tuple["Trees", float]]) -> "Trees":
        """The weighted sum of several ensembles, on just the columns that their splits use."""
        curves: dict[Curve, int] = {}
        forms, column = [form for form, _ in weighted], []
        for form in forms:
            used, at = np.unique(form.column, return_inverse=True)
            kept = [curves.setdefault(form.columns.curves[c], len(curves)) for c in used]
            column.append(np.take(kept, at))
        return cls(
            columns=Encoder.of(list(curves)),
            starts=np.cumsum(np.concatenate([[0], *(np.diff(form.starts) for form in forms)])),
            right=np.concatenate([form.right for form in forms]),
            column=np.concatenate(column),
            threshold=np.concatenate([form.threshold for form in forms]),
            missing_left=np.concatenate([form.missing_left for form in forms]),
            leaf_value=np.concatenate([w * form.leaf_value for form, w in weighted]),
        )

    @cached_property
    def nodes(self) -> tree_walk.Nodes:
        nodes = np.zeros(len(self.right), dtype=tree_walk.NODE)
        for name in ("right", "column", "threshold", "missing_left"):
            nodes[name] = getattr(self, name)
        nodes["field"] = self.columns.fields[self.column]
        tree_walk.trace_paths(nodes, self.starts)
        return nodes

    @cached_property
    def _ensemble(self) -> tree_walk.PackedTrees:
        arrays = self.nodes, self.starts, self.leaf_value
        return tree_walk.PackedTrees(*arrays, *tree_walk.find_levels(*arrays))

    @property
    def table_bytes(self) -> int:
        """The memory that SHAP tables for every tree would take."""
        return int(tree_shap.table_sizes(self._ensemble).sum())

    def within(self, table_bytes: float) -> "Trees":
        """The first trees, as many as have tables within this size. Deeper trees have none."""
        sizes = tree_shap.table_sizes(self._ensemble)
        count = max(int(np.cumsum(sizes).searchsorted(table_bytes, "right")), 1)
        if count == len(sizes):
            return self
        arrays = ("right", "column", "threshold", "missing_left", "leaf_value")
        kept = {name: getattr(self, name)[: self.starts[count]] for name in arrays}
        return self.replace(starts=self.starts[: count + 1], **kept)

    def value(self, x: Floats) -> Floats:
        step = max(_CELLS // (len(self.columns.fields) * tree_walk.BLOCK), 1) * tree_walk.BLOCK
        if len(x) > step:
            return np.concatenate([self.value(x[k : k + step]) for k in range(0, len(x), step)])
        return tree_walk.predict(self._blocks(x), len(x), *self._ensemble)

    def explainer(self, reference: Floats) -> Explainer:
        base = float(self.value(reference).mean())
        shap = tree_shap.TreeShap(self._ensemble, self.columns(reference), reference.shape[1])

        def explain(x: Floats) -> Attribution:
            blocks = self._blocks(x)
            output = tree_walk.predict(blocks, len(x), *self._ensemble)
            return Attribution(output, base, shap(blocks, len(x)), EXACT)

        return explain

    def _blocks(self, x: Floats) -> Singles:
        """The columns, in the precision that the libraries compare in."""
        return self.columns.blocks(x, tree_walk.block_size(len(x)))
