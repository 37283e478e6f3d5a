"""Explained calls over HTTP, one worker each. Solvent checks a key and stores every decision."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import orjson

from benchmarks.figures import Figure
from benchmarks.load import Server, server
from benchmarks.models import Subject, subject
from solvent.operations.catalogue import Catalogue
from solvent.operations.training import register
from solvent.settings import Settings
from solvent.store import keys

SETS = ("HMEQ", "Credit card", "Polish")
PEER, MLFLOW = "FastAPI + `pred_contribs`", "`mlflow models serve`"
BIN, SECONDS, CALLS = Path(sys.executable).parent, 6, 1_000_000


def run() -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        catalogue = Catalogue(Settings(home=Path(scratch, "home")))
        for name in SETS:
            register(catalogue, subject(name).trained)
        key = keys.create(catalogue.database, "benchmark", ["score"])
        for name in SETS:
            model, folder = subject(name), Path(scratch, name)
            folder.mkdir()
            with _fastapi(model, folder) as peer:
                busy, alone = _measure(peer)
            with _mlflow(model, folder) as peer:
                slow, slow_start = peer.load(32, SECONDS), peer.start_seconds
            with _solvent(model, folder, catalogue, key) as ours:
                many, one = _measure(ours)
                work = f"{name}: calls per second, 32 connections"
                yield Figure.ratio(work, many.per_second, PEER, busy.per_second, at_least=4)
                yield Figure.ratio(work, many.per_second, MLFLOW, slow.per_second, at_least=40)
                work = f"{name}: median ms, one connection"
                yield Figure.ratio(work, one.median_ms, PEER, alone.median_ms, at_most=0.5)
                if name == "Credit card":
                    work = "seconds from start to first score, three models"
                    yield Figure.ratio(work, ours.start_seconds, MLFLOW, slow_start, at_most=0.5)
                    yield from _memory(ours, many.per_second)


def _measure(target: Server):
    target.load(32, 3)  # warms it up
    return target.load(32, SECONDS), target.load(1, SECONDS // 2)


def _memory(ours: Server, per_second: float) -> Iterator[Figure]:
    before = ours.megabytes()
    calls = ours.load(32, int(np.ceil(1.15 * CALLS / per_second))).calls
    after = ours.megabytes()
    yield Figure("MB of a worker with three models", after, goal="< 400", met=after < 400)
    yield Figure.ratio(
        f"MB after {calls:,} more calls", after, "itself, before", before, at_most=1.05
    )


def _bodies(path: Path, documents: list) -> Path:
    path.write_bytes(b"\n".join(map(orjson.dumps, documents)))
    return path


def _solvent(model: Subject, folder: Path, catalogue: Catalogue, key: str):
    fields = model.trained.scorer.schema.fields
    records = [
        {
            "id": str(k),
            "features": {
                f.name: f.categories[int(v)] if f.categories and v == v else v
                for f, v in zip(fields, row, strict=True)
            },
        }
        for k, row in enumerate(model.x[:2000].tolist())
    ]
    route = f"/v1/models/{model.trained.scorer.name}/score"
    home = {"SOLVENT_HOME": str(catalogue.settings.home)}
    return server([BIN / "solvent", "serve"], route, _bodies(folder / "ours", records), home, key)


def _fastapi(model: Subject, folder: Path):
    model.booster.save_model(folder / "booster.ubj")
    records = [
        {"id": str(k), "features": {f"x{j}": v for j, v in enumerate(row)}}
        for k, row in enumerate(model.z[:2000].tolist())
    ]
    command = [BIN / "uvicorn", "benchmarks.peer_service:app", "--no-access-log"]
    booster = {"BOOSTER": str(folder / "booster.ubj")}
    return server(command, "/score", _bodies(folder / "peer", records), booster)


def _mlflow(model: Subject, folder: Path):
    import mlflow.pyfunc

    mlflow.pyfunc.save_model(
        folder / "model",
        loader_module="benchmarks.peer_service",
        data_path=str(folder / "booster.ubj"),
        pip_requirements=["xgboost"],
    )
    bodies = _bodies(folder / "mlflow", [{"inputs": [row]} for row in model.z[:2000].tolist()])
    command = [BIN / "mlflow", "models", "serve", "-m", folder / "model", "--env-manager", "local"]
    env = {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(Path(__file__).parents[1]),
        "MLFLOW_TRACKING_URI": f"sqlite:///{folder.parent}/peer.db",
    }
    return server(command, "/invocations", bodies, env)
