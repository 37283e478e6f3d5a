"""XGBoost's models. A row goes left where `float32(x) < threshold`, or it is not in the set."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import polars as pl

from solvent.exchange.imports.foreign import (
    Columns,
    ForeignModel,
    coded_field,
    number_field,
    texts_of,
    unsupported,
    wrong_objective,
)
from solvent.exchange.imports.tree_builder import TreeBuilder
from solvent.fields.numbers import MISSING
from solvent.fields.schema import Field, fold
from solvent.notes import Note
from solvent.scoring.forms.trees import Tree
from solvent.stats.odds import logit
from solvent.values import Floats

Json = dict[str, Any]


def read(document: Json, columns: Columns, missing: float = np.nan) -> Iterator[ForeignModel]:
    """After early stopping there are two readings: the classifier's, and then a bare booster's.

    `missing` is the classifier's value for a gap, which no file holds.
    """
    learner = document["learner"]
    shape, booster = learner["learner_model_param"], learner["gradient_booster"]
    if (objective := learner["objective"]["name"]) not in ("binary:logistic", "reg:logistic"):
        raise wrong_objective("XGBoost", objective, "binary:logistic and reg:logistic")
    if int(shape.get("num_target", 1)) > 1:
        raise unsupported("This XGBoost model has several targets")
    if booster["name"] not in ("gbtree", "dart"):
        raise unsupported(f"This XGBoost model's booster is {booster['name']}")
    model = booster.get("gbtree", booster)["model"]
    trees = model["trees"]
    weights = booster.get("weight_drop") or model.get("weight_drop") or [1.0] * len(trees)
    fields, codes, notes = _fields(learner, model, columns)
    notes += _weighted(learner["objective"])
    start = float(logit(np.array(np.float32(shape["base_score"].strip("[]")), float)))
    gaps = () if np.isnan(missing) else (float(missing),)
    per_round = int(model["gbtree_model_param"].get("num_parallel_tree", 1))

    def first(rounds: int) -> ForeignModel:
        builder = TreeBuilder()
        for tree, weight in [*zip(trees, weights, strict=True)][: rounds * per_round]:
            builder.add(_tree(tree, weight, builder, codes, gaps))
        return ForeignModel(
            "xgboost",
            fields,
            builder.form(intercept=start),
            predict=lambda x: _margin(document, x, codes, rounds, missing),
            notes=notes,
        )

    grown = len(trees) // per_round
    best = int(learner.get("attributes", {}).get("best_iteration", grown)) + 1
    if best < grown:
        text = f"Early stopping chose {best} of its {grown} rounds, and only those are used."
        yield replace(first(best), notes=(*notes, Note("early_stopping", text)))
    yield first(grown)


def _weighted(objective: Json) -> tuple[Note, ...]:
    weight = float(objective.get("reg_loss_param", {}).get("scale_pos_weight", 1))
    if weight == 1:
        return ()
    text = (
        f"It was fitted with scale_pos_weight = {weight:.3g}, which multiplies its odds by up to "
        "as much. `solvent revise NAME --recalibrate --data FILE` moves its PDs to the outcomes."
    )
    return (Note("class_weight", text),)


def _fields(
    learner: Json, model: Json, columns: Columns
) -> tuple[tuple[Field, ...], list[list[int] | None], tuple[Note, ...]]:
    """With each category field's codes, in the order of its categories."""
    count = int(learner["learner_model_param"]["num_feature"])
    found, notes = columns.of(learner.get("feature_names") or [""] * count)
    kinds = learner.get("feature_types") or ["float"] * count
    named = model.get("cats", {}).get("enc") or [{}] * count
    tested: dict[int, set[int]] = {}
    for tree in model["trees"]:
        for node, members in _sets(tree).items():
            tested.setdefault(tree["split_indices"][node], set()).update(members)
    fields, codes = [], list[list[int] | None]()
    for j, (column, kind, stored) in enumerate(zip(found, kinds, named, strict=True)):
        own: list[int] | None = None
        if stored.get("values"):
            names = _categories(stored, column)
            # XGBoost refuses a category that it was not trained on. But where the data writes a
            # gap as a word, pandas had made a gap of it before XGBoost saw it.
            field = Field(name=column.name, kind="category", categories=names, unseen="refused")
            if any(fold(text) in MISSING and field.code(text) < 0 for text in texts_of(column)):
                field = field.replace(unseen="gap")
            own = list(range(len(names)))
        elif kind == "c" or j in tested:
            field, own = coded_field(column, tested.get(j, ()))
        else:
            field = number_field(column)
        fields.append(field)
        codes.append(own)
    return tuple(fields), codes, notes


def _categories(stored: Json, column: pl.Series) -> tuple[str, ...]:
    if "offsets" not in stored:
        return tuple(map(str, stored["values"]))
    text, offsets = bytes(value % 256 for value in stored["values"]), stored["offsets"]
    if not text.isascii():
        # XGBoost 3.2 measures names in characters but stores bytes, which cuts them short.
        seen = texts_of(column)
        fits = [0, *accumulate(map(len, seen))] == offsets
        if fits and "".join(seen).encode().startswith(text):
            return tuple(seen)
    try:
        return tuple(text[start:end].decode() for start, end in pairwise(offsets))
    except UnicodeDecodeError as error:
        raise unsupported(
            f"XGBoost saved only part of the category names of '{column.name}'",
            "Give data that holds every one of its categories, and no other.",
        ) from error


def _sets(tree: Json) -> dict[int, list[int]]:
    """The codes that go right, by node."""
    spans = zip(tree.get("categories_segments", ()), tree.get("categories_sizes", ()), strict=True)
    members = [tree["categories"][start : start + size] for start, size in spans]
    return dict(zip(tree.get("categories_nodes", ()), members, strict=True))


def _tree(
    tree: Json,
    weight: float,
    builder: TreeBuilder,
    codes: list[list[int] | None],
    gaps: tuple[float, ...],
) -> Tree:
    threshold = np.array(tree["split_conditions"], np.float32)
    value = threshold.astype(float) * weight  # a leaf keeps its value there
    left, sets = np.array(tree["left_children"]), _sets(tree)
    column = np.zeros(len(left), np.int64)
    for node in np.flatnonzero(left >= 0).tolist():
        if not 0 <= (j := tree["split_indices"][node]) < len(codes):
            raise ValueError("a split tests no feature")
        if (own := codes[j]) is None:
            column[node] = builder.number(j, gaps)
            continue
        if gaps:
            raise unsupported(f"This XGBoost model has both categories and missing={gaps[0]:g}")
        if node in sets:
            members = {*sets[node]}
            right = [k for k, code in enumerate(own) if code in members]
        else:
            right = [k for k, code in enumerate(own) if code >= threshold[node]]
        column[node], threshold[node] = builder.membership(j, right), 0.5
    return Tree(left, tree["right_children"], column, threshold, tree["default_left"], value)


def _margin(
    document: Json, x: Floats, codes: list[list[int] | None], rounds: int, missing: float
) -> Floats:
    import xgboost as xgb  # slow to import

    z = x.copy()
    for j, own in enumerate(codes):
        if own is not None:
            z[:, j] = np.take([*own, np.nan], np.nan_to_num(x[:, j], nan=-1).astype(int))
    booster = xgb.Booster(model_file=bytearray(json.dumps(document).encode()))
    rows = xgb.DMatrix(z, missing=missing, nthread=1)
    margin = booster.predict(
        rows, output_margin=True, validate_features=False, iteration_range=(0, rounds)
    )
    return np.asarray(margin, float)
