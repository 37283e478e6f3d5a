"""Decisions, keys and other records, on SQLite or PostgreSQL.

Each module declares its own tables on `database.metadata`. One that keeps anything about a
borrower also has a function `erase(database, purge)`, which `purging` finds and calls.
"""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType


def modules() -> list[ModuleType]:
    return [import_module(f"{__name__}.{file.name}") for file in iter_modules(__path__)]
