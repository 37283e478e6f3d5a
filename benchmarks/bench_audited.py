"""What the audit trail costs a caller: retry keys, PostgreSQL, batches, and bytes."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import numpy as np
import polars as pl

from benchmarks import earlier
from benchmarks.bench_service import PEER, peer_server
from benchmarks.figures import Figure, seconds
from benchmarks.load import Server, solvent_server
from benchmarks.models import records, registered, subject
from solvent.registry.catalogue import Catalogue
from solvent.settings import Settings
from solvent.store.database import Database
from tests.servers import Postgres

SET = "Credit card"
ROWS, ROUNDS, SECONDS = int(os.environ.get("ROWS", "100000")), int(os.environ.get("ROUNDS", "3")), 2


def run() -> Iterator[Figure]:
    with TemporaryDirectory() as scratch, Postgres() as postgres:
        folder, model = Path(scratch), subject(SET)
        schema, name = model.trained.scorer.schema, model.trained.scorer.name
        target = model.trained.bundle.target.column
        model.frame[[*schema.input_names, target]].write_csv(folder / "train.csv")
        old = earlier.trained(folder / "earlier", folder / "train.csv", name, target)
        home = registered(folder / "home", [SET]).settings.home
        sent = records(schema, model.frame.head(2000))
        made = iter(range(100))

        def ours(url: str | None, pinned: bool):
            url = url or f"sqlite:///{folder}/{next(made)}.db"
            catalogue = Catalogue(Settings(home=home, database_url=url))
            return catalogue.database, solvent_server(catalogue, name, sent, folder, pinned)

        def theirs(url: str | None, pinned: bool):
            return earlier.serving(old, url, name, sent, folder / "sent", pinned)

        with ExitStack() as stack:
            (database, lite), (_, full) = ours(None, True), ours(postgres.new_database(), True)
            servers = map(stack.enter_context, (lite, full, theirs(None, True)))
            yield from _single_calls(database, *servers)

        at = np.arange(ROWS) % len(model.z)
        ids = pl.Series("id", np.random.default_rng(0).permutation(ROWS) + 10**7)
        file = model.frame[at, list(schema.input_names)].with_columns(ids).write_csv()
        with peer_server(model, folder) as peer:
            columns = pl.DataFrame(model.z[at]).with_columns(ids)[: ROWS // 20].write_csv()
            bare = 20 * seconds(lambda: _batch(peer, columns), 2)  # all would take minutes
        for kind, url in (("SQLite", lambda: None), ("PostgreSQL", postgres.new_database)):
            database, started = ours(url(), False)
            with started as new, theirs(url(), False) as was:
                yield from _files(kind, database, new, was, file, bare)


def _single_calls(database: Database, lite: Server, full: Server, was: Server) -> Iterator[Figure]:
    turns = [(was, False), (lite, False), (lite, True), (full, True)]
    rounds = [
        [s.load(32, SECONDS, keyed).per_second for s, keyed in turns] for _ in range(1 + ROUNDS)
    ]
    before, plain, keyed, on_postgres = np.median(rounds[1:], axis=0)  # the first warms them up
    work, first = "`/score`, calls per second", "no key, SQLite"
    yield Figure.ratio(f"{work}: {first}", plain, earlier.NAME, before, at_least=1)
    yield Figure.ratio(f"{work}: a key on each, SQLite", keyed, first, plain, at_least=0.9)
    yield Figure.ratio(
        f"{work}: a key on each, PostgreSQL", on_postgres, first, plain, at_least=0.7
    )
    alone = _bytes_each(database, lambda: lite.load(32, SECONDS).calls)
    more = _bytes_each(database, lambda: lite.load(32, SECONDS, keyed=True).calls) - alone
    yield Figure("Bytes stored for a single call, SQLite", alone)
    yield Figure("Bytes that its key adds", more, goal="< 100", met=more < 100)


def _files(
    kind: str, database: Database, new: Server, was: Server, file: str, bare: float
) -> Iterator[Figure]:
    for server in (new, was):  # each starts a process for its first large batch
        _batch(server, "\n".join(file.splitlines()[:3000]))
    size = _bytes_each(database, lambda: _batch(new, file))
    yield Figure(
        f"Bytes stored for a decision in a batch, {kind}", size, goal="≤ 400", met=size <= 400
    )
    for route, send in (("`/batch`", _batch), ("A job", _job)):
        own = seconds(lambda send=send: send(new, file))
        before = seconds(lambda send=send: send(was, file), 1)
        work = f"{route}, seconds for {ROWS:,} rows with SHAP, {kind}"
        yield Figure.ratio(work, own, earlier.NAME, before, at_most=0.2)
        yield Figure.ratio(
            work, own, f"{PEER}, storing nothing (20× a twentieth)", bare, at_most=0.2
        )


def _client(server: Server) -> httpx2.Client:
    headers = {"authorization": f"Bearer {server.key}"}
    return httpx2.Client(headers=headers, timeout=600, trust_env=False)


def _batch(server: Server, file: str) -> int:
    with _client(server) as http:
        answer = http.post(server.url.replace("/score", "/batch"), content=file)
    return answer.raise_for_status().content.count(b"\n") - 1


def _job(server: Server, file: str) -> None:
    with _client(server) as http:
        sent = http.post(server.url.replace("/score", "/jobs"), content=file).raise_for_status()
        place = sent.url.join(sent.headers["location"])
        while (state := http.get(place).json()["state"]) in ("queued", "running"):
            time.sleep(0.05)
    assert state == "done"


def _bytes_each(database: Database, store: Callable[[], int]) -> float:
    """With every index."""
    query = "SELECT pg_database_size(current_database())"
    if database.is_sqlite:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"

    def size() -> int:
        with database.reading() as connection:
            return connection.exec_driver_sql(query).scalar_one()

    before, count = size(), store()
    return (size() - before) / count
