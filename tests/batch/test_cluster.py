"""A real Dask scheduler and two workers, on loopback."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import distributed
import pytest

from solvent.batch import parts
from solvent.batch.cluster import on_cluster
from solvent.batch.files import score_file
from solvent.samples import SAMPLES
from tests.support import free_port


@pytest.fixture
def cluster():
    with ExitStack() as stack:
        scheduler = stack.enter_context(
            distributed.LocalCluster(
                n_workers=0, host="127.0.0.1", protocol="tcp://", dashboard_address="127.0.0.1:0"
            )
        )
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--death-timeout", "60"]
        workers = [stack.enter_context(subprocess.Popen(command)) for _ in range(2)]
        for worker in workers:
            stack.callback(worker.kill)
        scheduler.wait_for_workers(2, 120)
        yield scheduler, workers


@pytest.mark.faults
def test_the_result_equals_the_local_one_though_a_worker_is_killed(
    cluster, mortgage, tmp_path, monkeypatch
):
    monkeypatch.setattr(parts, "_CELLS", 5_000)
    scheduler, workers = cluster
    (folder := tmp_path / "in").mkdir()
    for k, frame in enumerate(SAMPLES["mortgage"](rows=12_000, seed=1).frame.iter_slices(3_000)):
        (frame.write_csv if k % 2 else frame.write_parquet)(folder / f"part.{k}")

    def kill_midway(done, _):
        if done > 4_000 and workers[0].poll() is None:
            os.kill(workers[0].pid, signal.SIGKILL)

    run = partial(on_cluster, scheduler.scheduler_address)
    there, _ = score_file(mortgage.scorer, folder, tmp_path / "there.csv", None, run, kill_midway)
    here, _ = score_file(mortgage.scorer, folder, tmp_path / "here.csv")
    assert workers[0].wait(120) == -signal.SIGKILL
    assert there == here
    assert (tmp_path / "there.csv").read_bytes() == (tmp_path / "here.csv").read_bytes()


@pytest.mark.faults
def test_a_scheduler_that_is_not_there(solvent, tmp_path):
    SAMPLES["mortgage"](rows=5).frame.write_csv(source := tmp_path / "in.csv")
    address = f"tcp://127.0.0.1:{free_port()}"
    ran = solvent("score", "mortgage", source, "-o", tmp_path / "out.csv", "--cluster", address)
    assert ran.status == 1
    assert f"The cluster at {address} failed" in ran.err
    assert list(tmp_path.iterdir()) == [source]
