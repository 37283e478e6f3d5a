"""Paths from Python, where no shell has expanded a `~`."""

from os import PathLike
from pathlib import Path


def path_of(given: str | PathLike[str]) -> Path:
    return Path(given).expanduser()
