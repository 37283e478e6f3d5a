"""Monitoring of the audit trail, a period at a time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from math import inf

from pydantic import Field

from solvent.errors import BundleError, NotFoundError
from solvent.fields.periods import Frequency, period_label
from solvent.monitoring.actions import ActionTally, overturned_decisions
from solvent.monitoring.calendar import months_at, period_at, start_of
from solvent.monitoring.cohorts import Cohort, CohortBuilder
from solvent.monitoring.results import Monitoring
from solvent.monitoring.review import review
from solvent.scoring.scorer import Scorer
from solvent.store import outcomes, search
from solvent.store.database import Database
from solvent.store.decisions import Selection
from solvent.values import Frozen, parse


class Window(Frozen):
    by: Frequency | None = None
    """By default months, or a file's own periods."""
    last: int = Field(24, ge=1, le=400)
    """How many periods, of those that have decisions."""

    @classmethod
    def of(cls, by: str | None, last: int | str | None) -> "Window":
        return parse(cls, {"by": by} | ({} if last is None else {"last": last}))


def monitor_store(
    database: Database, scorer: Scorer, load: Callable[[str, int], Scorer], window: Window
) -> Monitoring:
    """Every version's decisions, each against its own baseline. The light is `scorer`'s."""
    name, by, notes = scorer.name, window.by or "month", list[str]()
    strays: Counter[int] = Counter()
    actions = defaultdict[tuple[str, int], ActionTally](ActionTally)

    @cache
    def scorer_of(version: int, uid: str) -> Scorer | None:
        try:
            found = scorer if version == scorer.version else load(name, version)
        except (NotFoundError, BundleError):
            return None
        return found if found.uid == uid else None

    def cohorts(period: int) -> list[Cohort]:
        tallies: dict[int, CohortBuilder] = {}
        span = Selection(model=name, since=start_of(period, by), before=start_of(period + 1, by))
        for part in outcomes.newest_first(database, span, ("pd", "action")):
            if (maker := scorer_of(part.version, part.uid)) is None:
                strays[part.version] += len(part.times)
                continue
            if part.version not in tallies:
                tallies[part.version] = CohortBuilder(maker)
            known = part.results["pd"], part.defaulted, part.challenger, part.challenger_pd
            tallies[part.version].add(part.borrowers, *known, part.cells, months_at(part.times))
            actions[period_label(period, by), part.version].add(part, maker.bundle.threshold)
        return [tally.cohort() for tally in tallies.values()]

    periods = list(_periods(database, name, by, window.last))[::-1]
    found = review(scorer, ((period_label(p, by), cohorts(p)) for p in periods), [])
    for time, overturned, defaulted in overturned_decisions(database, name):
        key = period_label(period_at(time, by), by), overturned.version
        if key in actions and scorer_of(overturned.version, overturned.uid):
            actions[key].add_override(overturned, defaulted)
    results = [actions[period.period, period.version].onto(period) for period in found.periods]
    notes += [
        f"Left out {count:,} decisions of a version {version} that the registry no longer holds."
        for version, count in sorted(strays.items())
    ]
    if not found.findings:
        notes.append(
            f"Version {scorer.version} has no stored decisions in these periods. "
            "Only decisions made over HTTP are stored."
        )
    return found.replace(notes=notes, periods=results)


def _periods(database: Database, name: str, by: Frequency, most: int) -> Iterator[int]:
    """Those that have decisions, from the latest back."""
    before = inf
    for _ in range(most):
        if (time := search.latest_time(database, name, before)) is None:
            return
        yield (period := period_at(time, by))
        before = start_of(period, by)
