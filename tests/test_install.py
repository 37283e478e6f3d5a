"""Install into a clean environment, and run Solvent outside the checkout."""

import json
import os
import subprocess
import sys
import time

import httpx2
import pytest

from tests.support import ROOT, free_port, running

pytestmark = pytest.mark.slow


def test_the_wheel_and_a_git_install_each_run_the_demo(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    tools = tmp_path / "venv" / "bin"
    clean = {
        "PYTHONPATH": "",
        "SOLVENT_HOME": "",
        "SOLVENT_DATABASE_URL": "",
        "MLFLOW_TRACKING_URI": "",
    }

    def pip(*arguments):
        subprocess.run(
            ["env", "-u", "PYTHONPATH", tools / "pip", "--quiet", *arguments], check=True
        )

    pip("wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    for source in (next(tmp_path.glob("solvent-*.whl")), f"git+{ROOT.as_uri()}"):
        pip("uninstall", "--yes", "solvent")
        pip("install", source)
        folder, port = tmp_path / f"run{str(source)[:3] == 'git'}", free_port()
        folder.mkdir()
        deadline = time.monotonic() + 1000
        address, demo = f"http://127.0.0.1:{port}", [tools / "solvent", "demo", "--port", str(port)]
        with (
            (folder / "out").open("w") as out,
            running(demo, f"{address}/readyz", clean, folder, seconds=900, stdout=out),
        ):
            while "\ncurl" not in (printed := (folder / "out").read_text()):
                assert time.monotonic() < deadline, printed  # it is printed once the port is open
                time.sleep(0.1)
            (curl,) = [line for line in printed.splitlines() if line.startswith("curl")]
            assert 0 < json.loads(subprocess.check_output(curl, shell=True))["pd"] < 1
            assert f"{address}/docs" in printed
            for name in ("mortgage", "sme", "bank"):
                file = (folder / ".solvent" / "samples" / f"{name}_simulated.csv").read_bytes()
                upload = httpx2.post(
                    f"{address}/v1/models/{name}/batch", files={"file": file}, timeout=60
                )
                assert upload.status_code == 200


def test_the_lowest_declared_versions_run_the_main_job(tmp_path, postgres):
    uv, python = [sys.executable, "-m", "uv", "--quiet"], tmp_path / "venv" / "bin" / "python"
    env = os.environ | {"PYTHONPATH": "", "SOLVENT_HOME": ""}
    subprocess.run([*uv, "venv", "--python", sys.executable, tmp_path / "venv"], check=True)
    install = [*uv, "pip", "install", "--python", python, "--compile-bytecode"]
    lowest = ["--resolution", "lowest-direct", "--extra", "cluster", "--extra", "onnx"]
    subprocess.run([*install, *lowest, "-r", ROOT / "pyproject.toml"], check=True, env=env)
    subprocess.run([*install, "--no-deps", "--no-cache", ROOT], check=True, env=env)
    subprocess.run(
        [python, "-I", ROOT / "tests" / "main_job.py", str(free_port())],
        check=True,
        cwd=tmp_path,
        env=env | {"SOLVENT_DATABASE_URL": postgres.new_database()},
    )
