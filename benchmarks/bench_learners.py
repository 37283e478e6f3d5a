"""Every learner at its defaults: the time to train, and to explain on one core.

The slowest to explain are also timed under the first release: the same model, on the same rows.
"""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import earlier, explaining
from benchmarks.explaining import BATCH
from benchmarks.figures import Figure, print_grid, seconds
from benchmarks.models import records, train_on
from solvent.fields.records import from_records
from solvent.scoring.scorer import Scorer
from solvent.training.learners import LEARNERS

SHAPES = ("5 fields", "HMEQ", "Polish", "categories and gaps")
SLOWEST = ("forest", "knn", "lda", "rbf_svm")
ROWS = 6000
"""The most to train on. The public sets have a little fewer."""


def run() -> Iterator[Figure]:
    grid: dict[str, list[tuple[float, ...]]] = {learner: [] for learner in ("auto", *LEARNERS)}
    with TemporaryDirectory() as scratch:
        env, file = earlier.unpacked(Path(scratch)), Path(scratch, "case")
        for learner, cells in grid.items():
            for shape in SHAPES:
                start = time.perf_counter()
                trained, frame = train_on(shape, ROWS, model={"learners": [learner]})
                training, scorer = time.perf_counter() - start, trained.scorer
                sent = records(scorer.schema, frame.sample(3000, shuffle=True, seed=0))
                with threadpool_limits(1):
                    cells.append((training, *_scoring(scorer, sent)))
                    if learner in SLOWEST and shape != "5 fields":
                        ours, theirs = _both_rates(scorer, sent, env, file)
                        work = f"`{learner}`, {shape}: explained rows per second"
                        yield Figure.ratio(work, ours, earlier.NAME, theirs, at_least=5)
    print_grid("s to train / ms for one row / explained rows per second", SHAPES, grid)


def _scoring(scorer: Scorer, sent: list[dict]) -> tuple[float, float]:
    """Milliseconds for a lone row, and rows per second in a batch."""
    lone = [from_records(scorer.schema, [record]) for record in sent[:15]]
    one = median(seconds(lambda rows=rows: scorer.score(rows), 1) for rows in lone)
    size = min(max(int(0.2 / one), BATCH), len(sent))  # a batch that takes a moment
    batches = [from_records(scorer.schema, sent[k : k + size]) for k in range(0, len(sent), size)]
    return 1000 * one, explaining.rate(scorer.score, batches)


def _both_rates(scorer: Scorer, sent: list[dict], env: dict, file: Path) -> tuple[float, float]:
    bundle = scorer.bundle
    case = bundle.form.model_dump(), bundle.reference, from_records(scorer.schema, sent).values
    file.write_bytes(pickle.dumps(case))
    command = [sys.executable, "-P", explaining.__file__, file]
    env = os.environ | env | {"OPENBLAS_NUM_THREADS": "1"}
    theirs, expected = pickle.loads(subprocess.check_output(command, env=env))
    ours, values = explaining.measure(*case)
    np.testing.assert_allclose(values, expected, rtol=1e-6, atol=1e-6)  # as a replay allows
    return ours, theirs
