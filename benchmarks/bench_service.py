"""Explained calls over HTTP, one worker each. Solvent checks a key and stores every decision."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import simulated
from benchmarks.figures import Figure, seconds
from benchmarks.load import BIN, Server, server, solvent_server
from benchmarks.models import Subject, records, registered, subject

SETS = ("HMEQ", "Credit card", "Polish")
SHAPES = tuple(simulated.SHAPES)
PEER, MLFLOW = "FastAPI + `pred_contribs`", "`mlflow models serve`"
UVICORN = (BIN / "uvicorn", "--no-access-log")
ROUNDS, SECONDS = int(os.environ.get("ROUNDS", "3")), 2
CALLS = 200_000 * ROUNDS


def run() -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        public = registered(Path(scratch, "public"), SETS)
        made_up = registered(Path(scratch, "simulated"), SHAPES)
        for name in (*SETS, *SHAPES):
            catalogue = public if name in SETS else made_up
            model, folder = subject(name), Path(scratch, name)
            folder.mkdir()
            scorer = model.trained.scorer
            sent = records(scorer.schema, model.frame.head(2000))
            with (
                peer_server(model, folder) as peer,
                _mlflow(model, folder) as slow,
                solvent_server(catalogue, scorer.name, sent, folder) as ours,
            ):
                own, fastapi, mlflow = _in_turns([ours, peer, slow], 32, "per_second")
                work = f"{name}: calls per second, 32 connections"
                yield Figure.ratio(work, own, PEER, fastapi, at_least=4)
                yield Figure.ratio(work, own, MLFLOW, mlflow)
                alone, other = _in_turns([ours, peer], 1, "median_ms")
                work = f"{name}: median ms, one connection"
                yield Figure.ratio(work, alone, PEER, other, at_most=1)
                if name == "Credit card":
                    work = "Seconds from start to first score, three models"
                    yield Figure.ratio(
                        work, ours.start_seconds, MLFLOW, slow.start_seconds, at_most=0.5
                    )
                    yield from _memory(ours, own)
        with server(
            [*UVICORN, "benchmarks.peer_service:empty"], "/", [{}], folder / "empty", {}
        ) as bare:
            (most,) = _in_turns([bare], 32, "per_second")
        yield Figure("Calls per second that uvicorn answers with no work at all", most)
        yield Figure("Median ms of a bare synced write to this disk", _synced_write(Path(scratch)))


def _in_turns(servers: list[Server], connections: int, figure: str) -> np.ndarray:
    """Each server's median over the rounds, so that a busy spell of the host favours none."""
    rounds = [
        [getattr(target.load(connections, SECONDS), figure) for target in servers]
        for _ in range(1 + ROUNDS)
    ]
    return np.median(rounds[1:], axis=0)  # the first warms them up


def _synced_write(folder: Path) -> float:
    with (folder / "probe").open("wb", buffering=0) as file:

        def write() -> None:
            os.pwrite(file.fileno(), bytes(4096), 0)
            os.fdatasync(file.fileno())

        return 1000 * np.median([seconds(write, 1) for _ in range(500)])


def _memory(ours: Server, per_second: float) -> Iterator[Figure]:
    before = ours.megabytes("RssAnon")
    calls = ours.load(32, int(np.ceil(1.15 * CALLS / per_second))).calls
    after, peak = ours.megabytes("RssAnon"), ours.megabytes("VmHWM")
    yield Figure("Peak MB of a worker with three models", peak, goal="< 400", met=peak < 400)
    yield Figure.ratio(
        f"MB allocated, after {calls:,} more calls", after, "itself, before", before, at_most=1.05
    )


def peer_server(model: Subject, folder: Path):
    model.booster.save_model(folder / "booster.ubj")
    sent = [
        {"id": str(k), "features": {f"x{j}": v for j, v in enumerate(row)}}
        for k, row in enumerate(model.z[:2000].tolist())
    ]
    command = [*UVICORN, "benchmarks.peer_service:app"]
    booster = {"BOOSTER": str(folder / "booster.ubj")}
    return server(command, "/score", sent, folder / "peer", booster)


def _mlflow(model: Subject, folder: Path):
    import mlflow.pyfunc

    mlflow.pyfunc.save_model(
        folder / "model",
        loader_module="benchmarks.peer_service",
        data_path=str(folder / "booster.ubj"),
        pip_requirements=["xgboost"],
    )
    sent = [{"inputs": [row]} for row in model.z[:2000].tolist()]
    command = [BIN / "mlflow", "models", "serve", "-m", folder / "model", "--env-manager", "local"]
    env = {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(Path(__file__).parents[1]),
        "MLFLOW_TRACKING_URI": f"sqlite:///{folder.parent}/peer.db",
    }
    return server(command, "/invocations", sent, folder / "mlflow", env)
