"""Figures for each segment, and adverse impact on each protected group."""

from dataclasses import dataclass, replace

from solvent.fields.frames import entity_numbers
from solvent.stats.auc import Auc, NotEvaluableError, auc, or_reason
from solvent.stats.fairness import ImpactRatio
from solvent.stats.grades import GradeTest, group_test
from solvent.stats.proportions import Proportion
from solvent.training.assembly import Trained
from solvent.training.candidate import Candidate
from solvent.validation.segments import impacts, segment_rows
from solvent.values import Bools, Ints

_FEWEST_OF_A_CLASS = 5


@dataclass(frozen=True)
class Group:
    name: str
    calibration: GradeTest
    auc: Auc | str
    approved: int
    """Rows that are labelled non-default, or that a policy's cut-off approves."""
    approval: Proportion
    impact: ImpactRatio | str | None = None
    """None for the reference group."""


@dataclass(frozen=True)
class Breakdown:
    column: str
    groups: list[Group]


def entities_of(candidate: Candidate) -> Ints | None:
    """Whose each evaluation row is, where the data says."""
    column = candidate.dataset.recipe.data.id
    return entity_numbers(candidate.evaluation.context[column]) if column else None


def breakdown(trained: Trained, column: str) -> Breakdown:
    judged, policy = trained.candidate.evaluation, trained.bundle.policy
    threshold = policy.approve if policy else trained.bundle.threshold
    entities = entities_of(trained.candidate)

    def group(name: str, at: Bools) -> Group:
        y, pd, weight = judged.sample.y[at], judged.pd[at], judged.weight[at]
        approved = (pd <= threshold).astype(float)

        def area() -> Auc:
            if min(y.sum(), len(y) - y.sum()) < _FEWEST_OF_A_CLASS:
                raise NotEvaluableError(f"under {_FEWEST_OF_A_CLASS} defaults or non-defaults")
            return auc(y, pd, weight)

        whose, share = None if entities is None else entities[at], Proportion.of(approved, weight)
        test = group_test(y, pd, weight, len(members), entities=whose)
        return Group(name, test, or_reason(area), int(approved.sum()), share)

    members = segment_rows(judged.context[column])
    return Breakdown(column, [group(name, at) for name, at in members.items()])


def with_impact(found: Breakdown) -> Breakdown:
    sizes = {group.name: group.calibration.rows for group in found.groups}
    ratios = impacts(sizes, {group.name: group.approval for group in found.groups})
    return replace(found, groups=[replace(g, impact=ratios[g.name]) for g in found.groups])
