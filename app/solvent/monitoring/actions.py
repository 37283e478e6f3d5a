"""How often each action is given and overridden, and how those decisions turned out."""

from collections import defaultdict
from collections.abc import Iterator
from math import nan

import numpy as np

from solvent.monitoring.results import Actioned, Period
from solvent.scoring.policy import ACTIONS, Action
from solvent.store import outcomes, overrides
from solvent.store.database import Database
from solvent.store.outcomes import Observed
from solvent.store.overrides import Overturned
from solvent.values import Floats


class ActionTally:
    """Of one version in one period. It counts decisions, not borrowers."""

    def __init__(self) -> None:
        self._sums = defaultdict[tuple[Action, Action | None], Floats](lambda: np.zeros(4))

    def add(self, part: Observed, threshold: float) -> None:
        pd, given = np.asarray(part.results["pd"], float), part.results["action"]
        if given[0] is None:  # a version with no policy
            chosen = [pd <= threshold, np.zeros(len(pd), bool), pd > threshold]
        else:
            chosen = [np.asarray(given, object) == action for action in ACTIONS]
        for action, at in zip(ACTIONS, chosen, strict=True):
            self._sums[action, None] += _sums(pd[at], part.defaulted[at])

    def add_override(self, one: Overturned, defaulted: float) -> None:
        self._sums[one.original, one.action] += _sums(np.array([one.pd]), np.array([defaulted]))

    def onto(self, period: Period) -> Period:
        actions = [self._row(action, None, period.decisions) for action in ACTIONS]
        changed = [
            self._row(row.action, to, row.decisions)
            for row in actions
            for to in ACTIONS
            if (row.action, to) in self._sums and row.decisions
        ]
        rate = sum(row.decisions for row in changed) / period.decisions
        return period.replace(actions=actions, overrides=changed, override_rate=rate)

    def _row(self, action: Action, to: Action | None, among: int) -> Actioned:
        decisions, known, defaults, expected = self._sums[action, to].tolist()
        return Actioned(
            action=action,
            overridden_to=to,
            decisions=decisions,
            rate=decisions / among,
            outcomes=known,
            defaults=defaults,
            default_rate=defaults / known if known else None,
            expected_rate=expected / known if known else None,
        )


def overturned_decisions(
    database: Database, model: str
) -> Iterator[tuple[float, Overturned, float]]:
    """For each: when it was decided, its override, and its outcome or NaN."""
    if found := overrides.overturned(database, model):
        for made in outcomes.made(database, model, found.keys(), (), None):
            yield made.time, found[made.id], nan if made.defaulted is None else made.defaulted


def _sums(pd: Floats, defaulted: Floats) -> Floats:
    known = ~np.isnan(defaulted)
    return np.array([len(pd), known.sum(), defaulted[known].sum(), pd[known].sum()])
