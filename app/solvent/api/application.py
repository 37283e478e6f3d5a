"""Puts the service together."""

import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from solvent.api import (
    approvals,
    batch,
    decisions,
    jobs,
    lifetime,
    models,
    monitoring,
    overrides,
    pages,
    probes,
    problems,
    scenarios,
    score,
    sign_in,
    stress,
    swagger,
    systemic,
)
from solvent.api.gate import Gate, guarded_routes
from solvent.api.openapi import describe
from solvent.api.services import running
from solvent.settings import Settings

RESOURCES = (
    score,
    batch,
    stress,
    scenarios,
    lifetime,
    jobs,
    models,
    monitoring,
    decisions,
    overrides,
    approvals,
    systemic,
    probes,
    pages,
    sign_in,
)


def create_app(settings: Settings | None = None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with running(settings or Settings(), _uvicorn_host()) as services:
            app.state.services = gate.services = services
            yield

    app: FastAPI = FastAPIOffline(
        title="Solvent",
        summary="Calibrated probabilities of default, with reasons and stress scores",
        version=version("solvent"),
        lifespan=lifespan,
        redoc_url=None,
        # FastAPI's own telemetry would export exception messages, which may quote a value.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for resource in RESOURCES:
        app.include_router(resource.router)
    problems.install(app)
    swagger.install(app)
    routes = [route for resource in RESOURCES for route in resource.router.routes]
    describe(
        app,
        routes,
        score.BODIES | batch.BODIES | stress.BODIES | scenarios.BODIES | lifetime.BODIES,
    )
    app.middleware_stack = gate = Gate(
        app.build_middleware_stack(), guarded_routes(routes, direct=score.score)
    )
    return app


def _uvicorn_host() -> str | None:
    """The address given to the `uvicorn` command. Under any server, the gate checks again."""
    if "uvicorn" not in Path(sys.argv[0]).parts[-2:]:
        return None
    words = [part for word in sys.argv[1:] for part in word.split("=", 1)]
    return words[words.index("--host") + 1] if "--host" in words else os.getenv("UVICORN_HOST")
