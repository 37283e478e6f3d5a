"""Folds run side by side, on threads: the libraries release the GIL while they fit."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from joblib import cpu_count

T = TypeVar("T")
R = TypeVar("R")
_cores = cache(cpu_count)  # it honours a container's CPU limit


def each(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(_cores()) as pool:
        return list(pool.map(function, items))
