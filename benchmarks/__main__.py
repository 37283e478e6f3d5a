"""Runs each benchmark, or those named, and prints its tables. Run it on an idle machine."""

import os
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.figures import HEADING

os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "1"}

if __name__ == "__main__":
    files = sorted(Path(__file__).parent.glob("bench_*.py"))
    for name in sys.argv[1:] or [file.stem.removeprefix("bench_") for file in files]:
        print(f"\n## {name}", flush=True)
        if figures := list(import_module(f"benchmarks.bench_{name}").run()):
            print(f"\n{HEADING}", *(figure.row() for figure in figures), sep="\n", flush=True)
