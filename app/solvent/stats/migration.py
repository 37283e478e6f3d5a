"""How borrowers moved between grades from one period to the next."""

import numpy as np
from scipy.special import bdtr

from solvent.stats.auc import NotEvaluableError
from solvent.stats.lights import AMBER_P, Light, light_of
from solvent.values import Frozen, Ints


class Migration(Frozen):
    counts: list[list[int]]
    """A row for each earlier grade, and a column for each later one."""
    borrowers: int
    upgraded: float
    downgraded: float
    """Shares of the borrowers. A downgrade is a move to a riskier grade."""

    @classmethod
    def of(cls, before: Ints, after: Ints, grades: int) -> "Migration":
        if not len(before):
            raise NotEvaluableError("no borrower was also scored in the period before")
        counts = np.bincount((before - 1) * grades + after - 1, minlength=grades**2)
        return cls(
            counts=counts.reshape(grades, grades).tolist(),
            borrowers=len(before),
            upgraded=float(np.mean(after < before)),
            downgraded=float(np.mean(after > before)),
        )

    @property
    def light(self) -> Light:
        """Amber where downgrades lead by a fifth of the borrowers, and by a sign test."""
        up, down = (round(share * self.borrowers) for share in (self.upgraded, self.downgraded))
        return light_of(down - up > 0.2 * self.borrowers and bdtr(up, up + down, 0.5) < AMBER_P)
