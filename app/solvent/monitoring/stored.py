"""Monitoring of the audit trail, a period at a time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from pydantic import Field

from solvent.errors import BundleError, NotFoundError
from solvent.fields.periods import Frequency, period_label
from solvent.monitoring.calendar import months_at, period_at, start_of
from solvent.monitoring.cohorts import Cohort, CohortBuilder
from solvent.monitoring.results import Monitoring
from solvent.monitoring.review import review
from solvent.scoring.scorer import Scorer
from solvent.store import outcomes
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
        for part in outcomes.newest_first(database, span):
            by_version: defaultdict[tuple[int, str], list[Any]] = defaultdict(list)
            for row in part:
                by_version[row[0], row[1]].append(row)
            for (version, uid), rows in by_version.items():
                if (maker := scorer_of(version, uid)) is None:
                    strays[version] += len(rows)
                    continue
                _, _, borrowers, pd, y, challenger, its_pd, cells, times = zip(*rows, strict=True)
                x = np.frombuffer(b"".join(cells)).reshape(len(rows), -1)
                tally = tallies.setdefault(version, CohortBuilder(maker))
                tally.add(borrowers, pd, y, challenger, its_pd, x, months_at(times))
        return [tally.cohort() for tally in tallies.values()]

    periods = list(_periods(database, name, by, window.last))[::-1]
    found = review(scorer, ((period_label(p, by), cohorts(p)) for p in periods), [])
    notes += [
        f"Left out {count:,} decisions of a version {version} that the registry no longer holds."
        for version, count in sorted(strays.items())
    ]
    if not found.findings:
        notes.append(
            f"Version {scorer.version} has no stored decisions in these periods. "
            "Only decisions made over HTTP are stored."
        )
    return found.replace(notes=notes)


def _periods(database: Database, name: str, by: Frequency, most: int) -> Iterator[int]:
    """Those that have decisions, from the latest back."""
    before = None
    for _ in range(most):
        if (time := outcomes.latest_time(database, Selection(model=name, before=before))) is None:
            return
        yield (period := period_at(time, by))
        before = start_of(period, by)
