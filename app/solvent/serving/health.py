"""Monitoring's verdict on a model, for pages that are opened often."""

import time
from datetime import UTC, datetime
from typing import NamedTuple
from weakref import WeakKeyDictionary

from solvent.monitoring.stored import Window
from solvent.scoring.scorer import Scorer
from solvent.serving.live import LiveModels
from solvent.serving.monitoring import monitor_live
from solvent.serving.workers import Workers
from solvent.stats.lights import Light

_REST = 50
"""A verdict is kept this many times as long as it took, which bounds the pages' share of a core."""


class Health(NamedTuple):
    light: Light
    topics: list[str]
    """Of the findings that need a look."""
    checked: datetime
    until: float


_KEPT: WeakKeyDictionary[Scorer, Health] = WeakKeyDictionary()


def health_of(models: LiveModels, workers: Workers, scorer: Scorer) -> Health:
    start = time.monotonic()
    if (kept := _KEPT.get(scorer)) and start < kept.until:
        return kept
    found = monitor_live(models, workers, scorer, Window(by="month", last=24))
    topics = [finding.topic for finding in found.findings if finding.light in ("amber", "red")]
    until = start + _REST * (time.monotonic() - start)
    health = _KEPT[scorer] = Health(found.light, topics, datetime.now(UTC), until)
    return health
