import numpy as np

from solvent.fields.curves import Curve, Encoder, weighted_sum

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


def test_a_weighted_sum_is_one_curve():
    weights = [0.5, -2, 3, 7, 11]
    merged = Encoder.of([weighted_sum(0, CURVES, weights)])
    np.testing.assert_allclose(merged(X)[:, 0], Encoder.of(CURVES)(X) @ weights)
