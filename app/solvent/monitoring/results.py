"""What monitoring finds. A statistic that is not evaluable is null, and a grey finding says why."""

from solvent.scoring.policy import Action
from solvent.stats.grades import GradeTest
from solvent.stats.lights import Finding, Light
from solvent.stats.migration import Migration
from solvent.values import Frozen


class Drift(Frozen):
    psi: float | None
    noise: float | None
    """The PSI that unchanged samples of this size stay under 95% of the time."""
    light: Light


class FieldDrift(Drift):
    name: str
    missing: float
    missing_in_training: float
    unseen: float
    """The share of borrowers with a category that training never saw."""


class Ranking(Frozen):
    auc: float
    low: float
    high: float
    initial: float
    implied: float
    """The AUC to expect among these borrowers, if their PDs are right."""
    p: float
    """Of the hypothesis that the AUC has not fallen below the initial one, taken as exact."""


class Challenge(Frozen):
    """A challenger beside this version, on the borrowers whom both scored."""

    version: int
    borrowers: int
    mean_pd: float
    challenger_mean_pd: float
    outcomes: int
    auc: float | None = None
    challenger_auc: float | None = None
    p: float | None = None
    """DeLong's, two-sided."""


class Actioned(Frozen):
    """The decisions that the service gave one action, or those of them that a person changed."""

    action: Action
    overridden_to: Action | None = None
    decisions: int
    rate: float
    """Of all the period's decisions or, for overrides, of those with this `action`."""
    outcomes: int
    defaults: int
    default_rate: float | None
    expected_rate: float | None
    """The mean PD of those with an outcome."""


class Period(Frozen):
    """One version in one period."""

    period: str
    version: int
    light: Light
    findings: list[Finding]
    decisions: int
    borrowers: int
    outcomes: int
    """The borrowers whose outcome is known. Back-tests use no others."""
    defaults: int
    mean_pd: float
    score: Drift
    fields: list[FieldDrift]
    grade_counts: list[int]
    concentration: float | None
    migration: Migration | None
    ranking: Ranking | None
    calibration: GradeTest | None
    """All the grades together, as grade 0."""
    grades: list[GradeTest]
    challengers: list[Challenge]
    actions: tuple[Actioned, ...] = ()
    """Before any override. These three count stored decisions, and a file has none."""
    overrides: tuple[Actioned, ...] = ()
    override_rate: float | None = None


class Current(Finding):
    period: str


class Monitoring(Frozen):
    model: str
    version: int
    """The version that `light` and `findings` are about."""
    light: Light
    findings: list[Current]
    notes: list[str]
    periods: list[Period]
    """The oldest first."""
