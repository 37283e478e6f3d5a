"""From cohorts to each period's results, and to one light for the model."""

from collections.abc import Iterable
from itertools import pairwise

from solvent.monitoring import backtests, drift
from solvent.monitoring.cohorts import Cohort
from solvent.monitoring.results import Current, Monitoring, Period
from solvent.scoring.scorer import Scorer
from solvent.stats.lights import gravest_first, worst


def review(
    scorer: Scorer, periods: Iterable[tuple[str, list[Cohort]]], notes: list[str]
) -> Monitoring:
    """`periods` come oldest first, each with its cohorts, the one that scored last first."""
    results: list[Period] = []
    earlier: list[Cohort] = []
    for label, cohorts in periods:
        results += [_period(label, cohort, earlier) for cohort in reversed(cohorts)]
        earlier = cohorts
    findings = _current([period for period in results if period.version == scorer.version])
    return Monitoring(
        model=scorer.name,
        version=scorer.version,
        light=worst(finding.light for finding in findings),
        findings=findings,
        notes=notes,
        periods=results,
    )


def _period(label: str, cohort: Cohort, earlier: list[Cohort]) -> Period:
    score, on_score = drift.score_drift(cohort)
    fields, on_fields = drift.field_drift(cohort)
    concentration, on_concentration = drift.concentration(cohort, earlier)
    migration, on_migration = drift.migration(cohort, earlier)
    ranking, on_ranking = backtests.ranking(cohort)
    overall, grades, on_grades = backtests.calibration(cohort)
    challenges = backtests.challenges(cohort)
    findings = [on_score, on_fields, on_ranking, *on_grades, on_concentration, on_migration]
    findings += [finding for _, finding in challenges]
    return Period(
        period=label,
        version=cohort.scorer.version,
        light=worst(finding.light for finding in findings),
        findings=findings,
        decisions=cohort.decisions,
        borrowers=len(cohort.latest),
        outcomes=len(cohort.known),
        defaults=int((cohort.known["y"] == 1).sum()),
        mean_pd=cohort.latest["pd"].mean(),
        score=score,
        fields=fields,
        grade_counts=drift.grade_counts(cohort).tolist(),
        concentration=concentration,
        migration=migration,
        ranking=ranking,
        calibration=overall,
        grades=grades,
        challengers=[challenge for challenge, _ in challenges],
    )


def _current(periods: list[Period]) -> list[Current]:
    """Each topic's latest test, the gravest first.

    A period that has only begun must not clear an alarm, so one with under half the evidence of
    the period before it is read together with that one.
    """
    current = []
    for topic in dict.fromkeys(f.topic for period in periods for f in period.findings):
        every = [
            (
                p.outcomes if topic in backtests.TOPICS else p.borrowers,
                Current(**dict(f), period=p.period),
            )
            for p in reversed(periods)
            for f in p.findings
            if f.topic == topic
        ]
        tested = [one for one in every if one[1].light != "grey"] or every[:1]
        taken = [tested[0][1]]
        for (size, newer), (size_before, older) in pairwise(tested):
            if 2 * size >= size_before and newer.period != older.period:
                break
            taken.append(older)
        current.append(gravest_first(taken)[0])
    return gravest_first(current)
