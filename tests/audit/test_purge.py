import json
import os
import sqlite3
import subprocess
import zlib
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

from solvent.audit.trail import lines
from solvent.errors import ConflictError
from solvent.settings import Settings
from solvent.store import outcomes, purging, search, trail
from solvent.store.borrowers import naming
from solvent.store.database import Database
from solvent.store.decisions import Selection, find
from solvent.store.entries import DECISION, Entry, new_id
from solvent.store.purging import Purge, purge
from tests.monitoring.trail import breaches, loans, marked, store

only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def every_entry(database):
    return sorted(search.at(database, range(1, search.last_position(database) + 1)))


def unpacked(database):
    """All that the trail holds, with its blocks decompressed."""
    found = []
    for entry in (stored.entry for stored in every_entry(database)):
        found.append(repr(entry))
        if entry.block_rows:
            found.append(zlib.decompress(entry.document).decode())
            found += [repr(pl.read_ipc(part).rows()) for part in (entry.data, entry.body)]
    return "\n".join(found)


def on_disk(database):
    """From another process: closing the files in this one would drop SQLite's locks."""
    file = Path(database.engine.url.database)
    return subprocess.check_output(["cat", *file.parent.glob(f"{file.name}*")])


def test_one_borrower_leaves_a_block_and_the_others_stay_as_they_were(service, stores, mortgage):
    features = mortgage.scorer.schema.example
    records = [{"id": f"b{k}", "features": features | {"age": 20 + k}} for k in range(60)]
    records[59] = {"id": "forget-me", "features": features | {"hobby-of-one": "falconry"}}
    sent = {"json": {"records": records}, "headers": {"idempotency-key": "k"}}
    ids = [
        r["decision_id"]
        for r in service.post("/v1/models/mortgage/batch", **sent).json()["results"]
    ]
    outcomes.save(stores, dict.fromkeys(ids[57:], 1), "collections")
    for one in ids[58:]:
        trail.add(stores, trail.note("remark", "ann", {"on": f"remark {one}"}, subject=one))
    before, salts = list(find(stores, Selection())), {s.salt for s in every_entry(stores)}
    assert all(word in unpacked(stores) for word in ("forget-me", "falconry", "hobby-of-one"))

    assert service.delete("/v1/decisions?borrower=forget-me").json() == {"decisions": 1}
    assert list(find(stores, Selection())) == before[:59]
    assert marked(stores, "outcome") == dict.fromkeys(ids[57:59], 1)
    left = unpacked(stores)
    assert not any(word in left for word in ("forget-me", "falconry", "hobby-of-one"))
    assert [f"remark {one}" in left for one in ids[58:]] == [True, False]
    assert naming(stores, ["forget-me"]) == []
    # Nothing remains against which a guess could be tested: no hash of the request, no old salt.
    assert not any(s.entry.retry or (s.erased_by and s.salt in salts) for s in every_entry(stores))
    assert breaches(stores) == []


def test_a_purge_and_each_outcome_are_entries(database, mortgage):
    first, second = store(database, mortgage.scorer, loans(2, 1), "2025-01-01")
    outcomes.save(database, {first.id: 1, second.id: 1}, "collections")
    outcomes.save(database, {first.id: 0}, "appeals")
    assert purge(database, Purge(borrower=second.borrower), "officer") == 1
    said = [(s.entry.kind, s.entry.caller) for s in every_entry(database)]
    assert said == [
        *(("decision", "test"), ("erased", ""), ("outcome", "collections"), ("erased", "")),
        *(("outcome", "appeals"), ("purge", "officer"), ("erasure", "officer")),
    ]
    outcomes.save(database, {second.id: 1}, "too late")
    assert marked(database, "outcome") == {first.id: 0}


def test_a_purge_by_age_keeps_what_is_about_no_borrower(database, mortgage):
    old = [d for n in (2, 70) for d in store(database, mortgage.scorer, loans(n, 1), "2020-01-01")]
    with database.transaction() as connection:
        trail.append(database, connection, [trail.note("approval", "ann", {}, model="m")], [1e9])
    new = store(database, mortgage.scorer, loans(70, 2), "2025-01-01")
    outcomes.save(database, {d.id: 1 for d in (old[0], old[-1], new[0])}, "collections")
    assert purge(database, Purge(before=1.7e9), "officer") == 72
    assert list(find(database, Selection())) == new
    assert marked(database, "outcome") == {new[0].id: 1}
    assert len(list(search.of_kind(database, "approval", ["m"]))) == 1
    assert breaches(database) == []


@only_sqlite
def test_a_paused_export_holds_up_neither_a_purge_nor_scoring(service, stores, mortgage):
    made = [
        d
        for k in range(8)
        for d in store(stores, mortgage.scorer, loans(45, k, f"{k}-"), "2025-01-01")
    ]
    next(export := lines(stores, Selection()))
    for gone in made[5::40]:
        assert gone.borrower.encode() in on_disk(stores)
        assert service.delete(f"/v1/decisions?borrower={gone.borrower}").json() == {"decisions": 1}
        assert gone.borrower.encode() not in on_disk(stores)
    record = {"features": mortgage.scorer.schema.example}
    assert service.post("/v1/models/mortgage/score", json=record).status_code == 200
    assert json.loads([*export][-1])["decision_id"] == made[-1].id


@only_sqlite
def test_a_purge_does_not_claim_success_while_another_program_keeps_the_bytes(database, mortgage):
    (gone,) = store(database, mortgage.scorer, loans(1, 1, "gone"), "2025-01-01")
    hasty = Database(Settings(home=database.settings.home, store_timeout=0.3))
    with closing(sqlite3.connect(database.engine.url.database, isolation_level=None)) as other:
        other.execute("BEGIN")
        other.execute("SELECT * FROM entries").fetchone()
        with pytest.raises(ConflictError, match="not complete"):
            purge(hasty, Purge(borrower=gone.borrower), "officer")
        trail.add(hasty, trail.note("remark", "ann", {}))
    purge(hasty, Purge(borrower=gone.borrower), "officer")
    assert gone.borrower.encode() not in on_disk(database)


@only_sqlite
def test_a_large_purge_takes_little_more_space(database, monkeypatch):
    for _ in range(40):
        new = [Entry(DECISION, subject=new_id(), body=os.urandom(100_000)) for _ in range(10)]
        trail.add(database, *new)
    file, replace, sizes = Path(database.engine.url.database), purging.erasures.replace, []
    purge(database, Purge(borrower="nobody"), "officer")
    before = file.stat().st_size

    def measured(*arguments):
        sizes.append(sum(part.stat().st_size for part in file.parent.glob(f"{file.name}*")))
        replace(*arguments)

    monkeypatch.setattr(purging.erasures, "replace", measured)
    assert purge(database, Purge(before=4e9), "officer") == 400
    assert max(sizes) < before + (8 << 20)
