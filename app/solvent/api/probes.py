"""The probes and the metrics."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from solvent.api.access import ForbiddenError, allow
from solvent.api.dependencies import Permitted, Service
from solvent.errors import UnavailableError

router = APIRouter(tags=["service"])
_TRAIN = "Train one with `solvent train`"


@router.get("/healthz", summary="Is the process alive?", operation_id="health")
@allow("public")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz", summary="Can it score?", operation_id="readiness")
@allow("public")
async def readiness(services: Service) -> dict[str, str]:
    if not services.models.champions:
        step = "Approve one with `solvent approve`" if services.models.awaiting else _TRAIN
        raise UnavailableError(f"No model is served yet. {step}.")
    if not services.keyring.is_current:
        raise UnavailableError("The database does not answer, so nothing can be decided.")
    if not services.recorder.is_writing:
        raise UnavailableError("The database is locked or full, so nothing can be decided.")
    return {"status": "ready"}


@router.get(
    "/metrics",
    summary="Counts and times, for Prometheus",
    operation_id="metrics",
    response_class=PlainTextResponse,
)
@allow("read")
def metrics(services: Service, access: Permitted) -> Response:
    from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

    if access.models is not None:
        raise ForbiddenError("The metrics are of all models, and this key is held to some.")
    text = generate_latest(services.metrics)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
