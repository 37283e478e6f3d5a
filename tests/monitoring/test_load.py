"""Monitoring a million decisions, beside live scoring."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import httpx2
import polars as pl
import psutil
import pytest

from solvent.store import outcomes, trail
from solvent.store.blocks import Block, decision_ids
from tests.monitoring.trail import decided, loans
from tests.support import serving

COPIES, ROWS = 100, 10_000
LONG_AGO = datetime(2025, 1, 1, tzinfo=UTC).timestamp()


def fill(database, scorer):
    """One month holds them all, each about another borrower: the most that must be remembered."""
    frame = loans(ROWS, 1)
    for copy in range(COPIES):
        new = decided(scorer, frame.with_columns(loan_id=f"{copy:03}" + pl.col("loan_id")))
        with database.transaction() as connection:
            trail.append(database, connection, new, [LONG_AGO] * len(new))
        ids = [one for b in map(Block, new) for one in decision_ids(b.batch, b.rows)]
        outcomes.save(database, dict(zip(ids, frame["default"], strict=True)), "test")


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
