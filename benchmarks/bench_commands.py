"""Commands on HMEQ as a user times them, from the start of the process, beside the first release.

Each release has a home and a cache of kernels of its own, and the two take turns.
"""

import os
import resource
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks import earlier
from benchmarks.figures import Figure, print_grid, seconds
from benchmarks.sets import DATA

FILE, MANY = DATA / "hmeq.csv", 300_000
TRAIN = ("train", FILE, "--target", "Default", "--name", "hmeq")
ROUNDS = int(os.environ.get("ROUNDS", "3"))


def run() -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        releases = [
            release
            | {"SOLVENT_HOME": f"{folder}/home{k}", "NUMBA_CACHE_DIR": f"{folder}/kernels{k}"}
            for k, release in enumerate(({}, earlier.unpacked(folder)))
        ]
        frame = pl.read_csv(FILE, infer_schema_length=None).drop("Default")
        frame.sample(MANY, with_replacement=True, seed=0).write_csv(many := folder / "many.csv")
        score, processor = ("score", "hmeq", "-o", folder / "scored.csv"), {}
        for work, arguments, rounds, goal in (
            ("`solvent train`, the first time", TRAIN, 1, 0.5),
            ("`solvent train`", TRAIN, ROUNDS, 0.5),
            ("`solvent models`, just after training", ("models",), 1, 0.25),
            ("`solvent models`, again", ("models",), ROUNDS, 0.25),
            (f"`solvent score`, {frame.height:,} rows", (*score, FILE), ROUNDS + 1, 0.6),
            (f"`solvent score`, {MANY:,} rows", (*score, many), ROUNDS, 1),
        ):
            turns = [[_times(env, arguments) for env in releases] for _ in range(rounds)]
            (ours, own), (theirs, other) = map(min, zip(*turns, strict=True))
            processor[work] = own, other
            yield Figure.ratio(f"{work} (s)", ours, earlier.NAME, theirs, at_most=goal)
        print_grid("Seconds of CPU", ("Solvent", earlier.NAME), processor)

        record = {"features": frame.drop_nulls().row(0, named=True)}
        turns = [[_serving(env, record, folder) for env in releases] for _ in range(ROUNDS)]
        ours, theirs = (map(min, zip(*one, strict=True)) for one in zip(*turns, strict=True))
        works = "`solvent serve`, to the first score (s)", "`/score`, one connection (median ms)"
        for work, own, other in zip(works, ours, theirs, strict=True):
            yield Figure.ratio(work, own, earlier.NAME, other, at_most=1)


def _times(env: dict[str, str], arguments: tuple) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""

    def command() -> None:
        whole = [*earlier.COMMAND, *arguments]
        ran = subprocess.run(whole, env=os.environ | env, capture_output=True, text=True)
        if ran.returncode:
            raise SystemExit(ran.stderr)

    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return seconds(command, 1), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def _serving(env: dict[str, str], record: dict, folder: Path) -> tuple[float, float]:
    with earlier.serving(env, None, "hmeq", [record], folder / "sent", pinned=True) as server:
        return server.start_seconds, server.load(1, 2).median_ms
