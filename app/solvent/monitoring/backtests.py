"""PDs against outcomes. A borrower whose outcome is not known takes no part."""

import numpy as np

from solvent.monitoring.cohorts import Cohort
from solvent.monitoring.results import Challenge, Ranking
from solvent.stats.auc import Auc, NotEvaluableError, auc, delong, or_reason, p_below_initial
from solvent.stats.grades import (
    GradeTest,
    calibration_finding,
    grade_tests,
    grades_finding,
    group_test,
)
from solvent.stats.lights import AMBER_P, RED_P, Finding, light_of, untested
from solvent.values import Floats

TOPICS = _RANKING, _CALIBRATION, _GRADES, _CHALLENGER = (
    "Ranking",
    "Calibration",
    "Grades",
    "Challenger",
)
_FEWEST_OF_A_CLASS, _FEWEST = 10, 20
_FALL, _LARGE_FALL = 0.02, 0.05


def ranking(cohort: Cohort) -> tuple[Ranking | None, Finding]:
    bundle, y, pd = cohort.scorer.bundle, cohort.known["y"], cohort.known["pd"]
    initial = bundle.card.performance
    try:
        now = _auc(y, pd)
    except NotEvaluableError as reason:
        return None, untested(_RANKING, reason)

    def p_below(value: float, error: float = 0) -> float:
        p = or_reason(lambda: p_below_initial(Auc(now.value, now.variance + error**2), value))
        return float(now.value >= value) if isinstance(p, str) else p

    # A lucky test set would alarm for ever. So the initial AUC's own error counts, and a fall
    # only to what the PDs promise for these borrowers has to be a large one.
    p = p_below(initial.auc, (initial.auc - initial.auc_low) / 1.96)
    implied, fall, (low, high) = implied_auc(pd), initial.auc - now.value, now.interval
    short = implied - now.value > _FALL and p_below(implied) < AMBER_P
    light = light_of(
        amber=p < AMBER_P and fall > (_FALL if short else _LARGE_FALL),
        red=p < RED_P and fall > _LARGE_FALL and short,
    )
    text = (
        f"AUC {now.value:.3f} ({low:.3f} to {high:.3f}), against {initial.auc:.3f} at validation. "
        f"For these borrowers, the PDs imply {implied:.3f}."
    )
    refused = [np.mean(rows["pd"] > bundle.threshold) for rows in (cohort.known, cohort.latest)]
    if light != "green" and refused[0] < refused[1] / 2:
        light = "amber"
        text += " Few borrowers labelled default have an outcome, which alone lowers the AUC."
    found = Ranking(
        auc=now.value,
        low=low,
        high=high,
        initial=initial.auc,
        implied=implied,
        p=p_below(initial.auc),
    )
    return found, Finding(topic=_RANKING, light=light, text=text)


def implied_auc(pd: Floats) -> float:
    """What the AUC would be if every PD were right: each row is part default, part not."""
    levels, rows = np.unique(pd, return_counts=True)
    bad, good = rows * levels, rows * (1 - levels)
    return float(bad @ (np.cumsum(good) - good / 2) / (bad.sum() * good.sum()))


def calibration(cohort: Cohort) -> tuple[GradeTest | None, list[GradeTest], list[Finding]]:
    y, pd = cohort.known["y"], cohort.known["pd"]
    pending = len(y) < len(cohort.latest)
    # Defaults are often reported as they happen, and the others only when the horizon ends.
    if len(y) < _FEWEST or (pending and y.all()):
        why = f"under {_FEWEST} outcomes are known"
        why = why if len(y) < _FEWEST else "only defaults have been reported"
        return None, [], [untested(topic, why) for topic in (_CALIBRATION, _GRADES)]
    overall = group_test(y, pd)
    tests = grade_tests(y, pd, cohort.scorer.bundle.scale.grade(pd))
    found = calibration_finding(overall)
    if pending:
        text = f"{found.text} Outcomes are known for {len(y):,} of {len(cohort.latest):,} borrowers"
        bias = ": check that defaults and non-defaults are reported alike."
        found = found.replace(text=text + ("." if found.light == "green" else bias))
    return overall, tests, [found, grades_finding(tests)]


def challenges(cohort: Cohort) -> list[tuple[Challenge, Finding]]:
    versions = np.unique(cohort.latest["challenger"])
    others = versions[~np.isnan(versions) & (versions != cohort.scorer.version)]
    return [_challenge(cohort, int(version)) for version in others]


def _challenge(cohort: Cohort, version: int) -> tuple[Challenge, Finding]:
    both, known = (rows[rows["challenger"] == version] for rows in (cohort.latest, cohort.known))
    y, ours, theirs = known["y"], known["pd"], known["challenger_pd"]
    found = Challenge(
        version=version,
        borrowers=len(both),
        mean_pd=both["pd"].mean(),
        challenger_mean_pd=both["challenger_pd"].mean(),
        outcomes=len(y),
    )
    try:
        found = found.replace(auc=_auc(y, ours).value, challenger_auc=_auc(y, theirs).value)
        gap = delong(y, theirs, ours)
    except NotEvaluableError as reason:
        return found, untested(_CHALLENGER, f"against version {version}, {reason}")
    # DeLong's p is two-sided, and only one side raises an alarm.
    how = "no differently" if gap.p >= 2 * AMBER_P else "better" if gap.value > 0 else "worse"
    text = (
        f"Version {version} ranks {how}: AUC {found.challenger_auc:.3f} against {found.auc:.3f} "
        f"(DeLong p {gap.p:.3f})."
    )
    light = light_of(how == "better")
    return found.replace(p=gap.p), Finding(topic=_CHALLENGER, light=light, text=text)


def _auc(y: Floats, pd: Floats) -> Auc:
    if min(y.sum(), len(y) - y.sum()) < _FEWEST_OF_A_CLASS:
        raise NotEvaluableError(f"it needs {_FEWEST_OF_A_CLASS} known defaults and as many others")
    return auc(y, pd)
