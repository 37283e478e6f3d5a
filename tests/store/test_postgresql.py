"""PostgreSQL as banks really run it."""

import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from fastapi.testclient import TestClient

from solvent.api.application import create_app
from solvent.settings import Settings
from tests.monitoring.trail import breaches, loans
from tests.servers import eventually
from tests.support import free_port, missing

MODEL = "/v1/models/mortgage"


def administer(postgres, *statements):
    server = f"postgresql://solvent@127.0.0.1:{postgres.port}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)
    return server


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_an_encoding_that_would_lose_ids_is_refused(postgres, solvent, monkeypatch, encoding):
    name = encoding.lower()
    server = administer(
        postgres, f"CREATE DATABASE {name} ENCODING {encoding!r} TEMPLATE template0"
    )
    monkeypatch.setenv("SOLVENT_DATABASE_URL", f"{server}/{name}")
    (line,) = solvent("audit", "head").err.splitlines()
    assert f"encoding is {encoding}" in line


def test_a_user_who_may_not_create_tables_is_told_so(postgres, solvent, monkeypatch):
    administer(postgres, "CREATE USER clerk")
    with psycopg.connect(url := postgres.new_database()) as connection:
        connection.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    monkeypatch.setenv("SOLVENT_DATABASE_URL", url.replace("solvent@", "clerk@"))
    (line,) = solvent("audit", "head").err.splitlines()
    assert "may create tables" in line


@pytest.fixture
def pooled(postgres):
    """An empty database behind PgBouncer in transaction mode, with two sessions to share."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        missing("PgBouncer is not installed")
    name, port = postgres.new_database().rpartition("/")[2], free_port()
    (file := postgres.folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=solvent\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
    )

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(
        [program, "-q", file], user="nobody" if os.geteuid() == 0 else None
    ) as own:
        try:
            eventually(listens)
            yield f"postgresql://solvent@127.0.0.1:{port}/{name}"
        finally:
            own.kill()


def test_all_works_behind_pgbouncer_and_no_id_fails_another(catalogue, mortgage, pooled):
    settings = Settings(home=catalogue.settings.home, database_url=pooled, access_log=False)
    ids = ["Łukasz", "a\0b", "😀" * 500, *map(str, range(37))]
    with TestClient(create_app(settings), base_url="http://127.0.0.1") as client:

        def send(k):
            record = {"id": ids[k], "features": mortgage.scorer.schema.example}
            key = {"idempotency-key": str(k)}
            assert client.post(f"{MODEL}/score", json=record, headers=key).json()["id"] == ids[k]
            if k % 4 == 0:
                client.post(f"{MODEL}/batch", content=loans(60, k).write_csv()).raise_for_status()

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(send, range(40)))
        assert client.delete("/v1/decisions?borrower=Łukasz").json() == {"decisions": 1}
        assert len(client.get("/v1/decisions?limit=1000").json()["decisions"]) == 639
        assert breaches(client.app.state.services.database) == []
