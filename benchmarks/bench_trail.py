"""Searching, monitoring and verifying a large audit trail, and one a tenth of its size.

The same borrowers are scored every month, in batches, and each decision has an outcome.
"""

import os
import re
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.figures import Figure, seconds
from benchmarks.load import BIN
from benchmarks.models import registered, subject
from solvent.audit.decisions import Origin
from solvent.audit.trail import document
from solvent.batch.audited import AUDITED_ROWS, audited_part
from solvent.batch.parts import ScoreOptions, parts_of
from solvent.monitoring.stored import Window, monitor_store
from solvent.scoring.scorer import Scorer
from solvent.settings import Settings
from solvent.store import marks, seals, trail
from solvent.store.blocks import Block, decision_id
from solvent.store.database import Database
from solvent.store.decisions import Cursor, Selection, find
from solvent.store.entries import Entry, new_id
from solvent.store.verification import Verification
from tests.servers import Postgres

SET, MONTHS = "Credit card", 20
DECISIONS = int(os.environ.get("DECISIONS", "2000000"))
EARLIER_SECONDS = 45 / 2_000_000
"""For each decision, what monitoring took at commit 746ea8e. It was not measured in this run."""


def run() -> Iterator[Figure]:
    with TemporaryDirectory() as scratch, Postgres() as postgres:
        catalogue = registered(Path(scratch, "home"), [SET])
        scorer = catalogue.load(subject(SET).trained.scorer.name)
        for kind in ("SQLite", "PostgreSQL"):
            peaks = []
            for count in (DECISIONS // 10, DECISIONS):
                url = f"sqlite:///{scratch}/{count}.db"
                url = url if kind == "SQLite" else postgres.new_database()
                database = Database(Settings(home=catalogue.settings.home, database_url=url))
                last = fill(database, scorer, count // MONTHS)
                yield from _figures(database, scorer, last, count, f"{count:,} decisions, {kind}")
                peaks.append(_peak_megabytes(database.settings, "audit", "verify"))
                database.close()
            work = f"Peak MB of `solvent audit verify`, {DECISIONS:,} decisions, {kind}"
            yield Figure.ratio(work, peaks[1], "a tenth as many", peaks[0], at_most=1.2)


def _month(k: int) -> float:
    return datetime(2020 + k // 12, k % 12 + 1, 15, tzinfo=UTC).timestamp()


def fill(database: Database, scorer: Scorer, borrowers: int) -> str:
    """The rows are scored and packed once, and stored as a new batch each month. Gives the last."""
    frame = subject(SET).frame
    target = scorer.bundle.target.column
    frame = frame[np.arange(borrowers) % frame.height, [*scorer.schema.input_names, target]]
    ids = pl.Series("id", np.random.default_rng(0).permutation(borrowers) + 10**7)
    origin, made = Origin("loans", "benchmark"), []
    for part in parts_of([frame.with_columns(ids)], scorer.schema, most=AUDITED_ROWS):
        some = replace(part, frame=part.frame.drop(target), inputs=part.inputs.drop(target))
        y = part.frame[target].cast(pl.Float64).to_numpy()
        for entry in audited_part(scorer, ScoreOptions(), some, origin, "0").entries:
            rows = Block(entry).rows
            made.append((entry, np.rec.fromarrays([rows, y[rows - part.first_row]], marks.MARK)))
    for month in range(MONTHS):
        batch = new_id()
        for entry, outcomes in made:
            about = decision_id(batch, outcomes["row"][-1])
            said = Entry(
                marks.OUTCOME, "loans", scorer.name, subject=about, data=outcomes.tobytes()
            )
            with database.transaction() as connection:
                new = [entry._replace(subject=about), said]
                trail.append(database, connection, new, [_month(month)] * 2)
    return batch


def _figures(
    database: Database, scorer: Scorer, batch: str, count: int, where: str
) -> Iterator[Figure]:
    name, borrower, late = scorer.name, str(10**7 + 7), _month(MONTHS - 1)
    searches = {
        "id": Selection([decision_id(batch, 777)]),
        "model": Selection(model=name),
        "model and borrower": Selection(model=name, borrower=borrower),
        "an unknown borrower": Selection(borrower="nobody"),
        "another model": Selection(model="other"),
        "since": Selection(since=late),
        "since and before": Selection(since=_month(9), before=_month(10)),
        "caller and cursor": Selection(caller="loans", after=Cursor(count // AUDITED_ROWS)),
    }
    times = {
        by: 1000 * seconds(lambda s=selection: [*map(document, find(database, s, 101))])
        for by, selection in searches.items()
    }
    slowest = max(times, key=times.__getitem__)
    work = f"ms for the slowest of {len(times)} searches (by {slowest}), {where}"
    yield Figure(work, times[slowest], goal="< 50", met=times[slowest] < 50)
    yield Figure(f"ms for the next slowest, {where}", sorted(times.values())[-2])

    start = time.perf_counter()
    periods = monitor_store(database, scorer, None, Window()).periods
    taken = time.perf_counter() - start
    assert sum(period.outcomes for period in periods) == count
    was = "commit 746ea8e, as recorded", EARLIER_SECONDS * count
    yield Figure.ratio(f"Seconds to monitor, {where}", taken, *was, at_most=0.2)

    check, start = Verification(database, seals.at_hand(database.settings)), time.perf_counter()
    assert not list(check.breaches())
    rate = check.decisions / (time.perf_counter() - start)
    yield Figure(f"Decisions verified a second, {where}", rate, goal="≥ 200,000", met=rate >= 2e5)


def _peak_megabytes(settings: Settings, *arguments: str) -> float:
    env = {"SOLVENT_HOME": str(settings.home), "SOLVENT_DATABASE_URL": settings.database_url}
    with subprocess.Popen(
        [BIN / "solvent", *arguments], env=os.environ | env, stdout=subprocess.DEVNULL
    ) as process:
        peak = 0.0
        while process.poll() is None:  # its own rusage would start from this process's size
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(float, re.findall(r"VmHWM:\s*(\d+)", status))])
            time.sleep(0.01)
    assert process.returncode == 0
    return peak / 1e3
