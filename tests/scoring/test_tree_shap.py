from itertools import combinations
from math import factorial

import numpy as np
import pytest
import shap
import xgboost as xgb

from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.scoring.forms import tree_shap
from solvent.scoring.forms.trees import Tree, Trees
from solvent.training.learners import LEARNERS
from solvent.training.learners.xgboost import _trees
from tests.support import mixed_sample


def boosted(sample, depth, rounds=12, name="xgboost"):
    learner = LEARNERS[name]
    settings = {"max_depth": depth, "rounds": rounds, "learning_rate": 0.3}
    if name == "xgboost":
        settings["min_child_weight"] = 0
    return learner.fit(sample, learner.settings(**settings), 0)


def brute_force(predict, row, reference):
    """Shapley values from their definition."""
    count = len(row)

    def worth(players):
        mixed = reference.copy()
        mixed[:, list(players)] = row[list(players)]
        return predict(mixed).mean()

    values = np.zeros(count)
    for j in range(count):
        for size in range(count):
            share = factorial(size) * factorial(count - size - 1) / factorial(count)
            for others in combinations(set(range(count)) - {j}, size):
                values[j] += share * (worth((*others, j)) - worth(others))
    return values


def on_and_beside_splits(trees, row):
    """The row with a number put on a split, and on the floats to either side in both precisions."""
    rows = []
    for node in np.flatnonzero(trees.right)[:25]:
        field, at = trees.nodes["field"][node], trees.threshold[node]
        if field < 3 and abs(at) < 8:
            for exact in (at, np.float64(at)):
                for value in (np.nextafter(exact, -9), exact, np.nextafter(exact, 9)):
                    rows.append(np.where(np.arange(4) == field, value, row))
    return np.array(rows)


@pytest.mark.parametrize(
    ("name", "depth"),
    [*(("xgboost", d) for d in (1, 3, 8, 14)), ("symmetric", 3), ("symmetric", 8)],
)
def test_equals_brute_force_on_the_library_with_gaps_codes_and_categories(name, depth):
    sample = mixed_sample()
    fitted, reference = boosted(sample, depth, name=name), sample.x[100:130]
    edges = on_and_beside_splits(fitted.form.parts[0], sample.x[0])
    rows = np.vstack([sample.x[:12], edges[:12]])
    assert np.isnan(rows).any()
    assert (rows == -9).any()
    found = fitted.form.explainer(reference)(rows)
    expected = [brute_force(fitted.predict, row, reference) for row in rows]
    np.testing.assert_allclose(found.values, expected, atol=5e-6)
    assert found.base == pytest.approx(fitted.predict(reference).mean(), abs=1e-6)


def test_a_value_on_a_split_takes_the_branch_that_the_library_takes():
    sample = mixed_sample()
    fitted = boosted(sample, 4)
    rows = on_and_beside_splits(fitted.form.parts[0], sample.x[0])
    found = fitted.form.explainer(sample.x[:50])(rows)
    assert len(np.unique(found.output)) > 5
    np.testing.assert_allclose(found.output, fitted.predict(rows), atol=5e-6)
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), found.output, atol=5e-6)


def test_equals_the_shap_library():
    sample = mixed_sample()
    x = sample.x.astype(np.float32)
    booster = xgb.train(
        {"objective": "binary:logistic", "max_depth": 5}, xgb.DMatrix(x, sample.y), 30
    )
    identity = Encoder.of([Curve.line(j).with_gap(np.nan) for j in range(4)])
    ours = Trees.of(identity, _trees(booster)).explainer(sample.x[:80])(sample.x[80:])
    theirs = shap.TreeExplainer(booster, x[:80], feature_perturbation="interventional")
    np.testing.assert_allclose(ours.values, theirs.shap_values(x[80:]), atol=1e-5)


def test_trees_past_the_table_budget_give_the_same_values(monkeypatch):
    sample = mixed_sample()
    form = boosted(sample, 5).form
    tabled = form.explainer(sample.x[:40])(sample.x).values
    monkeypatch.setattr(tree_shap, "TABLE_BUDGET", form.parts[0].table_bytes // 2)
    np.testing.assert_allclose(form.explainer(sample.x[:40])(sample.x).values, tabled, atol=1e-6)


def random_tree(random, symmetric):
    """Up to nine levels, pruned anywhere, the root included."""
    node = np.arange(2 ** random.integers(2, 11) - 1)
    test = np.log2(node + 1).astype(int) if symmetric else node
    left = np.where((2 * node + 2 < len(node)) & (random.random(len(node)) < 0.8), 2 * node + 1, -1)
    column, threshold, side = random.integers([4, 3, 2], size=(len(node), 3))[test].T
    return Tree(
        left, 2 * node + 2, column, threshold - 0.5, side > 0, random.normal(size=len(node))
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_mixture_of_pruned_trees_equals_brute_force_on_a_plain_walk(seed):
    random = np.random.default_rng(seed)
    trees = [random_tree(random, symmetric=k % 3 > 0) for k in range(24)]
    x = random.choice([-1, 0, 1, 2, np.nan], size=(500, 4))

    def walk(rows):
        total = np.zeros(len(rows))
        for tree in trees:
            at = np.zeros(len(rows), int)
            while (inner := tree.left[at] >= 0).any():
                value = rows[np.arange(len(rows)), tree.column[at]]
                left = np.where(np.isnan(value), tree.missing_left[at], value < tree.threshold[at])
                at = np.where(inner, np.where(left, tree.left[at], tree.right[at]), at)
            total += tree.value[at]
        return total

    form = Trees.of(Encoder.of([Curve.line(j).with_gap(np.nan) for j in range(4)]), trees)
    explain = form.explainer(x[:20])
    found = explain(x)
    np.testing.assert_allclose(found.output, walk(x), atol=1e-12)
    expected = [brute_force(walk, row, x[:20]) for row in x[-2:]]
    np.testing.assert_allclose(found.values[-2:], expected, atol=1e-5)
    for count in (0, 1, 3, 33):
        np.testing.assert_array_equal(explain(x[:count]).values, found.values[:count])
        np.testing.assert_array_equal(form.value(x[:count]), found.output[:count])


def test_a_symmetric_tree_takes_one_table():
    (trees,) = boosted(mixed_sample(), 4, name="symmetric").form.parts
    assert trees.table_bytes == 12 * 2**4 * tree_shap.ROW_BYTES


def test_a_field_with_fifty_categories_is_one_player():
    sample = mixed_sample(3000, categories=50)
    fitted, reference = boosted(sample, 4, rounds=30), sample.x[:20]
    values = fitted.form.explainer(reference)(sample.x[50:51]).values
    np.testing.assert_allclose(
        values, [brute_force(fitted.predict, sample.x[50], reference)], atol=5e-6
    )
    assert values[0, 3] != 0


def chain(random, fields, depth):
    """A tree that splits again on one side only, as a leaf-wise booster's may."""
    node = np.arange(2 * depth + 1)
    left = np.where((node % 2 == 0) & (node < 2 * depth), node + 1, -1)
    column, value = random.integers(fields, size=len(node)), random.normal(size=len(node))
    return Tree(left, node + 2, column, np.full(len(node), -1.7), node % 4 == 0, value)


@pytest.mark.parametrize(("fields", "depth"), [(6, 20), (40, 30), (300, 60)])
def test_deep_trees_on_many_fields_equal_the_sum_over_their_leaves(fields, depth):
    random = np.random.default_rng(fields)
    trees, x = [chain(random, fields, depth) for _ in range(5)], random.normal(size=(5000, fields))
    form = Trees.of(Encoder.of([Curve.line(j) for j in range(fields)]), trees)
    row, reference, expected = x[0], x[1:151], np.zeros(fields)
    for tree in trees:
        for leaf in np.flatnonzero(tree.left < 0):
            path = np.arange(0, leaf, 2)

            def fails(values, tree=tree, path=path, leaf=leaf):
                return {
                    *tree.column[path][(values[tree.column[path]] < -1.7) != (path + 1 == leaf)]
                }

            losers = fails(row)
            for gainers in (found for found in map(fails, reference) if not found & losers):
                a, b, value = len(gainers), len(losers), tree.value[leaf] / len(reference)
                for j in gainers:
                    expected[j] += value * factorial(a - 1) * factorial(b) / factorial(a + b)
                for j in losers:
                    expected[j] -= value * factorial(a) * factorial(b - 1) / factorial(a + b)
    explain = form.explainer(reference)
    found = explain(x)
    np.testing.assert_allclose(found.values[0], expected, atol=1e-12)
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), found.output, atol=1e-10)
    np.testing.assert_array_equal(explain(x[-1:]).values, found.values[-1:])
