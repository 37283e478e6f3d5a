"""Puts the service together."""

import gc
import os
import sys
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import cast

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.datastructures import State
from threadpoolctl import threadpool_limits

from solvent.api import (
    batch,
    decisions,
    jobs,
    logs,
    metrics,
    models,
    monitoring,
    pages,
    problems,
    scenarios,
    score,
    stress,
    systemic,
)
from solvent.api.access import Keyring
from solvent.api.gate import Gate, guarded_routes
from solvent.api.openapi import describe
from solvent.registry.catalogue import Catalogue
from solvent.serving.live import LiveModels
from solvent.serving.microbatch import MicroBatcher
from solvent.serving.periodic import periodically
from solvent.serving.shadow import Shadow
from solvent.settings import Settings
from solvent.store.keys import REFRESH_SECONDS
from solvent.store.recorder import Recorder

RESOURCES = (
    score,
    batch,
    stress,
    scenarios,
    jobs,
    models,
    monitoring,
    decisions,
    systemic,
    metrics,
    pages,
)


def create_app(settings: Settings | None = None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with ExitStack() as stack:
            _start(app, settings or Settings(), stack)
            yield

    app: FastAPI = FastAPIOffline(
        title="Solvent",
        summary="Calibrated probabilities of default, with reasons and stress scores",
        version=version("solvent"),
        lifespan=lifespan,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        # FastAPI's own telemetry would export exception messages, which may quote a value.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state = cast(State, SimpleNamespace())  # Starlette's own takes a microsecond a look-up
    for resource in RESOURCES:
        app.include_router(resource.router)
    problems.install(app)
    routes = [route for resource in RESOURCES for route in resource.router.routes]
    describe(app, routes, score.BODIES | batch.BODIES | stress.BODIES | scenarios.BODIES)
    app.middleware_stack = Gate(
        app.build_middleware_stack(), guarded_routes(routes, direct=score.score)
    )
    return app


def _start(app: FastAPI, settings: Settings, stack: ExitStack) -> None:
    state, enter = app.state, stack.enter_context
    enter(logs.structured())
    catalogue = Catalogue(settings, serving=True)
    state.settings, state.database = settings, enter(closing(catalogue.database))
    state.keyring = Keyring(state.database)
    if (host := _uvicorn_host()) is not None:
        state.keyring.check_address(host)
    state.recorder = enter(closing(Recorder(state.database)))
    state.batcher = MicroBatcher()
    state.models = LiveModels(catalogue)
    state.models.refresh()
    state.shadow, state.metrics = Shadow(state.models), metrics.Metrics(state)
    state.access_log = logs.AccessLog(settings.access_log)

    enter(periodically(state.access_log.flush, 0.2, last=True))
    enter(periodically(state.metrics.flush, 0.5, last=True))
    enter(periodically(state.shadow.catch_up, 0.5, last=True))
    enter(periodically(state.keyring.refresh, REFRESH_SECONDS))
    enter(periodically(state.models.refresh, settings.poll_seconds))
    # BLAS counts the host's cores, not a container's share of them. Workers use the cores.
    enter(threadpool_limits(1, "blas"))
    enter(batch.running(app))
    enter(jobs.running(app))
    gc.freeze()  # or each full collection would walk every library, while requests wait
    stack.callback(gc.unfreeze)


def _uvicorn_host() -> str | None:
    """The address given to the `uvicorn` command. Under any server, the gate checks again."""
    if "uvicorn" not in Path(sys.argv[0]).parts[-2:]:
        return None
    words = [part for word in sys.argv[1:] for part in word.split("=", 1)]
    return words[words.index("--host") + 1] if "--host" in words else os.getenv("UVICORN_HOST")
