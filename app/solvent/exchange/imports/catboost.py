"""CatBoost's JSON models, on numbers. A row goes right where `float32(x) > border`."""

from typing import Any

import numpy as np

from solvent.errors import InputError
from solvent.exchange.imports.foreign import (
    Columns,
    ForeignModel,
    number_field,
    unsupported,
    wrong_objective,
)
from solvent.exchange.imports.tree_builder import TreeBuilder
from solvent.scoring.forms.trees import Tree

Json = dict[str, Any]
_Test = tuple[int, float, bool]
"""A column, a threshold, and whether a gap goes left."""


def read(document: Json, columns: Columns) -> ForeignModel:
    loss = document["model_info"].get("params", {}).get("loss_function", {}).get("type", "unknown")
    if loss not in ("Logloss", "CrossEntropy"):
        raise wrong_objective("CatBoost", loss, "Logloss and CrossEntropy")
    described = document["features_info"]
    for kind in ("categorical", "text", "embedding"):
        if others := described.get(f"{kind}_features"):
            raise not_numbers(
                kind, [f.get("feature_id") or f["flat_feature_index"] for f in others]
            )
    features = described["float_features"]
    found, notes = columns.of([feature.get("feature_id", "") for feature in features])
    builder = TreeBuilder()
    column = {j: builder.number(j) for j in range(len(features))}

    def test(split: Json) -> _Test:
        j = split["float_feature_index"]
        gap_right = features[j]["has_nans"] and features[j]["nan_value_treatment"] == "AsTrue"
        return column[j], _first_above(split["border"]), not gap_right

    for tree in document.get("oblivious_trees", ()):
        builder.add(_symmetric([test(s) for s in tree["splits"] or ()], tree["leaf_values"]))
    for root in document.get("trees", ()):
        nodes, rows = [root], []
        for node in nodes:  # it grows as it is read
            if "split" in node:
                rows.append((len(nodes), len(nodes) + 1, *test(node["split"]), 0.0))
                nodes += [node["left"], node["right"]]
            else:
                rows.append((-1, -1, 0, 0.0, False, float(node["value"])))
        builder.add(Tree(*zip(*rows, strict=True)))
    scale, bias = document.get("scale_and_bias", (1.0, 0.0))
    form = builder.form(float(scale), float(np.sum(bias)))
    return ForeignModel("catboost", tuple(map(number_field, found)), form, notes=notes)


def not_numbers(kind: str, features: list[Any]) -> InputError:
    return unsupported(
        f"This CatBoost model has {kind} features ({', '.join(map(str, features))})",
        "Fit it on numbers, or compare its scores with `solvent train --benchmark`.",
    )


def _first_above(border: float) -> float:
    # Never a subnormal number, which some libraries make the processor take for 0.
    if border == 0:
        return float(np.finfo(np.float32).tiny)
    with np.errstate(over="ignore"):
        return float(np.nextafter(np.float32(border), np.float32(np.inf)))


def _symmetric(tests: list[_Test], leaves: list[float]) -> Tree:
    """The first test is the lowest bit of a leaf's number, so the last one is the root."""
    if len(leaves) != 1 << len(tests):
        raise ValueError("a tree has the wrong number of leaves")
    node, splits = np.arange(2 * len(leaves) - 1), len(leaves) - 1
    level = np.log2(node + 1).astype(int)
    column, threshold, gap_left = np.array([*reversed(tests), (0, 0.0, False)], float)[level].T
    left, value = np.where(node < splits, 2 * node + 1, -1), np.r_[np.zeros(splits), leaves]
    return Tree(left, 2 * node + 2, column.astype(int), threshold, gap_left > 0, value)
