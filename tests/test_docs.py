"""Runs what the docs show.

Each page starts from a copy of the demo, with the service running. Its `sh` and `python` blocks run
in order, and a `toml` block that starts with `# NAME.toml` is saved under that name. Commands that
cannot run here, such as those that need Docker, are fenced as `bash`.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, free_port, public, running, serving

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def named(page):
    return str(page.relative_to(ROOT))


def blocks(page):
    return re.findall(
        r"^```(sh|python|toml)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """A folder in which the demo has run, and a copy of its home as it was then."""
    folder, port = tmp_path_factory.mktemp("docs") / "work", free_port()
    folder.mkdir()
    command = [sys.executable, "-m", "solvent", "demo", "--port", str(port)]
    env = {"SOLVENT_HOME": "", "SOLVENT_DATABASE_URL": "", "MLFLOW_TRACKING_URI": ""}
    with running(command, f"http://127.0.0.1:{port}/readyz", env, folder, seconds=900):
        pass
    return folder, shutil.copytree(folder, folder.with_name("fresh")), env


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(kind != "toml" for kind, _ in blocks(p))], ids=named
)
def test_commands_work_as_shown(page, demo):
    folder, fresh, env = demo
    shutil.rmtree(folder)
    shutil.copytree(fresh, folder)  # to the same place, since MLflow stores absolute paths
    own = (
        os.environ
        | env
        | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    )
    if "SOLVENT_DATA" in page.read_text():
        own["SOLVENT_DATA"] = str(public("hmeq.csv").parent)
    with serving(folder / ".solvent", env=env | {"SOLVENT_HOME": str(folder / ".solvent")}) as (
        address,
        _,
    ):
        for kind, text in blocks(page):
            text = text.replace("http://127.0.0.1:8000", address)
            if kind == "toml":
                if saved := re.match(r"# (\S+\.toml)\n", text):
                    (folder / saved[1]).write_text(text)
                continue
            # A refusal by the service must fail the test, which plain curl would not do.
            shell = ["bash", "-ec", f'curl() {{ command curl --fail-with-body "$@"; }}\n{text}']
            command = shell if kind == "sh" else [sys.executable, "-c", text]
            ran = subprocess.run(command, cwd=folder, env=own, capture_output=True, text=True)
            assert ran.returncode == 0, f"{text}\n{ran.stdout[-1500:]}\n{ran.stderr[-1500:]}"
