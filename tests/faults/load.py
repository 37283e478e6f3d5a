"""Callers that keep scoring while something goes wrong."""

import json
import threading
import time
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple

import httpx2

from solvent.settings import Settings
from solvent.store.database import Database
from solvent.store.decisions import Selection, find
from tests.monitoring.trail import breaches
from tests.servers import eventually

QUIET = {"SOLVENT_ACCESS_LOG": "false", "SOLVENT_POLL_SECONDS": "0.2"}


def get(address, path):
    """The client's own five seconds are too few on a busy machine."""
    return httpx2.get(f"{address}{path}", timeout=120)


def shows(address, line):
    return eventually(lambda: line in get(address, "/metrics").text)


class Reply(NamedTuple):
    status: int
    """0 where the connection failed."""
    document: dict
    retry_after: str | None = None


class Load:
    """Calls `/score` until the block ends, and for ten minutes at most."""

    def __init__(self, address, trained, callers=4, pause=0.002):
        self.replies, self._ended = [], threading.Event()
        self._host, self._pause = address.removeprefix("http://"), pause
        self._body = json.dumps({"features": trained.scorer.schema.example})
        self._threads = [threading.Thread(target=self._call) for _ in range(callers)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._ended.set()
        for thread in self._threads:
            thread.join()

    @property
    def statuses(self):
        return {reply.status for reply in self.replies}

    @property
    def answered(self):
        return {r.document["decision_id"]: r.document for r in self.replies if r.status == 200}

    def until(self, status=200, version=None, count=20):
        """Wait until this many new replies in a row are of this kind, and give the last."""
        start = len(self.replies)

        def reached():
            last = self.replies[max(start, len(self.replies) - count) :]
            versions = {r.document.get("model", {}).get("version") for r in last}
            alike = {r.status for r in last} == {status} and version in (None, *versions)
            return len(last) >= count and alike and len(versions) == 1 and last[-1]

        return eventually(reached)

    def _call(self):
        connection, deadline = HTTPConnection(self._host, timeout=300), time.monotonic() + 600
        while not self._ended.wait(self._pause) and time.monotonic() < deadline:
            try:
                connection.request("POST", "/v1/models/test/score", self._body.encode())
                response = connection.getresponse()
                document = json.loads(response.read())
                self.replies.append(
                    Reply(response.status, document, response.getheader("retry-after"))
                )
            except (OSError, HTTPException):
                connection.close()
                self.replies.append(Reply(0, {}))
                self._ended.wait(0.05)
        connection.close()


def assert_stored(answered):
    """Each is in the store, as it was answered."""
    database = Database(Settings())
    stored = {d.id: d.output for d in find(database, Selection())}
    assert breaches(database) == []
    database.close()
    assert answered
    assert [i for i, sent in answered.items() if json.loads(stored.get(i, "0")) != sent] == []
