"""The class-balanced linear SVM that gives every model its stress score."""

from dataclasses import dataclass

import numpy as np

from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.scoring.boundary import Boundary
from solvent.scoring.forms.additive import Additive
from solvent.stats.threshold import g_mean_threshold
from solvent.training import encoding
from solvent.training.directions import direction_of
from solvent.training.linear import fit_linear
from solvent.training.sample import Sample
from solvent.values import Floats, Ints

_MOST_ROWS = 20_000
"""Of each class. A plane gains nothing from more, and the fit's time stops growing."""
_FAR_FENCE = 20.0
"""For outliers that point away from their row's outcome, in IQRs.

The served plane is not clipped, so the fit must feel them: a failing bank with negative equity
has a huge return on equity. Clipped as closely as the rest, it would be ranked safest of all.
"""


@dataclass(frozen=True)
class Hyperplane:
    """An SVM's score, which rises with risk."""

    curves: list[Curve]
    weights: Floats
    intercept: float
    scales: Floats

    @property
    def form(self) -> Additive:
        return Additive.of(self.curves, self.weights, self.intercept, len(self.scales))

    def plus(self, lines: Additive, weight: float) -> "Hyperplane":
        """The plane whose score is this one's and a multiple of some straight lines."""
        curves = lines.terms.curves
        return Hyperplane(
            [*self.curves, *curves],
            np.append(self.weights, np.full(len(curves), weight)),
            self.intercept + weight * lines.intercept,
            self.scales,
        )

    def boundary(self, sample: Sample, weight: Floats, cut: float | None = None) -> Boundary:
        """The plane on which the score is `cut`: by default, the cut-off of best G-mean."""
        score = self.form.value(sample.x)
        cut = g_mean_threshold(sample.y, score, weight) if cut is None else cut
        slopes = np.zeros(len(self.scales))
        for curve, w in zip(self.curves, self.weights, strict=True):
            slopes[curve.field] -= w * curve.slopes[0] * self.scales[curve.field]
        norm = float(np.linalg.norm(slopes) or np.linalg.norm(self.weights) or 1.0)
        shares = (np.arange(1000) + 0.5) / 1000
        return Boundary(
            plane=Additive.of(self.curves, -self.weights, cut - self.intercept, len(slopes)),
            weights=slopes,
            scales=self.scales,
            norm=norm,
            floors={
                j: field.floor
                for j, field in enumerate(sample.fields)
                if field.floor is not None and not field.derived
            },
            reference=np.quantile(
                (cut - score) / norm, shares, weights=weight, method="inverted_cdf"
            ),
        )


@dataclass(frozen=True)
class Design:
    """The columns that the SVM is fitted on."""

    curves: list[Curve]
    z: Floats
    """Outliers are clipped here alone, so the score stays linear in the user's values."""
    signs: Ints
    weight: Floats
    scales: Floats

    @classmethod
    def of(cls, sample: Sample, scale: bool = True) -> "Design":
        scales, spreads = np.ones(len(sample.fields)), {}

        def line(j: int, values: Floats) -> list[Curve]:
            centre, spread = encoding.centre_and_scale(values)
            scales[j] = spread if scale else 1.0
            spreads[j] = spread / scales[j]
            return [Curve.line(j, centre, scales[j])]

        curves = encoding.design(sample, line, macro=True)
        lines = [(curve.field, encoding.is_magnitude(curve)) for curve in curves]
        spread = np.array([spreads[j] if is_line else 1.0 for j, is_line in lines])
        signs = np.array([direction_of(sample, j) if is_line else 0 for j, is_line in lines])
        z = Encoder.of(curves)(sample.x)
        misleading = z * signs * (2 * sample.y[:, None] - 1) < 0
        fence = spread * np.where(misleading, _FAR_FENCE, encoding.FENCE)
        z.clip(-fence, fence, out=z)
        return cls(curves, z, signs, sample.balanced_weights(), scales)


def fit_hyperplane(
    sample: Sample, cost: float = 1.0, scale: bool = True, seed: int = 0
) -> Hyperplane:
    sample = sample.thinned(_MOST_ROWS, seed)
    design = Design.of(sample, scale)
    weights, intercept = fit_linear(
        design.z, sample.y, design.weight, 1 / cost, design.signs.tolist(), "squared_hinge"
    )
    return Hyperplane(design.curves, weights, intercept, design.scales)
