"""Logs, as a JSON object per line on standard error. None holds a borrower's data."""

import logging
import os
import sys
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import orjson
from starlette.types import Scope


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "process": record.process,
        }
        if request_id := getattr(record, "request_id", None):
            line["request_id"] = request_id
        if record.exc_info and record.exc_info[0]:
            # Where it happened, but not its message, which may quote a value.
            frames = traceback.extract_tb(record.exc_info[2])
            line["exception"] = record.exc_info[0].__name__
            line["stack"] = [f"{f.filename}:{f.lineno} {f.name}" for f in frames]
        return orjson.dumps(line).decode()


CONFIGURATION = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": f"{__name__}.JsonFormatter"}},
    "handlers": {"json": {"class": "logging.StreamHandler", "formatter": "json"}},
    "loggers": {"uvicorn": {"handlers": ["json"], "level": "INFO", "propagate": False}},
}
"""For uvicorn's own messages."""


@contextmanager
def structured() -> Iterator[None]:
    own, handler = logging.getLogger("solvent"), logging.StreamHandler(sys.__stderr__)
    handler.setFormatter(JsonFormatter())
    own.setLevel(logging.INFO)
    own.addHandler(handler)
    # uvicorn's access log has the query in it, and so a borrower's id.
    access = logging.getLogger("uvicorn.access")
    access.handlers, access.propagate = [], False
    try:
        yield
    finally:
        own.removeHandler(handler)
        own.setLevel(logging.NOTSET)


class AccessLog:
    """A line per request. They are written together, later, so a slow reader holds up nobody."""

    def __init__(self, everything: bool) -> None:
        self._everything = everything
        self._lines: deque[bytes] = deque(maxlen=100_000)

    def add(self, scope: Scope, route: str, status: int, seconds: float) -> None:
        """`route` is the pattern, never the path or the query that was sent."""
        if status >= 500 or self._everything:
            line = {
                "time": datetime.now(UTC),
                "level": "error" if status >= 500 else "info",
                "message": scope.get("cause", "request"),
                "request_id": scope["request_id"],
                "caller": scope["caller"],
                "method": scope["method"],
                "route": route,
                "status": status,
                "ms": int(seconds * 1e5) / 100,
            }
            self._lines.append(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))

    def flush(self) -> None:
        lines = [self._lines.popleft() for _ in range(len(self._lines))]
        # A pipe keeps a write whole up to 4,096 bytes, so workers' lines do not run together.
        for start in range(0, len(lines), 8):
            os.write(2, b"".join(lines[start : start + 8]))
