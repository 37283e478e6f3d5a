"""Puts the service together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from solvent.api import problems
from solvent.api.access import Keyring
from solvent.api.gate import Gate, doors
from solvent.api.openapi import describe
from solvent.api.resources import RESOURCES
from solvent.api.score import score
from solvent.operations.catalogue import Catalogue
from solvent.operations.live import LiveModels
from solvent.settings import Settings
from solvent.store.recorder import Recorder


def create_app(settings: Settings | None = None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        catalogue, state = Catalogue(settings), app.state
        state.settings, state.database = catalogue.settings, catalogue.database
        state.keyring, state.recorder = Keyring(state.database), Recorder(state.database)
        state.models = LiveModels(catalogue)
        state.models.refresh()
        yield
        state.recorder.close()
        state.database.close()

    app: FastAPI = FastAPIOffline(
        title="Solvent",
        summary="Calibrated probabilities of default, with reasons and stress scores",
        version=version("solvent"),
        lifespan=lifespan,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
    )
    for resource in RESOURCES:
        app.include_router(resource.router)
    problems.install(app)
    describe(app, {k: v for r in RESOURCES for k, v in getattr(r, "BODIES", {}).items()})
    routes = [route for resource in RESOURCES for route in resource.router.routes]
    app.middleware_stack = Gate(app.build_middleware_stack(), doors(routes, direct=score))
    return app
