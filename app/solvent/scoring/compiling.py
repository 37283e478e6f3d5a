"""Compiles the kernels of trees and additive models into Numba's cache, in a process of its own.

Numba compiles one function at a time, so the first training would leave a core idle for most of
its time. Any kernel that is not ready when it is needed is compiled there and then, as usual.
"""

import gc
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.kernels import is_cached
from solvent.scoring.forms import tree_walk
from solvent.scoring.forms.additive import Additive
from solvent.scoring.forms.trees import Tree, Trees


@contextmanager
def compiling_ahead() -> Iterator[None]:
    if is_cached(tree_walk.predict):
        yield
        return
    command, unheard = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
    with subprocess.Popen(command, stdin=unheard, stdout=unheard, stderr=unheard) as process:
        try:
            yield
        finally:
            process.kill()  # Numba writes its cache by renaming, so none is left half done


def compile_kernels() -> None:
    """By using each on a tiny model, in the order in which training needs them."""
    x, line = np.zeros((2, 2)), Curve(0, (), (0.0,), (1.0,), 0.0)
    columns = Encoder.of([line])
    columns(x)
    additive = Additive.of([line], [1.0], 0.0, 2)
    additive.value(x)
    stump = Tree([1, -1, -1], [2, -1, -1], [0] * 3, [0.0] * 3, [True] * 3, [0.0, -1.0, 1.0])
    for form in (Trees.of(columns, [stump]), additive):
        form.explainer(x)(x)


if __name__ == "__main__":
    gc.disable()
    compile_kernels()
