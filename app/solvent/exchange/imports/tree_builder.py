"""Another library's trees, checked and gathered into a form."""

from collections.abc import Iterable

import numpy as np

from solvent.exchange.imports.foreign import unsupported
from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.scoring.forms.base import Form
from solvent.scoring.forms.composite import combine
from solvent.scoring.forms.tree_walk import MAX_DEPTH
from solvent.scoring.forms.trees import Tree, Trees


class TreeBuilder:
    def __init__(self) -> None:
        self._columns = {Curve(0): 0}  # for leaves, which test nothing
        self._trees: list[Tree] = []

    def column(self, curve: Curve) -> int:
        return self._columns.setdefault(curve, len(self._columns))

    def number(self, field: int, gaps: tuple[float, ...] = ()) -> int:
        """A column of the field as it is. `gaps` are values that count as missing."""
        return self.column(Curve.line(field).filled(np.nan, gaps))

    def membership(self, field: int, positions: Iterable[int]) -> int:
        """A column that is 1 for these categories, 0 for any other, and missing for a gap."""
        codes = tuple(map(float, sorted(positions)))
        return self.column(
            Curve(field, missing=np.nan, codes=codes, code_values=(1.0,) * len(codes))
        )

    def add(self, tree: Tree) -> None:
        """The kernels trust a tree's links, so a damaged one must stop here."""
        left, right = np.asarray(tree.left, np.int64), np.asarray(tree.right, np.int64)
        if len({np.shape(part) for part in tree}) > 1 or left.ndim != 1:
            raise ValueError("a tree's arrays differ in length")
        level, reached, depth = np.zeros(1, np.int64), 0, 0
        while len(level):
            reached += len(level)
            if reached > len(left) or level.min() < 0 or level.max() >= len(left):
                raise ValueError("a tree's links are broken")
            if depth > MAX_DEPTH:
                raise unsupported(f"The model has a tree of more than {MAX_DEPTH} levels")
            splits = level[left[level] >= 0]
            level, depth = np.concatenate([left[splits], right[splits]]), depth + 1
        if not np.isfinite(np.asarray(tree.value, float)[left < 0]).all():
            raise ValueError("a leaf is not a number")
        self._trees.append(tree)

    def form(self, weight: float = 1.0, intercept: float = 0.0) -> Form:
        if not self._trees or not np.isfinite([weight, intercept]).all():
            raise ValueError("it has no trees, or no finite starting score")
        trees = Trees.of(Encoder.of(list(self._columns)), self._trees)
        return combine([trees], [weight], intercept)
