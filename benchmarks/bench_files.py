"""File to file with SHAP values, against a Polars and `pred_contribs` script on the same trees.

Solvent is timed as a user runs it, from the start of the process. The script is timed without its
imports, and on fewer rows, since its time per row does not change.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import xgboost as xgb
from joblib import cpu_count

from benchmarks.figures import Figure, seconds
from benchmarks.models import Subject, registered, subject

ROWS = int(os.environ.get("SOLVENT_BENCH_ROWS", 1_000_000))
PEER_ROWS = ROWS // 50
# A child's `ru_maxrss` starts from its parent's, so it reports its own peak.
_COMMAND = """
import atexit, re
from solvent.cli import main
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
main()
"""


def portfolio(frame: pl.DataFrame, rows: int, path: Path) -> Path:
    """Rows drawn from a real file, each with an id of its own."""
    with path.open("wb") as file:
        for start in range(0, rows, 500_000):
            count = min(rows - start, 500_000)
            drawn = frame.sample(count, with_replacement=True, seed=start)
            ids = pl.int_range(start, start + count).alias("ID")
            drawn.with_columns(ids).write_csv(file, include_header=not start)
    return path


def solvent(home: Path, name: str, source: Path, output: Path) -> tuple[float, float]:
    """Seconds, and the peak memory in MB."""
    command = [sys.executable, "-c", _COMMAND, "score", name, str(source), "-o", str(output)]
    start = time.perf_counter()
    ran = subprocess.run(
        command, env=os.environ | {"SOLVENT_HOME": str(home)}, check=True, capture_output=True
    )
    elapsed = time.perf_counter() - start
    output.unlink()
    return elapsed, int(ran.stdout.split()[-1]) / 1024


def script(model: Subject, source: Path, output: Path) -> None:
    names = list(model.trained.scorer.schema.input_names)
    frame = pl.read_csv(source, schema_overrides=dict.fromkeys(names, pl.Float64))
    matrix = xgb.DMatrix(model.trees.columns(frame[names].to_numpy(order="c")))
    shap = model.booster.predict(matrix, pred_contribs=True)
    pd = 1 / (1 + np.exp(-shap.sum(axis=1)))
    pl.DataFrame(shap).with_columns(frame["ID"], pd=pd).write_csv(output)


def run() -> Iterator[Figure]:
    model = subject("Credit card")
    name = model.trained.candidate.dataset.recipe.name
    with TemporaryDirectory() as scratch:
        folder, home = Path(scratch), Path(scratch) / "home"
        registered(home, ["Credit card"])
        few = portfolio(model.frame, PEER_ROWS, folder / "few.csv")
        solvent(home, name, few, folder / "out.csv")  # fills the caches of kernels and models
        model.booster.set_param({"nthread": cpu_count()})
        peer = seconds(lambda: script(model, few, folder / "peer.csv"), repeats=2)
        model.booster.set_param({"nthread": 1})

        source = portfolio(model.frame, ROWS, folder / "in.csv")
        ours, _ = solvent(home, name, source, folder / "out.csv")
        yield Figure.ratio(
            f"{ROWS:,} rows, CSV to CSV with SHAP, {cpu_count()} cores (rows/s)",
            ROWS / ours,
            f"Polars + `pred_contribs`, timed on {PEER_ROWS:,} rows",
            PEER_ROWS / peer,
            at_least=10,
        )
        time_1, memory_1 = solvent(home, name, source, folder / "out.parquet")
        source = portfolio(model.frame, 10 * ROWS, source)
        time_10, memory_10 = solvent(home, name, source, folder / "out.parquet")
    work, fewer = f"{10 * ROWS:,} rows, CSV to Parquet with SHAP", f"{ROWS:,} rows"
    yield Figure.ratio(f"{work} (s)", time_10, fewer, time_1, at_most=11)
    yield Figure.ratio(f"{work} (peak MB)", memory_10, fewer, memory_1, at_most=1.2)
    yield Figure(f"{work} (peak MB)", memory_10, goal="< 1,000", met=memory_10 < 1000)
