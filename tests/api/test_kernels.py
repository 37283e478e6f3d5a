"""No request waits for Numba: loading a model loads every kernel that its routes call."""

import os
import subprocess
import sys

from fastapi.testclient import TestClient
from numba.core.dispatcher import Dispatcher

from solvent.api.application import create_app
from solvent.samples import SAMPLES
from tests.support import ROOT


def test_no_route_needs_a_kernel_that_start_up_did_not_load(catalogue, tmp_path):
    """In a process of its own, where no other test has loaded any."""
    env = {
        "SOLVENT_HOME": str(catalogue.settings.home),
        "SOLVENT_DATABASE_URL": f"sqlite:///{tmp_path / 'solvent.db'}",
    }
    command = [sys.executable, "-m", "tests.api.test_kernels"]
    ran = subprocess.run(command, env=os.environ | env, cwd=ROOT, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout.strip()) == (0, "[]"), ran.stderr[-2000:]


def loaded():
    return {
        (kernel.__name__, signature)
        for name, module in list(sys.modules.items())
        if name.startswith("solvent.")
        for kernel in vars(module).values()
        if isinstance(kernel, Dispatcher)
        for signature in kernel.signatures
    }


def call_every_route(client, name):
    frame, root = SAMPLES[name](rows=2000, seed=5).frame.head(40), f"/v1/models/{name}"
    file = frame.write_csv()
    plan = '{"scenarios": [{"name": "shock", "uniform": 0.5}]}'
    for k, row in enumerate(frame.to_dicts()):
        record = {"id": k, "features": row}
        for route in ("score", "score?explain=false", *["stress"] * (k < 3)):
            yield client.post(f"{root}/{route}", json=record)
    yield client.post(f"{root}/batch", json={"records": [record] * 40})
    yield client.post(f"{root}/batch", content=file)
    for accept in ("application/json", "text/html"):
        headers = {"Accept": accept}
        yield client.post(
            f"{root}/scenarios", files={"file": file}, data={"plan": plan}, headers=headers
        )
    outcomes = [{"id": str(k), "default": k % 4 == 0} for k in range(40)]
    yield client.post(f"{root}/outcomes", json={"outcomes": outcomes})
    yield client.get(f"{root}/monitoring?format=html")


if __name__ == "__main__":
    with TestClient(create_app(), base_url="http://127.0.0.1") as service:
        before = loaded()
        assert before
        for model in ("mortgage", "bank"):
            for response in call_every_route(service, model):
                response.raise_for_status()
        print(sorted(map(str, loaded() - before)))
