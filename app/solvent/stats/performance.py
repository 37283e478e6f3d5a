"""How well PDs did on rows whose outcome is known."""

import numpy as np

from solvent.stats.auc import auc
from solvent.stats.odds import log_loss, logit
from solvent.stats.threshold import cuts
from solvent.values import Floats, Frozen


class Confusion(Frozen):
    """Weighted counts at one threshold, where a positive is a default."""

    true_positives: float
    false_negatives: float
    false_positives: float
    true_negatives: float

    @classmethod
    def at(
        cls, y: Floats, pd: Floats, threshold: float, weight: Floats | None = None
    ) -> "Confusion":
        cells = np.bincount((2 * y + (pd > threshold)).astype(int), weight, 4).tolist()
        tn, fp, fn, tp = cells
        return cls(true_positives=tp, false_negatives=fn, false_positives=fp, true_negatives=tn)

    @property
    def sensitivity(self) -> float:
        return self.true_positives / (self.true_positives + self.false_negatives)

    @property
    def specificity(self) -> float:
        return self.true_negatives / (self.true_negatives + self.false_positives)

    @property
    def g_mean(self) -> float:
        return float(np.sqrt(self.sensitivity * self.specificity))

    @property
    def accuracy(self) -> float:
        right = self.true_positives + self.true_negatives
        return right / (right + self.false_positives + self.false_negatives)

    @property
    def precision(self) -> float | None:
        """Undefined where no row is labelled a default."""
        labelled = self.true_positives + self.false_positives
        return self.true_positives / labelled if labelled else None

    @property
    def f1(self) -> float:
        wrong = self.false_positives + self.false_negatives
        return 2 * self.true_positives / (2 * self.true_positives + wrong)


class Performance(Frozen):
    rows: int
    defaults: int
    auc: float
    auc_low: float
    auc_high: float
    ks: float
    brier: float
    log_loss: float
    mean_pd: float
    default_rate: float
    sensitivity: float
    specificity: float
    g_mean: float

    @classmethod
    def of(
        cls, y: Floats, pd: Floats, threshold: float, weight: Floats | None = None
    ) -> "Performance":
        area, curve = auc(y, pd, weight), cuts(y, pd, weight)
        confusion = Confusion.at(y, pd, threshold, weight)
        return cls(
            rows=len(y),
            defaults=int(y.sum()),
            auc=area.value,
            auc_low=area.interval[0],
            auc_high=area.interval[1],
            ks=float(np.abs(curve.sensitivity + curve.specificity - 1).max()),
            brier=float(np.average((pd - y) ** 2, weights=weight)),
            log_loss=log_loss(y, logit(pd), weight),
            mean_pd=float(np.average(pd, weights=weight)),
            default_rate=float(np.average(y, weights=weight)),
            sensitivity=confusion.sensitivity,
            specificity=confusion.specificity,
            g_mean=confusion.g_mean,
        )
