"""Monitoring a million decisions, beside live scoring."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
import pytest

from solvent.store.decisions import decisions
from solvent.store.outcomes import outcomes
from tests.monitoring.trail import decided, loans
from tests.support import serving

COPIES, ROWS = 100, 10_000


def fill(database, scorer):
    """One month holds them all, each about another borrower: the most that must be remembered."""
    frame = loans(ROWS, 1)
    made = [d._replace(input="{}", output="{}") for d in decided(scorer, frame, "2025-01-01")]
    connection, y = database.driver_connection(), frame["default"].to_list()
    connection.execute("BEGIN")
    for copy in range(COPIES):
        rows = [
            (
                f"{copy:03}{d.id}",
                d.time + copy * ROWS + k,
                *d[2:5],
                f"{copy:03}{d.borrower}",
                *d[6:],
            )
            for k, d in enumerate(made)
        ]
        known = [(row[0], value, 0, "test") for row, value in zip(rows, y, strict=True)]
        for table, part in ((decisions, rows), (outcomes, known)):
            if database.is_sqlite:
                marks = ", ".join("?" * len(table.columns))
                connection.executemany(f"INSERT INTO {table.name} VALUES ({marks})", part)
                continue
            with connection.cursor().copy(f"COPY {table.name} FROM STDIN") as stream:
                for row in part:
                    stream.write_row(row)
    connection.execute("COMMIT")
    connection.execute("ANALYZE")
    connection.close()


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status")
    if not status.exists():
        pytest.skip("Peak memory is read from /proc")
    return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024


@contextmanager
def children_paused(process):
    """Gives whether there are any."""

    def send(number):
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.send_signal(number)

    children = psutil.Process(process.pid).children()
    send(signal.SIGSTOP)
    try:
        yield bool(children)
    finally:
        send(signal.SIGCONT)


@pytest.mark.faults
def test_a_million_decisions_hold_up_no_scoring_and_stay_out_of_the_worker(catalogue, database):
    scorer = catalogue.load("mortgage")
    fill(database, scorer)
    with (
        serving(catalogue.settings.home, env={"SOLVENT_ACCESS_LOG": "0"}) as (address, worker),
        httpx2.Client(
            base_url=f"{address}/v1/models/mortgage", trust_env=False, timeout=600
        ) as http,
        ThreadPoolExecutor(1) as background,
    ):

        def score():
            assert http.post("/score", json={"features": scorer.schema.example}).status_code == 200

        for _ in range(200):
            score()
        before, beside = peak_megabytes(worker), 0
        answer = background.submit(http.get, "/monitoring")
        while not answer.done():
            # A call that waited for monitoring in any way would now never end.
            with children_paused(worker) as paused:
                score()
            beside += paused
            time.sleep(0.05)
        grown = peak_megabytes(worker) - before

    period = answer.result().json()["periods"][0]
    assert period["borrowers"] == period["outcomes"] == COPIES * ROWS
    assert grown < 30
    assert beside
