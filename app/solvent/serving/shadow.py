"""The challenger scores what the champion was sent, later and in bulk, so nobody waits for it."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pydantic_core import from_json

from solvent.fields.records import from_records
from solvent.serving.live import LiveModels
from solvent.store.database import CHUNK
from solvent.store.decisions import DecisionRow, Selection, add_shadows, find

_MOST_BYTES = 64 << 20


class Shadow:
    def __init__(self, models: LiveModels) -> None:
        self._models = models
        self._waiting: deque[tuple[str, int, str, str]] = deque()
        self._batches: deque[str] = deque(maxlen=1000)
        self._offered = self._taken = 0  # bytes; each is written by one thread only
        self.scored: Counter[tuple[str, str]] = Counter()
        """By model and result."""

    def offer(self, made: Sequence[DecisionRow]) -> None:
        """When the challenger cannot keep up, it misses decisions; the champion never waits."""
        if not made or made[0].model not in self._models.challengers:
            return
        for count, decision in enumerate(made):
            if self._offered - self._taken > _MOST_BYTES:
                self.scored[decision.model, "dropped"] += len(made) - count
                return
            self._offered += len(decision.input)
            self._waiting.append((decision.model, decision.version, decision.id, decision.input))

    def offer_batch(self, name: str, batch: str) -> None:
        """A batch that another process has stored. Its inputs are read back when its turn comes."""
        if name in self._models.challengers:
            self._batches.append(batch)

    def catch_up(self) -> None:
        self._drain()
        while self._batches:
            batch = self._batches.popleft()
            selection = Selection(batch=batch)
            while page := list(find(self._models.catalogue.database, selection, CHUNK)):
                with _half_the_time():
                    self._score(page[0].model, page[0].version, [(d.id, d.input) for d in page])
                selection = Selection(batch=batch, after_id=page[-1].id)
                self._drain()

    def _drain(self) -> None:
        for _ in range(0, len(self._waiting), CHUNK):
            by_model = defaultdict(list)
            for _ in range(min(CHUNK, len(self._waiting))):
                name, version, decision_id, record = self._waiting.popleft()
                self._taken += len(record)
                by_model[name, version].append((decision_id, record))
            for (name, version), waiting in by_model.items():
                with _half_the_time():
                    self._score(name, version, waiting)

    def _score(self, name: str, decided_by: int, waiting: list[tuple[str, str]]) -> None:
        challenger = self._models.challengers.get(name)
        if challenger is None or challenger.version == decided_by:
            return
        rows = from_records(challenger.schema, [from_json(record) for _, record in waiting])
        pds = challenger.pd(rows.values).tolist()
        shadows = [
            (decision_id, challenger.version, pds[row])
            for row, (decision_id, _) in enumerate(waiting)
            if row not in rows.faults
        ]
        if shadows:
            add_shadows(self._models.catalogue.database, shadows)
        self.scored[name, "scored"] += len(shadows)
        self.scored[name, "refused"] += len(rows.faults)


@contextmanager
def _half_the_time() -> Iterator[None]:
    """A backlog must leave the interpreter to the requests."""
    start = time.perf_counter()
    yield
    time.sleep(min(time.perf_counter() - start, 0.1))
