"""What keeps a command short, and what it shows meanwhile."""

import re
import subprocess
import sys

from solvent.cli.terminal import progress
from solvent.kernels import is_cached, kernel
from solvent.scoring.compiling import compile_kernels
from solvent.scoring.forms import tree_shap, tree_walk


def test_a_listing_a_scorer_and_a_revision_import_only_what_they_need():
    code = (
        "import sys, solvent.cli, solvent.registry.catalogue\n"
        "print(*{'mlflow', 'numba', 'polars'} & {*sys.modules})\n"
        "import solvent.batch.files\n"
        "print(*{'mlflow', 'pandas', 'scipy.special', 'sqlalchemy'} & {*sys.modules})\n"
        "import solvent.lifecycle.revision\n"
        "print(*{'mlflow', 'sklearn', 'xgboost'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_compiling_ahead_caches_the_kernels_that_training_then_calls(mortgage):
    def never_called():
        return 1

    kernels = tree_walk.predict, tree_shap._fill_tables, tree_shap._look_up
    trained = [compiled.signatures for compiled in kernels]
    compile_kernels()
    assert [compiled.signatures for compiled in kernels] == trained
    assert all(map(is_cached, kernels))
    assert not is_cached(kernel(never_called))


def test_the_bar_fills_with_each_step_and_is_never_full(monkeypatch, capsys):
    for name in ("TTY_COMPATIBLE", "TTY_INTERACTIVE", "NO_COLOR"):  # no colour, no empty part
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("TERM", "xterm")
    with progress(3) as step:
        for name in ("[one]", "[two]", "[three]", "[four]"):
            step(name)
    drawn = re.findall(r"(━+)[^━]*?(\[[a-z]{3,}\])", capsys.readouterr().err)
    lengths = {name: len(bar) for bar, name in drawn}
    assert lengths == {"[one]": 6, "[two]": 13, "[three]": 15, "[four]": 16}
