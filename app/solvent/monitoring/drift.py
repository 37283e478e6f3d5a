"""What can be told before any outcome is known."""

import numpy as np

from solvent.monitoring.cohorts import NOBODY, Cohort
from solvent.monitoring.results import Drift, FieldDrift
from solvent.stats.auc import NotEvaluableError, or_reason
from solvent.stats.drift import stability
from solvent.stats.grades import herfindahl
from solvent.stats.lights import Finding, light_of, untested, worst
from solvent.stats.migration import Migration
from solvent.values import Floats, Ints

_FEWEST, _FEWEST_FOR_CONCENTRATION, _RISE = 20, 300, 0.1
_TOO_FEW = f"there are under {_FEWEST} borrowers"


def score_drift(cohort: Cohort) -> tuple[Drift, Finding]:
    bins = cohort.scorer.bundle.baseline.pd
    drift = _drift(np.array(bins.expected), bins.count(cohort.latest["pd"]))
    if drift.psi is None:
        return drift, untested("Score drift", _TOO_FEW)
    initial = cohort.scorer.bundle.card.performance.mean_pd
    text = (
        f"PSI {drift.psi:.3f}, where chance gives up to {drift.noise:.3f}. The mean PD is "
        f"{cohort.latest['pd'].mean():.2%}, and was {initial:.2%} at validation."
    )
    return drift, Finding(topic="Score drift", light=drift.light, text=text)


def field_drift(cohort: Cohort) -> tuple[list[FieldDrift], Finding]:
    bundle, found = cohort.scorer.bundle, []
    fields = bundle.fields.fields
    for field, bins, actual in zip(fields, bundle.baseline.fields, cohort.counts, strict=True):
        expected = np.array(bins.expected)
        # A lag is missing in a panel's first periods, which says nothing about the borrowers.
        used = slice(-2 if field.derived else None)
        found.append(
            FieldDrift(
                **dict(_drift(expected[used], actual[used], len(fields))),
                name=field.name,
                missing=actual[-2] / actual.sum(),
                missing_in_training=expected[-2] / expected.sum(),
                unseen=actual[-1] / actual.sum(),
            )
        )
    if (light := worst(field.light for field in found)) == "grey":
        return found, untested("Field drift", _TOO_FEW)
    by_size = sorted(found, key=lambda field: -(field.psi or 0))
    if moved := [_described(field) for field in by_size if field.light in ("amber", "red")]:
        text = f"Shifted: {', '.join(moved[:5])}"
        text += f" and {len(moved) - 5} more." if len(moved) > 5 else "."
    else:
        text = f"No field has clearly shifted. The largest index is of {_described(by_size[0])}."
    return found, Finding(topic="Field drift", light=light, text=text)


def _drift(expected: Floats, actual: Floats, among: int = 1) -> Drift:
    if actual.sum() < _FEWEST or not expected.any():
        return Drift(psi=None, noise=None, light="grey")
    found = stability(expected, actual)
    return Drift(psi=found.psi, noise=found.noise, light=found.light(among))


def _described(field: FieldDrift) -> str:
    text = f"{field.name} (PSI {field.psi:.3f}"
    if abs(field.missing - field.missing_in_training) >= 0.05:
        text += f"; {field.missing:.0%} missing, against {field.missing_in_training:.0%}"
    return text + (f"; {field.unseen:.0%} unseen)" if field.unseen >= 0.01 else ")")


def grade_counts(cohort: Cohort) -> Ints:
    return np.bincount(cohort.grades - 1, minlength=len(cohort.scorer.bundle.scale.grades) + 1)


def concentration(cohort: Cohort, earlier: list[Cohort]) -> tuple[float | None, Finding]:
    """`earlier` holds each version's cohort of the last period that had any."""
    topic, counts = "Concentration", grade_counts(cohort)
    if isinstance(index := or_reason(lambda: herfindahl(counts.astype(float))), str):
        return None, untested(topic, index)
    text = (
        f"Herfindahl index {index:.3f}; grade {counts.argmax() + 1} is the largest, "
        f"with {counts.max() / counts.sum():.0%}."
    )
    before = np.sum([grade_counts(one) for one in _comparable(cohort, earlier)], axis=0)
    if min(before.sum(), counts.sum()) < _FEWEST_FOR_CONCENTRATION:
        text += f" To judge a change takes two periods of {_FEWEST_FOR_CONCENTRATION} borrowers."
        return index, Finding(topic=topic, light="grey", text=text)
    was = herfindahl(before.astype(float))
    text += f" The index was {was:.3f} in the period before."
    return index, Finding(topic=topic, light=light_of(index - was > _RISE), text=text)


def migration(cohort: Cohort, earlier: list[Cohort]) -> tuple[Migration | None, Finding]:
    """Where a borrower is in several of `earlier`, the first is taken."""
    topic, scale, sources = "Migration", cohort.scorer.bundle.scale, _comparable(cohort, earlier)
    now = cohort.latest[cohort.latest["borrower"] != NOBODY]
    then = np.concatenate([now[:0], *(one.latest for one in sources)])
    _, a, b = np.intersect1d(then["borrower"], now["borrower"], return_indices=True)
    try:
        moves = Migration.of(
            scale.grade(then["pd"][a]), scale.grade(now["pd"][b]), len(scale.grades) + 1
        )
    except NotEvaluableError as reason:
        return None, untested(topic, reason)
    text = (
        f"Of {moves.borrowers:,} borrowers also scored in the period before, "
        f"{moves.downgraded:.0%} were downgraded and {moves.upgraded:.0%} upgraded."
    )
    if any(one.scorer.version != cohort.scorer.version for one in sources):
        text += " Another version gave some of the earlier grades."
    return moves, Finding(topic=topic, light=moves.light, text=text)


def _comparable(cohort: Cohort, earlier: list[Cohort]) -> list[Cohort]:
    grades = cohort.scorer.bundle.scale.grades
    return [one for one in earlier if one.scorer.bundle.scale.grades == grades]
