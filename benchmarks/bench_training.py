"""The time and memory of training `auto`, on all the cores."""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import simulated
from benchmarks.figures import Figure, seconds
from benchmarks.peers import PEERS
from benchmarks.sets import SETS, trials
from solvent.training.candidate import fit_candidate


def run() -> Iterator[Figure]:
    fit_candidate(next(trials("German")).dataset)  # loads the kernels
    ours = theirs = 0.0
    for name in SETS:
        own, peer = _times(next(trials(name)))
        ours, theirs = ours + own, theirs + peer
        yield Figure.ratio(f"{name}: seconds to fit", own, "CatBoost", peer)
    yield Figure.ratio("All eight: seconds to fit", ours, "CatBoost", theirs, at_most=0.6)

    (small, _), (large, gigabytes) = (_command(rows, 28, 2) for rows in (100_000, 1_000_000))
    work = "`solvent train`, a million rows of 30 fields"
    yield Figure.ratio(f"{work}: seconds", large, "100,000 rows", small, at_most=12)
    yield Figure(f"{work}: peak GB", gigabytes, goal="< 4", met=gigabytes < 4)

    wide, _ = _command(10_000, 500, 0, "--learner=scorecard")
    work = "`solvent train --learner scorecard`, 10,000 rows of 500 fields"
    yield Figure(f"{work}: seconds", wide, goal="< 15", met=wide < 15)


def _times(trial) -> tuple[float, float]:
    """Solvent's time includes its inner folds, pooling, calibration and compiling."""
    x, y = trial.for_peers(trial.dataset.train.x), trial.dataset.train.y
    peer = PEERS["CatBoost"](x)
    return seconds(lambda: fit_candidate(trial.dataset), 1), seconds(lambda: peer.fit(x, y), 1)


def _command(rows: int, numbers: int, categories: int, *flags: str) -> tuple[float, float]:
    with TemporaryDirectory() as folder:
        simulated.table(rows, numbers, categories).write_csv(file := Path(folder, "loans.csv"))
        command = [sys.executable, "-m", "solvent", "train", file, "--target=default", "--name=big"]
        command += flags
        quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
        start, env = time.perf_counter(), os.environ | {"SOLVENT_HOME": folder}
        _, status, used = os.wait4(os.posix_spawn(command[0], command, env, file_actions=quiet), 0)
    if os.waitstatus_to_exitcode(status) not in (0, 3):  # 3 is a model that failed validation
        raise SystemExit(f"Training on {rows:,} rows failed.")
    return time.perf_counter() - start, used.ru_maxrss / 1e6
