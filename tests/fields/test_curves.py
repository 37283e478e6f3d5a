import numpy as np
import pytest

from solvent.fields.curves import Curve, weighted_sum
from solvent.fields.encoder import Encoder

X = np.array([[-5.0], [0], [0.5], [1], [2], [3], [7], [98], [np.nan]])
CURVES = [
    Curve.through(0, [0, 1, 3], [10, 20, 0]).filled(-1, [98]),
    Curve.steps(0, [1, 3], [1, 2, 3]),
    Curve.line(0, 1, 2),
    Curve.flag(0, 98),
    Curve.flag(0, np.nan),
]


def test_worked_values():
    assert Encoder.of(CURVES)(X).T.tolist() == [
        [10, 10, 15, 20, 10, 0, 0, -1, -1],
        [1, 1, 1, 2, 2, 3, 3, 3, 0],
        [-3, -0.5, -0.25, 0, 0.5, 1, 3, 48.5, 0],
        [0, 0, 0, 0, 0, 0, 0, 1, 0],
        [0, 0, 0, 0, 0, 0, 0, 0, 1],
    ]


def test_every_way_of_evaluating_agrees_with_the_definition():
    """Many segments are searched, and few are all tried; a code is one number wide."""
    random = np.random.default_rng(0)
    edges = np.arange(-20.0, 20)
    long = Curve.through(1, edges, random.normal(size=40)).filled(7.5, [3, 0, 4, 2.5, -99, 99])
    curves = [*CURVES, long, Curve.lookup(1, random.normal(size=9)).filled(np.nan, [2])]
    points = np.concatenate([edges, [2.5, -99, 98, 99, np.nan]])
    beside = [np.nextafter(points[points != 0], side) for side in (-999, 999)]
    points = np.concatenate([points, *beside, [-1e-300, 1e-300]])
    x, encoder = np.column_stack([points, points]), Encoder.of(curves)
    expected = np.array([[curve.at(point) for curve in curves] for point in points])
    np.testing.assert_array_equal(encoder(x), expected)
    np.testing.assert_array_equal([encoder(row[None])[0] for row in x], expected)
    np.testing.assert_allclose(encoder.total(x, 1.0), 1 + expected.sum(axis=1))
    blocks = encoder.blocks(x, 32).transpose(0, 2, 1).reshape(-1, len(curves))
    np.testing.assert_array_equal(blocks[: len(x)], expected.astype(np.float32))


@pytest.mark.parametrize("odd", [-1e9, -3, -2, -1, 1e300, np.nan, 7.5, -1e-300])
def test_many_categories_are_looked_up_as_the_definition_has_them(odd):
    random = np.random.default_rng(0)
    curves = [
        Curve.lookup(0, random.normal(size=60)).filled(4.0, [-1]),
        *(Curve(0).filled(1.0, range(top, -1, -2)) for top in range(28, 60)),
        Curve.steps(0, np.arange(30) * 2 - 0.5, random.normal(size=31)),
        Curve.steps(0, np.arange(30) * 2 - 9, random.normal(size=31)),
    ]
    x = np.append(np.arange(62.0), odd)[:, None]
    expected = [[curve.at(value) for curve in curves] for value in x[:, 0]]
    np.testing.assert_array_equal(Encoder.of(curves)(x), expected)


def test_a_weighted_sum_is_one_curve():
    weights = [0.5, -2, 3, 7, 11]
    merged = Encoder.of([weighted_sum(0, CURVES, weights)])
    np.testing.assert_allclose(merged(X)[:, 0], Encoder.of(CURVES)(X) @ weights)


@pytest.mark.parametrize("width", [1, 4, 11, 24])
@pytest.mark.parametrize(("rows", "size"), [(5, 32), (128, 128), (300, 448), (515, 448)])
def test_any_count_of_rows_and_curves_gives_the_definition(width, rows, size):
    random = np.random.default_rng(0)
    x = np.where(random.random((rows, width)) < 0.1, np.nan, random.normal(size=(rows, width)))
    curves = [
        Curve.steps(int(j), np.sort(random.normal(size=k)), random.normal(size=k + 1))
        for k, j in enumerate(random.permutation(width))
    ]
    expected = np.array([[curve.at(row[curve.field]) for curve in curves] for row in x])
    encoder = Encoder.of(curves)
    np.testing.assert_array_equal(encoder(x), expected)
    by_field = expected[:, np.argsort(encoder.fields)]
    np.testing.assert_array_equal(encoder.total(x, 0.0), by_field.cumsum(axis=1)[:, -1])
    blocks = encoder.blocks(x, size).transpose(0, 2, 1).reshape(-1, width)
    np.testing.assert_array_equal(blocks[:rows], expected.astype(np.float32))
    assert not blocks[rows:].any()
