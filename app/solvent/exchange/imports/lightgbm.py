"""LightGBM's text models. A row goes left where `x <= threshold`, or its category is listed.

LightGBM compares doubles and Solvent's trees compare singles, so a number is first turned into the
count of the thresholds that it is above.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from solvent.exchange.imports.foreign import (
    Columns,
    ForeignModel,
    coded_field,
    holds_text,
    number_field,
    texts_of,
    unsupported,
    wrong_objective,
)
from solvent.exchange.imports.tree_builder import TreeBuilder
from solvent.fields.curves import Curve
from solvent.fields.schema import Field, fold
from solvent.scoring.forms.trees import Tree
from solvent.values import Floats

_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NO_GAPS, _ZERO_IS_A_GAP, _NAN_IS_A_GAP = range(3)
_ZERO = float(np.float32(1e-35))
"""LightGBM takes any value up to this size for 0."""
Section = dict[str, str]


class _Split(NamedTuple):
    feature: int
    threshold: float
    kind: int
    members: frozenset[int] | None
    """The codes that go left, where it tests a category."""


def read(text: str, columns: Columns) -> ForeignModel:
    body, end, tail = "\n".join(text.splitlines()).partition("\nend of trees")
    # The category names come last, so a file that is cut anywhere before them would lose them.
    _, whole, last = tail.partition("\nend of parameters")
    if not (end and whole) or (last.strip() and "pandas_categorical:" not in last):
        raise ValueError("it ends too soon")
    header, *sections = (_section(part) for part in body.split("\nTree="))
    if len(sections) != len(header.get("tree_sizes", "").split() or sections):
        raise ValueError("some trees are missing")
    objective, *options = header.get("objective", "custom").split()
    if objective not in ("binary", "cross_entropy"):
        raise wrong_objective("LightGBM", objective, "binary and cross_entropy")
    if any(section.get("is_linear") == "1" for section in sections):
        raise unsupported("This LightGBM model has linear trees")
    splits = [list(_splits(section)) for section in sections]
    found, notes = columns.of(header["feature_names"].split(" "))
    fields, codes = _fields(found, header, tail, [split for tree in splits for split in tree])
    builder = TreeBuilder()
    _add_trees(builder, sections, splits, codes)
    weight = float(dict(option.split(":") for option in options).get("sigmoid", 1))
    if "average_output" in header:
        weight /= len(sections)
    return ForeignModel("lightgbm", fields, builder.form(weight), notes=notes)


def _section(text: str) -> Section:
    return {key: value for key, _, value in (line.partition("=") for line in text.split("\n"))}


def _whole(section: Section, key: str) -> list[int]:
    return [int(word) for word in section.get(key, "").split()]


def _splits(section: Section) -> Iterator[_Split]:
    starts, words = _whole(section, "cat_boundaries"), _whole(section, "cat_threshold")
    thresholds = map(float, section.get("threshold", "").split())
    features, kinds = _whole(section, "split_feature"), _whole(section, "decision_type")
    for feature, threshold, kind in zip(features, thresholds, kinds, strict=True):
        members = None
        if kind & _CATEGORICAL:
            bits = enumerate(words[starts[int(threshold)] : starts[int(threshold) + 1]])
            members = frozenset(32 * w + b for w, word in bits for b in range(32) if word >> b & 1)
        yield _Split(feature, threshold, kind, members)


def _fields(
    columns: Sequence[pl.Series], header: Section, tail: str, splits: Sequence[_Split]
) -> tuple[tuple[Field, ...], dict[int, list[int]]]:
    """With each category field's codes, in the order of its categories."""
    ranges = zip(columns, header["feature_infos"].split(), strict=True)
    tested = {j: set[int]() for j, (_, seen) in enumerate(ranges) if seen[0] not in "[n"}
    for split in splits:
        if not 0 <= split.feature < len(columns):
            raise ValueError("a split tests no feature")
        if split.members is not None:
            tested.setdefault(split.feature, set()).update(split.members)
    named = _names(columns, tail, {*tested})
    fields, codes = [], {}
    for j, column in enumerate(columns):
        if names := named.get(j):
            fields.append(Field(name=column.name, kind="category", categories=names, unseen="gap"))
            codes[j] = list(range(len(names)))
        elif j in tested:
            field, codes[j] = coded_field(column, tested[j])
            fields.append(field)
        else:
            fields.append(number_field(column))
    return tuple(fields), codes


def _names(columns: Sequence[pl.Series], tail: str, coded: set[int]) -> dict[int, tuple[str, ...]]:
    """The file lists the names of each pandas category column, but not which columns those were.

    An ordered one is split as a number, and a column of plain codes has no list.
    """
    stated = re.search(r"^pandas_categorical:(.*)", tail, re.MULTILINE)
    lists = [tuple(map(str, names)) for names in (stated and json.loads(stated[1])) or ()]
    if not lists:
        return {}
    declared = re.search(r"^\[categorical_feature: ([\d,]+)\]", tail, re.MULTILINE)
    coded = coded | {*map(int, declared[1].split(",") if declared else ())}
    texts = {j for j, column in enumerate(columns) if holds_text(column)}

    def fits(j: int, names: tuple[str, ...]) -> bool:
        seen = {fold(text) for text in texts_of(columns[j])}
        return not (seen and names) or not seen.isdisjoint(map(fold, names))

    for guess in map(sorted, (coded, coded | texts, texts)):
        if len(guess) == len(lists) and all(map(fits, guess, lists)):
            return dict(zip(guess, lists, strict=True))
    raise unsupported(
        "This LightGBM model's lists of category names match no set of the data's columns",
        "Give each category column with the values that the model was trained on.",
    )


def _add_trees(
    builder: TreeBuilder,
    sections: Sequence[Section],
    splits: Sequence[Sequence[_Split]],
    codes: dict[int, list[int]],
) -> None:
    cuts = defaultdict(set)
    for split in (split for tree in splits for split in tree):
        if split.members is None and np.isfinite(split.threshold):
            cuts[split.feature].add(split.threshold)
    ordered = {feature: np.array(sorted(values)) for feature, values in cuts.items()}

    @cache
    def ranks(feature: int, gaps: int) -> int:
        return builder.column(_ranks(feature, ordered.get(feature, np.empty(0)), gaps))

    for section, tests in zip(sections, splits, strict=True):
        leaves = [float(word) for word in section["leaf_value"].split()]
        sides = _whole(section, "left_child"), _whole(section, "right_child")
        nodes: list[tuple[int, int, int, float, bool, float]] = []
        for split, *children in zip(tests, *sides, strict=True):
            left, right = (child if child >= 0 else len(tests) + ~child for child in children)
            if split.members is None:
                rank = np.searchsorted(ordered.get(split.feature, ()), split.threshold, "right")
                column, gap_left = (
                    ranks(split.feature, split.kind >> 2 & 3),
                    split.kind & _DEFAULT_LEFT,
                )
                cut = rank - 0.5 if np.isfinite(split.threshold) else split.threshold
                nodes.append((left, right, column, float(cut), bool(gap_left), 0.0))
            else:  # a gap goes with the categories that are not listed
                listed = [k for k, code in enumerate(codes[split.feature]) if code in split.members]
                nodes.append((right, left, builder.membership(split.feature, listed), 0.5, True, 0))
        nodes += [(-1, -1, 0, 0.0, False, value) for value in leaves]
        builder.add(Tree(*zip(*nodes, strict=True)))


def _ranks(feature: int, cuts: Floats, gaps: int) -> Curve:
    """How many of the cuts a value is above."""
    edges = np.nextafter(cuts, np.inf)
    if gaps == _ZERO_IS_A_GAP or (np.abs(cuts) <= _ZERO).any():
        edges = np.union1d(edges, [-_ZERO, np.nextafter(_ZERO, np.inf)])
    starts, at_zero = np.r_[-np.inf, edges], float(cuts.searchsorted(0.0))
    zero = np.nan if gaps == _ZERO_IS_A_GAP else at_zero
    levels = np.where(np.abs(starts) <= _ZERO, zero, cuts.searchsorted(starts))
    return Curve.steps(feature, edges, levels).with_gap(at_zero if gaps == _NO_GAPS else np.nan)
