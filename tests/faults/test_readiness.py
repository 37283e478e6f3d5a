"""A service that cannot store a decision says so, though nobody is calling it."""

import sqlite3
from contextlib import closing, contextmanager

import psycopg
import pytest

from tests.faults.load import QUIET, get, shows
from tests.servers import eventually
from tests.support import serving

pytestmark = pytest.mark.faults


@contextmanager
def write_lock(url):
    """Reading goes on."""
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"), 60)) as holder:
            holder.execute("BEGIN IMMEDIATE")
            yield
    else:
        with psycopg.connect(url) as holder:
            holder.execute("LOCK TABLE head, entries IN EXCLUSIVE MODE")
            yield


def assert_shown(home, fault):
    with serving(home, env=QUIET | {"SOLVENT_STORE_TIMEOUT": "1"}) as (address, _):
        with fault:
            eventually(lambda: get(address, "/readyz").status_code == 503)
            shows(address, "solvent_store_down 1.0")
            assert get(address, "/healthz").status_code == 200
        eventually(lambda: get(address, "/readyz").status_code == 200)
        shows(address, "solvent_store_down 0.0")


def test_a_held_write_lock(database_url, versions, home):
    assert_shown(home, write_lock(database_url))


def test_a_full_disk(small_disk, versions, home, monkeypatch):
    @contextmanager
    def filled():
        with pytest.raises(OSError, match="No space"):
            (small_disk / "ballast").write_bytes(bytes(64 << 20))
        yield
        (small_disk / "ballast").unlink()

    monkeypatch.setenv("SOLVENT_DATABASE_URL", f"sqlite:///{small_disk}/solvent.db")
    assert_shown(home, filled())
