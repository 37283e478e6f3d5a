"""Folders that sit at the top of a checkout, and inside the package in a wheel."""

from pathlib import Path
from typing import Literal


def resource(folder: Literal["models", "migrations"]) -> Path:
    package = Path(__file__).parent
    installed = package / folder
    return installed if installed.is_dir() else package.parents[1] / folder
