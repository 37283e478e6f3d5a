"""What `solvent demo` prints. `tests/test_install.py` runs it with its training."""

import socket
import subprocess
import sys

import httpx2
import pytest

from solvent.lifecycle.registration import register
from solvent.registry.catalogue import Catalogue
from tests.conftest import NO_REPORT
from tests.servers import eventually
from tests.support import free_port, running

ALREADY_TRAINED = (
    "import solvent.cli, solvent.lifecycle.demo as demo;"
    "demo.sample_recipes = list; solvent.cli.main()"
)


@pytest.mark.slow
def test_the_address_is_the_last_line_and_stays_so(home, mortgage, tmp_path):
    register(Catalogue(), mortgage, files=NO_REPORT)
    port, screen = free_port(), tmp_path / "screen"
    address = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-c", ALREADY_TRAINED, "demo", "--port", str(port)]
    with (
        screen.open("w") as out,
        running(command, f"{address}/readyz", stdout=out, stderr=subprocess.STDOUT),
    ):
        eventually(lambda: "Open" in screen.read_text())
        assert "mortgage" in httpx2.get(address, trust_env=False).text
    lines = screen.read_text().splitlines()
    assert (len(lines), lines[-1]) == (4, f"Open {address}/")


def test_a_port_that_is_taken_is_refused_before_any_training(home, solvent):
    with socket.create_server(("127.0.0.1", 0)) as other:
        ran = solvent("demo", "--port", other.getsockname()[1])
    assert (ran.status, "is in use" in ran.err, home.exists()) == (1, True, False)
