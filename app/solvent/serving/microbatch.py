"""Single calls that arrive together are scored together.

A row's result does not depend on the rows beside it, and a batch costs a fraction as much per row.
There is no timer: a group closes on the first turn of the event loop that brings no new call.
A quick model is scored on the loop itself, and a slow one on a thread, where it holds up no other.
"""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from math import inf
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from solvent.errors import InputError
from solvent.fields.records import from_records, record_id
from solvent.scoring.results import documents
from solvent.scoring.scorer import Scorer, Scores

_ENOUGH = 64
"""Calls after which a group closes, however many more are coming."""
_SLOW_ROW, _SLOW_GROUP = 0.0001, 0.001
"""Seconds of CPU. A group that passes both is worth the way to a thread and back."""


class ScoredRow(NamedTuple):
    scores: Scores
    row: int
    document: dict[str, Any]


_Call = tuple[Any, asyncio.Future[ScoredRow]]
_Result = ScoredRow | Exception


class MicroBatcher:
    """For the event loop's own thread."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._waiting: dict[tuple[Scorer, bool], list[_Call]] = {}
        self._count = 0
        self._thread = ThreadPoolExecutor(1, "slow-models")
        self._row_seconds: dict[bool, WeakKeyDictionary[Scorer, float]] = {
            explain: WeakKeyDictionary() for explain in (False, True)
        }
        """The least that a row has taken: unlike a mean, no pause or small group inflates it."""

    def score(self, scorer: Scorer, record: Any, explain: bool) -> asyncio.Future[ScoredRow]:
        """A record with faults raises `InputError` when it is awaited."""
        if not self._waiting:
            self._loop.call_soon(self._flush, 0)
        self._count += 1
        scored: asyncio.Future[ScoredRow] = self._loop.create_future()
        self._waiting.setdefault((scorer, explain), []).append((record, scored))
        return scored

    def _flush(self, before: int) -> None:
        if before < self._count < _ENOUGH:
            self._loop.call_soon(self._flush, self._count)
            return
        groups, self._waiting, self._count = self._waiting, {}, 0
        for (scorer, explain), calls in groups.items():
            row = self._row_seconds[explain].get(scorer, inf)
            if row > _SLOW_ROW and row * len(calls) > _SLOW_GROUP:
                self._thread.submit(self._score_aside, scorer, explain, calls)
            else:
                _settle(calls, self._timed(scorer, explain, calls))

    def _score_aside(self, scorer: Scorer, explain: bool, calls: list[_Call]) -> None:
        self._loop.call_soon_threadsafe(_settle, calls, self._timed(scorer, explain, calls))

    def _timed(self, scorer: Scorer, explain: bool, calls: list[_Call]) -> list[_Result]:
        start, known = time.thread_time(), self._row_seconds[explain]
        results = _score(scorer, explain, [record for record, _ in calls])
        if all(isinstance(result, ScoredRow) for result in results):  # a refusal costs less
            known[scorer] = min((time.thread_time() - start) / len(calls), known.get(scorer, inf))
        return results


def _score(scorer: Scorer, explain: bool, records: list[Any]) -> list[_Result]:
    try:
        scores = scorer.score(from_records(scorer.schema, records), explain)
        results = documents(scorer, scores, [record_id(record) for record in records])
    except Exception as error:
        if len(records) == 1:
            return [error]
        # One caller's record must never fail another's.
        return [_score(scorer, explain, [record])[0] for record in records]
    faults = scores.rows.faults
    return [
        InputError.of(faults[row]) if row in faults else ScoredRow(scores, row, results[row])
        for row in range(len(records))
    ]


def _settle(calls: list[_Call], results: list[_Result]) -> None:
    for (_, scored), result in zip(calls, results, strict=True):
        if scored.cancelled():
            continue
        if isinstance(result, Exception):
            scored.set_exception(result)
        else:
            scored.set_result(result)
