"""Numba decorators for the hot loops.

Kernels are cached on disk and release the GIL. None uses fast maths, so a row's result does not
depend on the rows beside it.
"""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])
# A wrapper for callers in C would only take time to compile.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    # Numba names its cache after the function, and watches no file but the function's own.
    function.__qualname__ += f"_{_digest_of_imports(sys.modules[function.__module__])}"
    return cast(F, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """A piece of a kernel, compiled into each caller. It cannot allocate an array, and so need
    not count references to its arguments, which would cost more than a short loop does.
    """
    return cast(F, numba.njit(forceinline=True, _nrt=False, **_OPTIONS)(function))


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask for the memory at `offset` bytes into an array. It cannot fault, even past the end."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        byte, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.gep(builder.bitcast(data, byte), [arguments[1]])
        kind = ir.FunctionType(ir.VoidType(), [byte, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
        builder.call(function, [address, number(0), number(2), number(1)])  # read, into L2, data

    return numba.void(array, numba.int64), build


def is_cached(compiled: Any) -> bool:
    """Whether a kernel has been compiled before, by any process."""
    return any(Path(compiled.stats.cache_path).glob(f"*.{compiled.__qualname__}-*.nbi"))


def _digest_of_imports(module: ModuleType) -> str:
    """Of all that is compiled into a module's kernels from other files: code, and constants."""
    package, digest = module.__name__.partition(".")[0], hashlib.sha256(_source(__file__))
    reached = [module]
    for one in reached:
        for name, value in vars(one).items():
            if isinstance(value, int | float):
                digest.update(f"{name}={value}".encode())
            other = _home_of(value)
            if other and other.__name__.startswith(f"{package}.") and other not in reached:
                reached.append(other)
                digest.update(_source(other.__file__))
    return digest.hexdigest()[:12]


def _home_of(value: object) -> ModuleType | None:
    """The module itself, or that of a compiled function or an intrinsic. Not a whole package."""
    if isinstance(value, ModuleType):
        return None if hasattr(value, "__path__") else value
    if type(value).__module__.startswith("numba."):
        return sys.modules.get(value.__module__)
    return None


@cache
def _source(file: str | None) -> bytes:
    return Path(file).read_bytes() if file else b""
