"""Forms with sampled attributions, against Shapley values from their definition."""

import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest

from solvent.scoring.forms.base import EXACT, SAMPLED
from tests.scoring.test_tree_shap import brute_force
from tests.support import mixed_sample
from tests.training.fitting import fit, numbers

SAMPLE = mixed_sample()
COMPLETE = ~np.isnan(SAMPLE.x).any(axis=1) & (SAMPLE.x != -9).all(axis=1)
CASES = [
    ("rbf_svm", {"centres": 50}),
    ("knn", {}),
    ("lda", {}),
    ("network", {"steps": 200}),
    ("network", {"steps": 200, "layers": [12, 7, 5], "dropout": 0.3}),
    ("autoencoder_tree", {"steps": 200}),
    ("autoencoder_svm", {"steps": 200}),
]


@pytest.fixture(scope="module", params=CASES, ids=str)
def fitted(request):
    name, settings = request.param
    return fit(name, SAMPLE, **settings)


def test_every_order_gives_the_shapley_values_of_the_fitted_model(fitted):
    rows, reference = SAMPLE.x[:10], SAMPLE.x[~COMPLETE][20:21]
    assert not COMPLETE[:10].all()
    form = fitted.form.replace(orders=np.array(list(permutations(range(4)))))
    expected = [brute_force(fitted.predict, row, reference) for row in rows]
    np.testing.assert_allclose(form.explainer(reference)(rows).values, expected, atol=1e-8)


def test_the_stored_orders_come_close_and_add_up(fitted):
    rows, reference = SAMPLE.x[:8], SAMPLE.x[100:164]
    found = fitted.form.explainer(reference)(rows)
    expected = np.array([brute_force(fitted.predict, row, reference) for row in rows])
    steps = fitted.form.kind == "neighbours" or "trees" in fitted.form.model_dump_json()
    assert (
        np.abs(found.values - expected).mean() < (0.15 if steps else 0.03) * np.abs(expected).mean()
    )
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), found.output, atol=1e-12)
    np.testing.assert_allclose(found.output, fitted.predict(rows), atol=1e-8)


@pytest.mark.parametrize("count", [1, 7, 100])
def test_any_reference_adds_up_and_the_batch_changes_no_bit(fitted, count):
    explain, rows = fitted.form.explainer(SAMPLE.x[-count:]), SAMPLE.x[:30]
    together = explain(rows)
    assert together.base == pytest.approx(fitted.predict(SAMPLE.x[-count:]).mean(), abs=1e-8)
    np.testing.assert_allclose(
        together.base + together.values.sum(axis=1), together.output, atol=1e-10
    )
    np.testing.assert_array_equal(together.output, fitted.form.value(SAMPLE.x)[:30])
    np.testing.assert_array_equal(together.values, explain(rows[::-1]).values[::-1])
    np.testing.assert_array_equal(together.values[13], explain(rows[13:14]).values[0])


def test_a_field_that_equals_the_reference_gets_nothing(fitted):
    reference = SAMPLE.x[COMPLETE][:9]
    reference[:, 0] = SAMPLE.x[0, 0]
    assert fitted.form.explainer(reference)(SAMPLE.x[:1]).values[0, 0] == pytest.approx(
        0, abs=1e-15
    )


def test_lda_is_exact_on_complete_rows_only():
    fitted, reference = fit("lda", SAMPLE), SAMPLE.x[:64].copy()
    reference[np.random.default_rng(0).random(reference.shape) < 0.4] = np.nan
    found = fitted.form.explainer(reference)(SAMPLE.x)
    np.testing.assert_array_equal(found.method, np.where(COMPLETE, EXACT, SAMPLED))
    expected = [brute_force(fitted.predict, row, reference) for row in SAMPLE.x[COMPLETE][:5]]
    np.testing.assert_allclose(found.values[COMPLETE][:5], expected, atol=1e-10)


def test_lda_samples_every_row_where_the_reference_has_too_many_gaps():
    random = np.random.default_rng(0)
    sample = numbers(random.normal(size=(200, 20)), random.random(200) < 0.3)
    reference = np.where(np.arange(20) < 16, np.nan, sample.x[:8])
    found = fit("lda", sample).form.explainer(reference)(sample.x[:5])
    assert found.method == SAMPLED
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), found.output, atol=1e-12)


def test_lda_takes_a_gap_among_many_categories_for_one_more():
    sample = mixed_sample(3000, categories=50)
    sample.x[np.flatnonzero(sample.y)[::3], 3] = np.nan  # only defaults lack it
    fitted, rows = fit("lda", sample), np.array([[0, 0, 0, k] for k in (*range(50), np.nan)])
    assert fitted.form.value(rows).argmax() == 50
    np.testing.assert_allclose(fitted.form.value(rows), fitted.predict(rows))


def test_the_forms_import_no_learning_library():
    code = "import sys, solvent.scoring.forms; print({'sklearn', 'xgboost'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def walked(predict, row, walks, reference):
    """The mean credits along the same walks, from the model's output at each step."""
    credits = np.zeros(len(row))
    for order, source in zip(walks.orders, walks.sources, strict=True):
        taken = np.argsort(order) < np.arange(len(row) + 1)[:, None]
        credits[order] += np.diff(predict(np.where(taken, row, reference[source])))
    return credits / len(walks.orders)


@pytest.mark.parametrize("count", [1, 9, 150, 300])
@pytest.mark.parametrize("noise", [0, 1e-7, 1e-4, 1])
def test_neighbours_too_close_for_single_precision_are_told_apart(count, noise):
    random = np.random.default_rng(count)
    x = random.integers(3, size=(300, 6)) + noise * random.normal(size=(300, 6))
    fitted = fit("knn", numbers(x, random.random(300) < 0.3), neighbours=count)
    form, reference = fitted.form.replace(orders=fitted.form.orders[:4]), x[-4:]
    found, walks = form.explainer(reference)(x[:5]), form.walks(reference)
    expected = [walked(fitted.predict, row, walks, reference) for row in x[:5]]
    np.testing.assert_allclose(found.values, expected, atol=1e-10)
    np.testing.assert_allclose(form.value(x), fitted.predict(x), atol=1e-10)


def test_lda_gives_a_row_the_same_values_whichever_gaps_it_has_met_before():
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 8)) + random.normal(size=(200, 1))
    y, x = x[:, 0] > 1, np.where(random.random(x.shape) < 0.3, np.nan, x)
    fitted, reference = fit("lda", numbers(x, y)), x[-4:]
    form = fitted.form.replace(orders=fitted.form.orders[:4])
    gappy = x[np.isnan(x).any(axis=1)]
    values = form.explainer(reference)(gappy).values[-3:]
    np.testing.assert_array_equal(values, form.explainer(reference)(gappy[-3:]).values)
    expected = [walked(fitted.predict, row, form.walks(reference), reference) for row in gappy[-3:]]
    np.testing.assert_allclose(values, expected, atol=1e-10)
