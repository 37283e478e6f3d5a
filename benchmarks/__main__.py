"""Runs each benchmark, or those named, and prints its tables. Run it on an idle machine."""

import os
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

from benchmarks.figures import HEADING

os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "1"}
for own in ("SOLVENT_DATABASE_URL", "MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
    os.environ.pop(own, None)  # a developer's own stores must never get the load


def report(name: str) -> bool:
    """Whether it ran to its end. One that fails still prints what it has measured."""
    print(f"\n## {name}", flush=True)
    rows, start, ended = [], time.perf_counter(), True
    try:
        for figure in import_module(f"benchmarks.bench_{name}").run():
            rows.append(figure.row())
    except (Exception, SystemExit):
        traceback.print_exc()
        ended = False
    if rows:
        print(f"\n{HEADING}", *rows, sep="\n")
    print(
        f"\n{'Took' if ended else 'FAILED after'} {time.perf_counter() - start:.0f} s.", flush=True
    )
    return ended


if __name__ == "__main__":
    files = sorted(Path(__file__).parent.glob("bench_*.py"))
    names = sys.argv[1:] or [file.stem.removeprefix("bench_") for file in files]
    if failed := [name for name in names if not report(name)]:
        sys.exit(f"Failed: {', '.join(failed)}.")
