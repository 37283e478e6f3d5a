"""The model against a score that the lender has already, on the same rows."""

from dataclasses import dataclass

import numpy as np

from solvent.fields.numbers import to_numbers
from solvent.stats.auc import Auc, Difference, NotEvaluableError, auc, delong, or_reason
from solvent.stats.roc import Roc, roc
from solvent.training.candidate import Evaluation


@dataclass(frozen=True)
class Incumbent:
    rows: int
    """The evaluation rows that have a score. Both AUCs are on these."""
    unscored: int
    rises_with_risk: bool
    """As a PD does; points fall."""
    ours: Auc
    theirs: Auc
    roc: Roc
    difference: Difference | str
    """The model's AUC less the score's."""


def incumbent_of(judged: Evaluation, column: str) -> Incumbent:
    score, unread = to_numbers(judged.context[column])
    known = np.isfinite(score)
    if unread.sum() > known.sum():
        raise NotEvaluableError("it does not hold numbers; give a rating's place on its scale")
    if not known.any():
        raise NotEvaluableError("it is empty on these rows")
    y, pd, weight = judged.sample.y[known], judged.pd[known], judged.weight[known]
    rises = auc(y, score[known], weight).value >= 0.5
    risk = score[known] if rises else -score[known]
    return Incumbent(
        rows=len(y),
        unscored=len(score) - len(y),
        rises_with_risk=rises,
        ours=auc(y, pd, weight),
        theirs=auc(y, risk, weight),
        roc=roc(y, risk, weight),
        difference=or_reason(lambda: delong(y, pd, risk, weight)),
    )
