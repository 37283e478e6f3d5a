"""Everything that the validation report says about a trained model, as numbers."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from solvent.scoring.boundary import Equation
from solvent.stats.auc import auc
from solvent.training.assembly import Trained
from solvent.validation.accuracy import Accuracy, accuracy_of
from solvent.validation.effects import Effects, effects_of
from solvent.validation.groups import Breakdown, breakdown, with_impact
from solvent.validation.leakage import TooGood, too_good
from solvent.validation.points import PointsTable, points_table
from solvent.validation.profile import Profile, profile_of, rare_terms

_MOST_COMPARED = 5_000


@dataclass(frozen=True)
class StressEvidence:
    equation: Equation
    auc: float
    rows: int
    agreement: float
    """The share of `rows` whose side of the boundary agrees with their label."""


@dataclass(frozen=True)
class Evidence:
    trained: Trained
    fingerprint: str
    """The SHA-256 of the bundle's manifest, which holds the checksums of its files."""
    repeated: bool
    """Whether evaluation rows share entities, or are copies of each other."""
    imported: bool
    """Whether the model was fitted elsewhere, perhaps on these very rows."""
    profile: Profile
    accuracy: Accuracy
    too_good: TooGood | None
    effects: Effects
    points: PointsTable | None
    stress: StressEvidence
    coefficients: dict[str, list[dict[str, Any]]]
    """By member."""
    segments: list[Breakdown]
    protected: list[Breakdown]


def gather(trained: Trained) -> Evidence:
    data, groups = trained.candidate.dataset.recipe.data, trained.candidate.evaluation.sample.groups
    effects, rare = effects_of(trained), rare_terms(trained.candidate.dataset.train)
    accuracy = accuracy_of(trained)
    return Evidence(
        trained=trained,
        fingerprint=hashlib.sha256(trained.bundle.pack()["manifest.json"]).hexdigest(),
        repeated=int(np.count_nonzero(np.bincount(groups))) < 0.9 * len(groups),
        imported=trained.bundle.card.imported,
        profile=profile_of(trained, effects.ranking),
        accuracy=accuracy,
        too_good=too_good(trained, accuracy.out_of_fold, effects.ranking),
        effects=effects,
        points=points_table(trained, effects.ranking),
        stress=_stress(trained, rare),
        coefficients={
            member.name: [row for row in member.fit.coefficients if row.get("term") not in rare]
            for member in trained.candidate.ensemble.members
        },
        segments=[breakdown(trained, column) for column in data.segments],
        protected=[with_impact(breakdown(trained, column)) for column in data.protected],
    )


def _stress(trained: Trained, rare: set[str]) -> StressEvidence:
    judged, bundle = trained.candidate.evaluation, trained.bundle
    rows = judged.sample.columns(trained.candidate.ensemble.selected)
    distance = bundle.boundary.distance(rows.x)
    # Both come from the served model: an out-of-fold PD is not the one that a caller gets.
    some = np.random.default_rng(0).permutation(len(rows))[:_MOST_COMPARED]
    agrees = (distance[some] < 0) == (trained.scorer.pd(rows.x[some]) > bundle.threshold)
    equation = bundle.boundary.equation(bundle.fields)
    shifts = {state: shift for state, shift in equation.shifts.items() if state not in rare}
    return StressEvidence(
        replace(equation, shifts=shifts),
        auc(rows.y, -distance, judged.weight).value,
        len(some),
        float(np.average(agrees, weights=judged.weight[some])),
    )
