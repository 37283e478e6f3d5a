"""The one scoring function, behind the service, the command line and MLflow."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np

from solvent.errors import BundleError
from solvent.fields.records import from_records
from solvent.fields.rows import Rows
from solvent.kernels import kernel
from solvent.notes import Note
from solvent.scoring.actions import Actions, Decider
from solvent.scoring.bundle import Bundle, Check
from solvent.scoring.forms.base import RESCALED, Attribution, Explainer
from solvent.scoring.policy import APPROVE
from solvent.scoring.reasons import Reasons
from solvent.stats.odds import LIMIT, bounded, sigmoid
from solvent.values import Bools, Floats, Ints

# Once it has freed a block this large, glibc keeps the memory of a part's arrays for the next
# part (see mallopt(3)). Faulting it in again would take a third of the time of a wide model.
np.empty(16 << 20, np.uint8)


@dataclass(frozen=True)
class Scores:
    """A result per row. Those of `rows.faults` are placeholders, never to be shown."""

    rows: Rows
    pd: Floats
    default: Bools
    grade: Ints
    points: Floats
    distance: Floats
    stress_score: Floats
    shap: Attribution | None
    reasons: Ints | None
    """Positions in `Scorer.wordings`."""
    warnings: dict[int, list[Note]]
    actions: Actions | None = None


class Scorer:
    def __init__(self, bundle: Bundle, name: str = "", version: int = 0, uid: str = "") -> None:
        self.bundle, self.name, self.version = bundle, name, version
        self.uid = uid
        """Tells this version from one of the same name and number in another registry."""
        self.schema = bundle.fields
        self.reasons = Reasons(bundle.fields, bundle.reference, bundle.reasons)
        policy = bundle.policy
        self.decider = Decider(policy, bundle.fields, bundle.scale) if policy else None
        self.wordings = self.reasons.table + (self.decider.reasons if self.decider else [])
        """Every reason that the model or its policy can give."""

    @classmethod
    def load(
        cls, folder: Path, name: str, version: int, uid: str = "", recipe: str | None = None
    ) -> "Scorer":
        """Load a bundle and check it, which also compiles or loads every kernel that it needs."""
        scorer = cls(Bundle.load(folder, recipe), name, version, uid)
        scorer.verify()
        return scorer

    @property
    def fitted(self) -> int:
        """The version that was trained or imported: this one, unless it is a revision."""
        return self.bundle.revision.fitted if self.bundle.revision else self.version

    def score(self, rows: Rows, explain: bool = True) -> Scores:
        bundle, x = self.bundle, rows.values
        shap = self.explain(x) if explain else None
        log_odds = shap.output if shap else self.log_odds(x)
        pd = sigmoid(log_odds)
        default = pd > bundle.threshold
        distance, points = bundle.boundary.distance(x), bundle.scale.points(log_odds)
        points = np.round(points) if bundle.scale.whole_points else points
        grade, flipped = bundle.scale.grade(pd), self._flipped(x, default)
        actions = self.decider(rows, pd, points, grade, default, flipped) if self.decider else None
        return Scores(
            rows=rows,
            pd=pd,
            default=default,
            grade=grade,
            points=points,
            distance=distance,
            stress_score=bundle.boundary.stress_score(distance),
            shap=shap,
            reasons=self._reasons(rows, shap.values, default, actions) if shap else None,
            warnings=self._warnings(rows, flipped),
            actions=actions,
        )

    def log_odds(self, x: Floats) -> Floats:
        return bounded(self.bundle.form.value(x))

    def pd(self, x: Floats) -> Floats:
        return sigmoid(self.log_odds(x))

    def explain(self, x: Floats) -> Attribution:
        shap = self._explainer(x)
        output = bounded(shap.output)
        cut = output != shap.output
        if not cut.any() and abs(shap.base) <= LIMIT:
            return shap
        base = min(max(shap.base, -LIMIT), LIMIT)
        cut |= base != shap.base
        total = shap.values.sum(axis=1)
        factor = np.divide(output - base, total, out=np.ones(len(x)), where=cut & (total != 0))
        method = np.maximum(shap.method, cut * RESCALED)
        return Attribution(output, base, shap.values * factor[:, None], method)

    def expectations(self, x: Floats) -> Check:
        shap, distance = self.explain(x).values, self.bundle.boundary.distance(x)
        return Check(rows=x, pd=self.pd(x), shap=shap, distance=distance)

    def verify(self) -> None:
        if (stored := self.bundle.check) is None:
            raise BundleError("The bundle has no rows to check it by.")
        found = self.expectations(stored.rows)
        for name in ("pd", "shap", "distance"):
            if not np.allclose(getattr(found, name), getattr(stored, name), rtol=1e-6, atol=1e-6):
                raise BundleError(f"The bundle does not reproduce its stored results ({name}).")
        self.score(from_records(self.schema, [{"features": self.schema.example}]))

    @cached_property
    def _explainer(self) -> Explainer:
        return self.bundle.form.explainer(self.bundle.reference)

    def _reasons(self, rows: Rows, shap: Floats, default: Bools, actions: Actions | None) -> Ints:
        if actions is None or self.decider is None:
            return self.reasons(rows, shap, default)
        reasons = self.reasons(rows, shap, default | (actions.action != APPROVE))
        self.decider.lead(actions, reasons, len(self.reasons.table))
        return reasons

    def _flipped(self, x: Floats, default: Bools) -> Ints:
        """The rows that would get the other label with typical values in their gaps."""
        at, filled = _filled(x, self.schema.typical)
        return at[(self.pd(filled) > self.bundle.threshold) != default[at]] if len(at) else at

    def _warnings(self, rows: Rows, flipped: Ints) -> dict[int, list[Note]]:
        if not len(flipped):
            return rows.warnings
        warnings, gaps = defaultdict(list, rows.warnings), np.isnan(rows.values[flipped])
        for row, absent in zip(flipped.tolist(), gaps.tolist(), strict=True):
            listed = ", ".join(compress(self.schema.names, absent))
            decided = Note("gaps_decide", f"{listed}: missing values decide the label")
            warnings[row] = [*warnings[row], decided]
        return warnings


@kernel
def _filled(x: Floats, typical: Floats) -> tuple[Ints, Floats]:
    """The rows that have gaps, and those rows with typical values in them."""
    at, filled, count = np.empty(len(x), np.int64), np.empty(x.shape), 0
    for row in range(len(x)):
        gaps = 0
        for j in range(x.shape[1]):
            gaps += np.isnan(x[row, j])
            filled[count, j] = typical[j] if np.isnan(x[row, j]) else x[row, j]
        at[count] = row
        count += gaps > 0
    return at[:count], filled[:count]
