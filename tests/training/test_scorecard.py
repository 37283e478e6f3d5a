"""A modeller's control of a scorecard: bins by hand, their size, merging and whole points."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2_contingency

from solvent.errors import InputError
from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.fields.frames import from_frame
from solvent.samples import SAMPLES
from solvent.scoring.tallies import as_additive
from solvent.training import encoding
from solvent.training.binned import BinnedLogistic
from solvent.training.linear import fit_linear
from tests.support import mixed_sample, train_on
from tests.training.fitting import fit, numbers, trained_on

CARD = {"learners": ["scorecard"]}


@pytest.mark.parametrize("held", [0, 1])
@pytest.mark.parametrize("linear", [False, True])
def test_the_sparse_solver_equals_newtons_method_on_the_dense_columns(linear, held):
    sample, knots = mixed_sample(), [-9, -1, 0, 0.5, 2]  # -9 is a special code too
    sample = replace(sample, weight=np.random.default_rng(1).random(len(sample)) * 2)

    def rises(j, _):
        if linear:
            return [Curve.through(j, knots[k : k + 2], [0, 1]) for k in range(4)]
        return [Curve.steps(j, [edge], [0, 1]) for edge in knots]

    curves = encoding.design(sample, rises)
    signs = [held if encoding.is_magnitude(curve) else 0 for curve in curves]
    ours = BinnedLogistic(sample, curves, signs).solve(2.0)
    dense = fit_linear(Encoder.of(curves)(sample.x), sample.y, sample.weight, 2.0, signs)
    np.testing.assert_allclose(np.append(*ours), np.append(*dense), atol=2e-3)


def test_bins_by_hand_are_the_bins_and_each_gets_its_own_default_rate():
    random = np.random.default_rng(0)
    x = random.random((4000, 1)).round(2)
    sample = numbers(x, random.random(4000) < 0.05 + 0.4 * x[:, 0])
    sample = replace(sample, fields=(sample.fields[0].replace(bins=(0.6, 0.8, 0.99)),))
    form = fit("scorecard", sample, penalty=1e-6, least_bin=0.2, merge_level=0.01).form
    assert form.terms.curves[0].edges == (0.6, 0.8, 0.99)
    at = np.digitize(x[:, 0], [0.6, 0.8, 0.99])
    rates = np.bincount(at, sample.y) / np.bincount(at)
    np.testing.assert_allclose(1 / (1 + np.exp(-form.value(x))), rates[at], atol=1e-3)


def test_bins_that_no_learner_uses_are_noted():
    sample = mixed_sample()
    sample = replace(sample, fields=(sample.fields[0].replace(bins=(0,)), *sample.fields[1:]))
    notes = trained_on(sample, model={"learners": ["logistic"]}).bundle.card.notes
    assert ("bins_unused", "a") in [(note.code, note.field) for note in notes]


@pytest.mark.parametrize("seed", range(3))
def test_no_bin_of_a_number_or_a_category_is_under_the_least_size(seed):
    sample = mixed_sample(seed=seed, categories=40)
    terms = fit("scorecard", sample, bins=30, least_bin=0.12).form.terms(sample.x)
    for j, field in enumerate(sample.fields):
        _, counts = np.unique(terms[field.ordinary(sample.x[:, j]), j], return_counts=True)
        assert len(counts) > 1
        assert counts.min() >= 0.12 * len(sample)


def test_neighbours_are_merged_until_each_pair_differs():
    random = np.random.default_rng(0)
    x = random.integers(8, size=(6000, 2)).astype(float)
    sample = numbers(x, random.random(6000) < 0.1 + 0.1 * (x[:, 0] >= 3) + 0.2 * (x[:, 0] >= 6))
    stepped, flat = fit("scorecard", sample, merge_level=0.001).form.terms.curves
    assert (stepped.edges, flat.edges) == ((3, 6), ())
    assert fit("scorecard", sample.columns([1]), merge_level=0.001).form.terms.curves[0].edges == ()


def test_bins_that_a_direction_makes_equal_are_one_bin():
    sample = mixed_sample()
    sample = replace(sample, fields=tuple(f.replace(direction=1) for f in sample.fields))
    for curve in fit("scorecard", sample).form.terms.curves:
        assert (np.diff(curve.levels) > 0).all()


def test_whole_points_add_up_by_hand_and_give_the_served_pd():
    frame = SAMPLES["mortgage"](rows=2000).frame
    exact, whole = (train_on(frame, model=CARD, scale={"whole_points": on}) for on in (False, True))
    card, category = as_additive(whole.bundle.form), frame.select(pl.col(pl.String)).columns[-1]
    per_point = np.log(2) / 20
    for curve in card.terms.curves:
        points = np.array([*curve.levels, *curve.code_values, curve.missing]) / per_point
        np.testing.assert_allclose(points, points.round(), atol=1e-9)

    new = frame.head(50).with_columns(pl.lit("never seen").alias(category))
    rows = from_frame(whole.scorer.schema, pl.concat([frame, new]))
    scores = whole.scorer.score(rows)
    np.testing.assert_array_equal(scores.points, scores.points.round())
    np.testing.assert_allclose(scores.pd, 1 / (1 + 50 * 2 ** ((scores.points - 600) / 20)))
    moved = scores.points - exact.scorer.score(rows).points
    assert abs(moved.mean()) < 0.6
    assert np.abs(moved).max() < len(card.terms.curves) / 2 + 1


@pytest.mark.parametrize(
    "model", [{"learners": ["auto"]}, CARD | {"settings": {"scorecard": {"shape": "linear"}}}]
)
def test_whole_points_are_refused_without_bins(model):
    with pytest.raises(InputError, match="Whole points need a model of bins"):
        trained_on(mixed_sample(), model=model, scale={"whole_points": True})


def test_a_pair_merges_exactly_where_scipys_chi_squared_test_cannot_tell_it_apart():
    x, y = np.repeat([0.0, 0, 1, 1], [90, 10, 80, 20]), np.repeat([0, 1, 0, 1], [90, 10, 80, 20])
    p = chi2_contingency([[90, 10], [80, 20]], correction=False).pvalue
    forms = (fit("scorecard", numbers(x[:, None], y), merge_level=p * k).form for k in (0.99, 1.01))
    assert [form.terms.curves[0].edges for form in forms] == [(), (1,)]
