"""Every learner at its defaults: the time to train, and to score on one core."""

import time

from threadpoolctl import threadpool_limits

from benchmarks.figures import Figure, print_grid, seconds
from benchmarks.models import records, train_on
from solvent.fields.records import from_records
from solvent.scoring.scorer import Scorer
from solvent.training.learners import LEARNERS

SHAPES = ("5 fields", "HMEQ", "Polish", "categories and gaps")
_BUDGET = 0.3
"""Seconds, to which a batch is cut."""


def run() -> list[Figure]:
    grid = {learner: [_cell(learner, shape) for shape in SHAPES] for learner in ("auto", *LEARNERS)}
    print_grid("s to train / ms for one row / explained rows per second", SHAPES, grid)
    return []


def _cell(learner: str, shape: str) -> tuple[float, ...]:
    start = time.perf_counter()
    trained, frame = train_on(shape, model={"learners": [learner]})
    training, scorer = time.perf_counter() - start, trained.scorer
    sent = records(scorer.schema, frame.head(2000))
    with threadpool_limits(1):
        one = sorted(_time(scorer, [record]) for record in sent[:5])[2]
        count = min(max(int(_BUDGET / one), 5), len(sent))
        return training, 1000 * one, count / _time(scorer, sent[:count])


def _time(scorer: Scorer, sent: list[dict]) -> float:
    rows = from_records(scorer.schema, sent)
    return seconds(lambda: scorer.score(rows), repeats=2)
