"""Each feature through each interface, small and large, as a caller of `auto` times it."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import orjson
import polars as pl

from benchmarks.figures import Figure, print_grid, seconds
from benchmarks.load import solvent_server
from benchmarks.models import records, registered, subject
from solvent.registry.catalogue import Catalogue
from solvent.scoring.scorer import Scorer

SHAPES = ("5 fields", "Credit card", "categories and gaps", "500 fields")
FEW, MANY = 10, 10_000
Works = dict[str, Callable[[], object]]


def run() -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        catalogue = registered(Path(scratch, "home"), SHAPES)
        columns = [_times(catalogue, shape, Path(scratch)) for shape in SHAPES]
        print_grid(
            "Milliseconds", SHAPES, {work: [c[work] for c in columns] for work in columns[0]}
        )
        helped = seconds(lambda: _command(catalogue, "--help"))
    yield Figure("`solvent --help` (s)", helped, goal="at once")


def _times(catalogue: Catalogue, shape: str, folder: Path) -> dict[str, float]:
    scorer = subject(shape).trained.scorer
    frame = subject(shape).frame.sample(MANY, with_replacement=True, seed=0)
    one = records(scorer.schema, frame.head(1))
    with (
        solvent_server(catalogue, scorer.name, one, folder, pinned=False) as server,
        httpx2.Client(
            base_url=server.url.removesuffix("score"),
            headers={"Authorization": f"Bearer {server.key}"},
            timeout=300,
            trust_env=False,
        ) as client,
    ):
        times = {name: _median(work) for name, work in _http(client, scorer, frame).items()}
    others = _commands(catalogue, scorer, frame, folder) | _pyfunc(catalogue, scorer, frame)
    return times | {name: _median(work) for name, work in others.items()}


def _median(work: Callable[[], object]) -> float:
    """In milliseconds, once the first call has started whatever it needs."""
    repeats = min(max(int(0.5 / seconds(work, 1)), 1), 50)
    return 1000 * sorted(seconds(work, 1) for _ in range(2 * repeats + 1))[repeats]


def _http(client: httpx2.Client, scorer: Scorer, frame: pl.DataFrame) -> Works:
    sent, file = records(scorer.schema, frame), frame.write_csv().encode()
    one, few, many = map(orjson.dumps, (sent[0], {"records": sent[:FEW]}, {"records": sent}))
    plan = orjson.dumps({"scenarios": [{"name": "shock", "uniform": 0.5}]}).decode()

    def post(route: str, body: bytes | None = None, **form: object) -> httpx2.Response:
        return client.post(route, content=body, **form).raise_for_status()

    def job() -> None:
        address = client.base_url.join(post("jobs", file).headers["location"])
        while client.get(address).json()["state"] in ("queued", "running"):
            time.sleep(0.02)
        client.get(f"{address}/result", headers={"Accept": "text/csv"}).raise_for_status()

    return {
        "`/score`": lambda: post("score", one),
        "`/stress`": lambda: post("stress", one),
        f"`/batch`, {FEW} records": lambda: post("batch", few),
        f"`/batch`, {MANY:,} records": lambda: post("batch", many),
        f"`/batch`, {MANY:,} rows of CSV": lambda: post("batch", file),
        f"`/jobs`, {MANY:,} rows, to the result": job,
        f"`/scenarios`, {MANY:,} rows": lambda: post(
            "scenarios", files={"file": file}, data={"plan": plan}
        ),
        "`/monitoring`, of all those decisions": lambda: client.get(
            "monitoring"
        ).raise_for_status(),
    }


def _command(catalogue: Catalogue, *arguments: object) -> None:
    env = os.environ | {"SOLVENT_HOME": str(catalogue.settings.home)}
    command = [sys.executable, "-m", "solvent", *map(str, arguments)]
    ran = subprocess.run(command, env=env, capture_output=True, text=True)
    if ran.returncode not in (0, 3):  # 3 is a red light in monitoring
        raise SystemExit(ran.stderr)


def _commands(catalogue: Catalogue, scorer: Scorer, frame: pl.DataFrame, folder: Path) -> Works:
    frame.head(FEW).write_csv(few := folder / "few.csv")
    frame.write_csv(many := folder / "many.csv")

    def command(verb: str, *arguments: object) -> Callable[[], None]:
        return lambda: _command(catalogue, verb, scorer.name, *arguments)

    return {
        f"`solvent score`, {FEW} rows": command("score", few, "-o", folder / "out.csv"),
        f"`solvent score`, {MANY:,} rows": command("score", many, "-o", folder / "out.csv"),
        f"`solvent stress`, {MANY:,} rows": command("stress", many, "--uniform", 0.5),
        f"`solvent monitor`, {MANY:,} rows": command("monitor", many),
    }


def _pyfunc(catalogue: Catalogue, scorer: Scorer, frame: pl.DataFrame) -> Works:
    import mlflow.pyfunc

    mlflow.set_tracking_uri(catalogue.settings.tracking_uri)
    model = mlflow.pyfunc.load_model(f"models:/{scorer.name}@champion")
    mlflow.set_tracking_uri(None)  # it is kept in the environment, where later homes would find it
    many = frame.select(
        pl.col(field.name).cast(pl.String if field.categories else pl.Float64)
        for field in scorer.schema.inputs
    ).to_pandas()
    one = many.head(1)
    return {
        "pyfunc, 1 row": lambda: model.predict(one),
        f"pyfunc, {MANY:,} rows": lambda: model.predict(many),
        f"pyfunc's raw model, {MANY:,} rows": lambda: model.get_raw_model().predict(many),
    }
