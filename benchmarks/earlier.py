"""The first release, taken from the repository's history and served beside this one."""

import compileall
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.load import server

COMMIT = "746ea8e"
NAME = f"commit {COMMIT}"
COMMAND = (sys.executable, "-c", "from solvent.cli import main; main()")
_KEY = "a-key-for-the-benchmark-only"


def unpacked(folder: Path) -> dict[str, str]:
    """The variables that run it."""
    (source := folder / "source").mkdir(parents=True)
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=Path(__file__).parent.parent)
    subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
    compileall.compile_dir(source / "app", quiet=1)  # as an installation does
    return {"PYTHONPATH": str(source / "app"), "SOLVENT_HOME": str(folder / "home")}


def trained(folder: Path, file: Path, name: str, target: str) -> dict[str, str]:
    """The variables that run it, with a model of its own: it cannot open today's bundles."""
    env = unpacked(folder)
    command = [*COMMAND, "train", file, "--target", target, "--name", name]
    subprocess.run(command, env=os.environ | env, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return env


def serving(env: dict, url: str | None, name: str, records: list, bodies: Path, pinned: bool):
    env = env | {"SOLVENT_DATABASE_URL": url or "", "SOLVENT_API_KEY": _KEY}
    route = f"/v1/models/{name}/score"
    return server([*COMMAND, "serve"], route, records, bodies, env, _KEY, pinned)
