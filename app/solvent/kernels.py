"""Numba decorators for the hot loops.

Kernels are cached on disk and release the GIL. None uses fast maths, so a row's result does not
depend on the rows beside it.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: F) -> F:
    """A piece of a kernel, compiled into each caller."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))
