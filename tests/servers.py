"""A real PostgreSQL and a real MLflow server, on loopback, for as long as a test needs them."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil
import psycopg

from tests.support import free_port, missing, running


def eventually(condition, seconds=90):
    """Wait for something that happens in the background, and give its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


class Postgres:
    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        if not (initdb := debian[-1] if debian else shutil.which("initdb")):
            missing("PostgreSQL is not installed")
        self._programs, self._names = Path(initdb).parent, count()
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self.port = free_port()

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="solvent-postgres-", dir="/tmp"))
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "-U", "solvent", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        self.start()
        return self

    def __exit__(self, *_):
        with suppress(subprocess.CalledProcessError):
            self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c shared_buffers=32MB"
        self._run("pg_ctl", "start", "-w", "-t", "120", "-l", "log", "-o", options)

    def stop(self):
        """As in a crash: nothing is written on the way down."""
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    @contextmanager
    def frozen(self):
        """It keeps its connections, and answers nothing."""
        main = psutil.Process(int((self.folder / "data/postmaster.pid").read_text().split()[0]))
        main.suspend()
        children = main.children()
        try:
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.suspend()
            yield
        finally:
            for process in (*children, main):
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def new_database(self):
        name, server = f"test{next(self._names)}", f"postgresql://solvent@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(
            command, user=self._user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL
        )


@contextmanager
def mlflow_server(folder, port=None):
    """`mlflow server`, with its state in a folder: its address and its process group."""
    port = port or free_port()
    address = f"http://127.0.0.1:{port}"
    folder.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--workers", "1"]
    command += ["--port", str(port), "--backend-store-uri", f"sqlite:///{folder}/mlflow.db"]
    command += ["--artifacts-destination", str(folder / "artifacts")]
    env = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with running(command, f"{address}/health", env, folder, 300, start_new_session=True) as process:
        try:
            yield address, process.pid
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
