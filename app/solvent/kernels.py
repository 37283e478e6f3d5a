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
    """A piece of a kernel, compiled into each caller. It cannot allocate an array, and so need
    not count references to its arguments, which would cost more than a short loop does.
    """
    return cast(F, numba.njit(forceinline=True, _nrt=False, error_model="numpy")(function))
