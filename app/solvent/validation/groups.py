"""Figures for each segment, and adverse impact on each protected group."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from solvent.fields.frames import entity_numbers
from solvent.fields.numbers import to_numbers
from solvent.fields.schema import fold
from solvent.stats.auc import Auc, NotEvaluableError, auc, or_reason
from solvent.stats.fairness import ImpactRatio, adverse_impact
from solvent.stats.grades import GradeTest, group_test
from solvent.stats.proportions import Proportion
from solvent.training.assembly import Trained
from solvent.training.candidate import Candidate
from solvent.training.data.inference import holds_numbers
from solvent.validation.profile import FEWEST
from solvent.values import Bools, Ints

_MOST_GROUPS, _MOST_VALUES = 30, 10
_REST, _MISSING = "(all others)", "(missing)"
_FEWEST_AS_REFERENCE, _FEWEST_OF_A_CLASS = 30, 5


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


def impacts(
    sizes: Mapping[str, int], approvals: Mapping[str, Proportion]
) -> dict[str, ImpactRatio | str | None]:
    """Against the most approved group, of those that are named and not tiny. That one has None."""
    least = max(_FEWEST_AS_REFERENCE, 0.02 * sum(sizes.values()))
    named = [name for name in sizes if name not in (_REST, _MISSING)]
    large = [name for name in named if sizes[name] >= least]
    best = max(large or named, key=lambda name: approvals[name].rate, default=None)

    def impact(name: str) -> ImpactRatio | str | None:
        if best is None or len(sizes) < 2:
            return f"it needs two groups of {FEWEST} rows or more"
        if name == best:
            return None
        return or_reason(lambda: adverse_impact(approvals[name], approvals[best]))

    return {name: impact(name) for name in sizes}


def segment_rows(column: pl.Series) -> dict[str, Bools]:
    """Each group's rows. A number with many values, such as an age, is cut at its quintiles."""
    if holds_numbers(column) and len(np.unique(numbers := to_numbers(column)[0])) > _MOST_VALUES:
        known = ~np.isnan(numbers)
        edges = np.unique(np.quantile(numbers[known], [0.2, 0.4, 0.6, 0.8], method="lower"))
        names = [f"over {a:g}, up to {b:g}" for a, b in pairwise(edges)]
        names = [f"up to {edges[0]:g}", *names, f"over {edges[-1]:g}", _MISSING]
        at = np.where(known, edges.searchsorted(numbers), len(names) - 1)
    else:
        texts = (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
        texts = texts.fill_null("")
        keys = {text: fold(text) for text in texts.unique().sort()}
        spelled = {key: text.strip() or _MISSING for text, key in keys.items()}
        places = {key: k for k, key in enumerate(sorted(spelled))}
        names = [spelled[key] for key in places]
        at = texts.replace_strict({text: places[key] for text, key in keys.items()}).to_numpy()
    counts = np.bincount(at)
    shown = [k for k in np.argsort(-counts, kind="stable")[:_MOST_GROUPS] if counts[k] >= FEWEST]
    members = {names[k]: at == k for k in sorted(shown)}
    rest = ~np.isin(at, shown)
    return members | ({_REST: rest} if rest.sum() >= FEWEST else {})
