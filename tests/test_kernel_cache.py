"""A kernel is compiled again when anything that it is made of changes, and only then."""

import os
import subprocess
import sys

FILES = {
    "__init__": "",
    "constants": "STEP = 1",
    "lowest": "from solvent.kernels import inlined\n@inlined\ndef grow(x): return x * 2",
    "middle": "from solvent.kernels import inlined\nfrom pieces.lowest import grow\n"
    "@inlined\ndef twice(x): return grow(grow(x))",
    "top": "from solvent.kernels import kernel\nfrom pieces import middle\n"
    "from pieces.constants import STEP\n@kernel\ndef run(x): return middle.twice(x) + STEP",
}


def test_a_change_in_another_file_reaches_a_cached_kernel(tmp_path):
    def run():
        code = "from pieces.top import run; print(run(1), len(run.stats.cache_hits))"
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", code]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).split()

    (package := tmp_path / "pieces").mkdir()
    for name, text in FILES.items():
        (package / f"{name}.py").write_text(text)
    assert (run(), run()) == (["5", "0"], ["5", "1"])
    (package / "lowest.py").write_text(FILES["lowest"].replace("* 2", "* 3"))
    assert run() == ["10", "0"]
    (package / "constants.py").write_text("STEP = 2")
    assert run() == ["11", "0"]
