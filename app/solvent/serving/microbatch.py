"""Single calls that arrive together are scored together.

A row's result does not depend on the rows beside it, and a batch costs a fraction as much per row.
There is no timer: a group closes on the first turn of the event loop that brings no new call.
"""

import asyncio
from typing import Any, NamedTuple

from solvent.errors import InputError
from solvent.fields.records import from_records, record_id
from solvent.scoring.results import documents
from solvent.scoring.scorer import Scorer, Scores

_ENOUGH = 64
"""Calls after which a group closes, however many more are coming."""


class ScoredRow(NamedTuple):
    scores: Scores
    row: int
    document: dict[str, Any]


_Call = tuple[Any, asyncio.Future[ScoredRow]]


class MicroBatcher:
    """For the event loop's own thread."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._waiting: dict[tuple[Scorer, bool], list[_Call]] = {}
        self._count = 0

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
            _score(scorer, explain, [call for call in calls if not call[1].cancelled()])


def _score(scorer: Scorer, explain: bool, calls: list[_Call]) -> None:
    records = [record for record, _ in calls]
    try:
        scores = scorer.score(from_records(scorer.schema, records), explain)
        results = documents(scorer, scores, [record_id(record) for record in records])
    except Exception as error:
        # One caller's record must never fail another's.
        for call in calls:
            if len(calls) == 1:
                call[1].set_exception(error)
            else:
                _score(scorer, explain, [call])
        return
    faults = scores.rows.faults
    for row, (_, scored) in enumerate(calls):
        if row in faults:
            scored.set_exception(InputError.of(faults[row]))
        else:
            scored.set_result(ScoredRow(scores, row, results[row]))
