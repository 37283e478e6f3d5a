"""What each cut-off would approve, and what that would earn."""

from typing import NamedTuple

import numpy as np

from solvent.stats.odds import logit, sigmoid
from solvent.values import Floats, Frozen

STEPS = 200
"""An approval rate is met to half a percent."""
_ROUNDING = 1e-9


class StrategyLine(NamedTuple):
    """Of those with a PD up to `cut_off`. Profits are for each applicant, approved or not."""

    cut_off: float
    approval_rate: float
    bad_rate: float
    mean_pd: float
    profit: float
    expected_profit: float


class Strategy(Frozen):
    """A population in steps of rising PD. Each figure is a share of it, up to and with its step."""

    cut_offs: Floats
    approved: Floats
    bad: Floats
    expected_bad: Floats
    estimated: bool = False
    """Some of `bad` is PDs, in place of outcomes that are not known."""

    @classmethod
    def of(cls, y: Floats, pd: Floats, weight: Floats | None = None) -> "Strategy":
        """`y` is NaN where the outcome is not known."""
        order, unknown = np.argsort(pd, kind="stable"), np.isnan(y)
        y, pd = np.where(unknown, pd, y)[order], pd[order]
        weight = np.ones(len(pd)) if weight is None else weight[order]
        approved, bad, expected = np.cumsum([weight, weight * y, weight * pd], axis=1)
        total, rates = approved[-1], np.arange(1, STEPS + 1) / STEPS
        cut_offs = np.unique(pd[np.searchsorted(approved / total, rates - _ROUNDING)])
        last = np.searchsorted(pd, cut_offs, "right") - 1
        return cls(
            cut_offs=cut_offs,
            approved=approved[last] / total,
            bad=bad[last] / total,
            expected_bad=expected[last] / total,
            estimated=bool(unknown.any()),
        )

    def cut_off(self, approval_rate: float) -> float:
        """The lowest step's PD that approves at least this share."""
        return float(self.cut_offs[np.searchsorted(self.approved, approval_rate - _ROUNDING)])

    def line(self, cut_off: float, gain: float, loss: float) -> StrategyLine:
        """Exact on a step, and interpolated between two."""
        approved, bad, expected = self._up_to(cut_off)
        bad_rate, mean_pd = (share / approved if approved else np.nan for share in (bad, expected))
        profit, hoped = (gain * (approved - share) - loss * share for share in (bad, expected))
        return StrategyLine(cut_off, approved, bad_rate, mean_pd, profit, hoped)

    def rates(self, threshold: float) -> tuple[float, float]:
        """The sensitivity and the specificity."""
        (approved, missed, _), bad = self._up_to(threshold), float(self.bad[-1])
        return 1 - missed / bad, (approved - missed) / (1 - bad)

    @property
    def has_both_outcomes(self) -> bool:
        return bool(0 < self.bad[-1] < 1)

    def _up_to(self, cut_off: float) -> tuple[float, ...]:
        return tuple(
            float(np.interp(cut_off, np.r_[0, self.cut_offs], np.r_[0, shares]))
            for shares in (self.approved, self.bad, self.expected_bad)
        )

    def as_rows(self) -> tuple[Floats, Floats, Floats]:
        """Outcomes, PDs and weights: each step as one default and one other."""
        bad, good = (np.diff(s, prepend=0).clip(0) for s in (self.bad, self.approved - self.bad))
        return np.repeat([1.0, 0.0], len(bad)), np.tile(self.cut_offs, 2), np.r_[bad, good]

    def recalibrated(self, intercept: float, slope: float) -> "Strategy":
        """The old outcomes no longer hold, so the new PDs stand in for them."""
        shares = np.diff(self.approved, prepend=0)
        means = np.diff(self.expected_bad, prepend=0) / shares
        expected = np.cumsum(shares * sigmoid(intercept + slope * logit(means)))
        cut_offs = sigmoid(intercept + slope * logit(self.cut_offs))
        return self.replace(cut_offs=cut_offs, bad=expected, expected_bad=expected, estimated=True)
