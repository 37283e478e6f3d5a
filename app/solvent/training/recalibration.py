"""Move a model's PDs to new outcomes: `logit pd′ = a + b · logit pd`, which keeps the ranking."""

from dataclasses import dataclass
from math import exp, log

import numpy as np

from solvent.errors import InputError
from solvent.scoring.bundle import Bundle
from solvent.scoring.forms.composite import Sum
from solvent.scoring.forms.cumulative import Cumulative
from solvent.stats.odds import log_loss, logit, sigmoid
from solvent.training.revising import with_threshold
from solvent.values import Floats

FEWEST, FEWEST_FOR_A_SLOPE = 10, 100
"""Of defaults, and of others. With fewer than a hundred, a slope is mostly noise."""


@dataclass(frozen=True)
class Recalibration:
    intercept: float
    slope: float
    rows: int
    defaults: int
    default_rate: float
    mean_pd: float
    """Before it."""

    @classmethod
    def fit(cls, y: Floats, log_odds: Floats, weight: Floats) -> "Recalibration":
        defaults = int(y.sum())
        if (fewer := min(defaults, len(y) - defaults)) < FEWEST:
            raise InputError(
                f"Recalibration needs {FEWEST} known defaults and as many others, and there are "
                f"{defaults:,} and {len(y) - defaults:,}. Wait for more outcomes, of both kinds."
            )
        a, b = _most_likely(y, log_odds, weight, free=2 if fewer >= FEWEST_FOR_A_SLOPE else 1)
        if b <= 0 or np.cov(y, log_odds, aweights=weight)[0, 1] <= 0:
            raise InputError(
                "On these outcomes a higher PD does not mean more defaults, which no recalibration "
                "can mend. Check which value marks a default, or train the model again."
            )
        rate, mean = (float(np.average(v, weights=weight)) for v in (y, sigmoid(log_odds)))
        return cls(a, b, len(y), defaults, rate, mean)

    def __str__(self) -> str:
        return (
            f"recalibrated on {self.rows:,} outcomes with {self.defaults:,} defaults: intercept "
            f"{self.intercept:.4f}, slope {self.slope:.4f}, mean PD {self.mean_pd:.2%} → "
            f"{self.default_rate:.2%}"
        )

    def moved(self, pd: Floats) -> Floats:
        return sigmoid(self.intercept + self.slope * logit(pd))

    def applied(self, bundle: Bundle, keep_labels: bool) -> Bundle:
        """With `keep_labels` the threshold moves too, as one that was chosen by rank must."""
        a, b, baseline, scale = self.intercept, self.slope, bundle.baseline, bundle.scale
        edges = tuple(self.moved(np.array(baseline.pd.edges, float)).tolist())
        steps = {
            name: summary.recalibrated(a, b)
            for name in ("strategy", "out_of_fold")
            if (summary := getattr(baseline, name)) is not None
        }
        if scale.whole_points:  # the points table stays, and the odds that points stand for move
            scale = scale.replace(pdo=scale.pdo / b, base_odds=exp(b * log(scale.base_odds) - a))
        moved = bundle.replace(
            form=Sum(parts=(bundle.form,), weights=(b,), intercept=a),
            threshold=float(self.moved(np.array([bundle.threshold]))[0]),
            scale=scale,
            baseline=baseline.replace(pd=baseline.pd.replace(edges=edges), **steps),
        )
        return moved if keep_labels else with_threshold(moved, bundle.threshold)


def require_recalibrable(bundle: Bundle) -> None:
    if isinstance(bundle.form, Cumulative):
        raise InputError(
            "--recalibrate is not for a lifetime model: its PDs over every horizon come from the "
            "same hazards, and would no longer agree. Train it again on the longer history."
        )


def _most_likely(y: Floats, log_odds: Floats, weight: Floats, free: int) -> tuple[float, float]:
    """Newton's method on the first `free` of the intercept and the slope."""
    design, found = np.column_stack([np.ones(len(y)), log_odds]), np.array([0.0, 1.0])
    for _ in range(100):
        pd, step, loss = sigmoid(design @ found), np.zeros(2), log_loss(y, design @ found, weight)
        x = design[:, :free]
        curvature = x.T @ (x * (weight * pd * (1 - pd))[:, None])
        step[:free] = np.linalg.lstsq(curvature, x.T @ (weight * (y - pd)))[0]
        while log_loss(y, design @ (found + step), weight) > loss + 1e-12:
            step /= 2
        found += step
        if np.abs(step).max() < 1e-10:
            return float(found[0]), float(found[1])
    raise InputError(
        "The PDs part these outcomes perfectly, so no slope fits them. Check that no field of "
        "these rows was recorded after the outcome."
    )
