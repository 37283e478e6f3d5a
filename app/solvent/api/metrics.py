"""`/metrics`, for Prometheus, summed over the workers of one service.

Each worker counts in memory and writes its totals to a file twice a second. The client library's
own way needs a folder set up before the first import, which plain `uvicorn` cannot give it.
"""

import multiprocessing
import os
import shutil
import socket
import threading
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import Any

import orjson

from solvent.errors import InputError
from solvent.outputs import write_file
from solvent.serving.live import LiveModels
from solvent.serving.shadow import Shadow
from solvent.settings import Settings

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_COUNTERS = {
    "requests": ("Requests answered.", ("method", "route", "status")),
    "decisions": ("Decisions of single calls and batches.", ("model", "version", "label")),
    "shadow_decisions": ("Decisions offered to a challenger.", ("model", "result")),
}
_GAUGES = {
    "workers": ("Workers that are running.", ()),
    "model_workers": ("Workers that hold a version.", ("model", "alias", "version")),
    "refused_versions": ("Aliased versions that failed to load, summed over the workers.", ()),
    "registry_down": ("Workers that cannot reach MLflow.", ()),
    "store_down": ("Workers that cannot read or write the database.", ()),
}
_GONE = 10
"""Seconds of silence after which a worker's gauges are left out. Its counts stay."""


class Metrics:
    def __init__(
        self, settings: Settings, models: LiveModels, shadow: Shadow, store_up: Callable[[], bool]
    ) -> None:
        self._models, self._shadow, self._store_up = models, shadow, store_up
        self._lock = threading.Lock()
        self._totals: dict[tuple[Any, ...], float] = defaultdict(float)
        parent = multiprocessing.parent_process()
        root = settings.folder("metrics")
        for old in root.iterdir():
            with suppress(OSError):
                if time.time() - old.stat().st_mtime > 86400:
                    shutil.rmtree(old)
        own = os.urandom(8).hex()
        self._folder = root / (f"{socket.gethostname()}-{parent.pid}" if parent else own)
        self._file = self._folder / f"{own}.json"

    def answered(self, method: str, route: str, status: int, seconds: float) -> None:
        totals = self._totals
        totals["requests", method, route, status] += 1
        totals["bucket", route, bisect_left(_BUCKETS, seconds)] += 1
        totals["seconds", route] += seconds

    def decided(self, model: str, version: int, label: str, count: int = 1) -> None:
        self._totals["decisions", model, version, label] += count

    def flush(self) -> dict[tuple[Any, ...], float]:
        with self._lock:
            totals, models = self._totals.copy(), self._models
            for key, count in dict(self._shadow.scored).items():
                totals["shadow_decisions", *key] = count
            for alias, held in (("champion", models.champions), ("challenger", models.challengers)):
                for name, scorer in held.items():
                    totals["model_workers", name, alias, scorer.version] = 1
            totals["workers",] = 1
            totals["refused_versions",] = len(models.refused)
            totals["registry_down",] = int(not models.registry_up)
            totals["store_down",] = int(not self._store_up())
            with suppress(InputError):  # a full disk is when metrics matter most
                write_file(self._file, orjson.dumps(list(totals.items())))
            return totals

    def collect(self) -> Iterator[Any]:
        from prometheus_client import core

        totals = self.flush()  # first, or a later scrape of another worker could show less
        for file in set(self._folder.glob("*.json")) - {self._file}:
            running = time.time() - file.stat().st_mtime < _GONE
            for key, value in orjson.loads(file.read_bytes()):
                if running or key[0] not in _GAUGES:
                    totals[tuple(key)] += value
        for kind, table in (
            (core.CounterMetricFamily, _COUNTERS),
            (core.GaugeMetricFamily, _GAUGES),
        ):
            for name, (about, labels) in table.items():
                family = kind(f"solvent_{name}", about, labels=labels)
                for key in sorted(key for key in totals if key[0] == name):
                    family.add_metric([*map(str, key[1:])], totals[key])
                yield family
        times = core.HistogramMetricFamily(
            "solvent_request_seconds", "Time to answer.", labels=["route"]
        )
        for route in sorted(key[1] for key in totals if key[0] == "seconds"):
            counts = accumulate(totals["bucket", route, k] for k in range(len(_BUCKETS) + 1))
            buckets = zip([*map(str, _BUCKETS), "+Inf"], counts, strict=True)
            times.add_metric([route], list(buckets), totals["seconds", route])
        yield times
