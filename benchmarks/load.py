"""Servers on loopback, and load on them from `wrk`."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import orjson

from solvent.registry.catalogue import Catalogue
from solvent.store import keys

BIN = Path(sys.executable).parent
# A server gets one core, whatever threads it starts, and the load comes from another.
_SERVER_CORE, _LOAD_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
_SCRIPT = """
local requests, at, run = {}, 0, ""
function init(args)
  local headers = {["Content-Type"] = "application/json", ["Authorization"] = "Bearer " .. args[2]}
  if args[3] ~= "" then headers["Idempotency-Key"] = "<key>" end
  run = args[3]
  for body in io.lines(args[1]) do
    local whole = wrk.format("POST", nil, headers, body)
    local first, last = whole:find("<key>", 1, true)
    table.insert(requests, first and {whole:sub(1, first - 1), whole:sub(last + 1)} or whole)
  end
end
function request()
  at = at + 1
  local one = requests[at % #requests + 1]
  return run == "" and one or one[1] .. run .. at .. one[2]
end
function done(summary, latency)
  local e = summary.errors
  print("RESULT", summary.requests, summary.duration, latency:percentile(50), e.status + e.timeout)
end
"""


@dataclass(frozen=True)
class Load:
    calls: int
    per_second: float
    median_ms: float


@dataclass(frozen=True)
class Server:
    url: str
    pid: int
    start_seconds: float
    """From the command to the first score."""
    bodies: Path
    key: str

    def load(self, connections: int, seconds: int, keyed: bool = False) -> Load:
        """A `keyed` call has an `Idempotency-Key` of its own."""
        if not shutil.which("wrk"):
            raise SystemExit("This benchmark needs `wrk` on the PATH.")
        (script := self.bodies.with_suffix(".lua")).write_text(_SCRIPT)
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=10s", f"-s{script}"]
        given = [self.url, self.bodies, self.key, os.urandom(12).hex() if keyed else ""]
        printed = subprocess.check_output(
            ["taskset", "-c", str(_LOAD_CORE), "wrk", *options, *given],
            text=True,
        )
        calls, microseconds, median, failed = map(float, printed.partition("RESULT")[2].split())
        if failed:
            raise SystemExit(f"{failed:.0f} calls to {self.url} failed.")
        return Load(int(calls), calls / microseconds * 1e6, median / 1000)

    def megabytes(self, kind: str) -> float:
        """`VmHWM` is the peak of resident memory, and `RssAnon` what the process has allocated."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(rf"{kind}:\s*(\d+)", status)[0]) / 1e3


@contextmanager
def server(
    command: list,
    route: str,
    documents: list,
    bodies: Path,
    env: dict,
    key: str = "-",
    pinned: bool = True,
) -> Iterator[Server]:
    """Run a command that takes `--port`. The load is the documents, which are kept in `bodies`."""
    bodies.write_bytes(b"\n".join(map(orjson.dumps, documents)))
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    first = bodies.read_text().partition("\n")[0]
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key}"}
    with bodies.with_suffix(".log").open("w") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            [*["taskset", "-c", str(_SERVER_CORE)] * pinned, *command, "--port", str(port)],
            env=os.environ | env,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        while not _answers(port, route, first, headers):
            if process.poll() is not None or time.perf_counter() > start + 120:
                raise SystemExit(f"{command} did not start:\n{Path(log.name).read_text()[-2000:]}")
            time.sleep(0.02)
        yield Server(
            f"http://127.0.0.1:{port}{route}", process.pid, time.perf_counter() - start, bodies, key
        )
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)  # `mlflow models serve` has children
        process.wait()


def solvent_server(catalogue: Catalogue, name: str, records: list, folder: Path, pinned=True):
    key = keys.create(catalogue.database, name, ["score", "read"])
    command, route = [BIN / "solvent", "serve"], f"/v1/models/{name}/score"
    home = {"SOLVENT_HOME": str(catalogue.settings.home)}
    home["SOLVENT_DATABASE_URL"] = catalogue.settings.database_url or ""
    return server(command, route, records, folder / "ours", home, key, pinned)


def _answers(port: int, route: str, body: str, headers: dict) -> bool:
    try:
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        connection.request("POST", route, body, headers)
        return connection.getresponse().status == 200
    except OSError:
        return False
